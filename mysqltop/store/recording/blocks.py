"""A block: a key frame and the ticks after it, of one server, in one zstd stream."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
import zstandard

from mysqltop.readings import Frame
from mysqltop.store.recording.payload import (
    Known,
    PayloadReader,
    PayloadWriter,
    VitalsReader,
    carried_readings,
    unpack_base,
)
from mysqltop.timeline import Vitals

MAX_UNPACKED = 128 * 2**20
"""Of one tick."""
# zstd expands 32,768 times at most, so this much input overshoots the limit by no more than 32 MiB.
_SLICE = 1024
_LARGEST_WINDOW_LOG = 22


class TooLargeError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a tick unpacks to more than {MAX_UNPACKED >> 20} MiB")


MALFORMED = (
    ValueError,
    LookupError,
    ArithmeticError,
    RecursionError,
    msgspec.MsgspecError,
    zstandard.ZstdError,
)
"""What bytes that mysqltop did not write can raise."""


@dataclass(slots=True, eq=False)
class Block:
    server: str
    base: int
    """The number of the base that it starts from."""
    clocks: list[float] = field(default_factory=list)
    packed: list[bytes] = field(default_factory=list)


def compress(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=9 if len(data) < 300_000 else 3).compress(data)


def decompress(packed: bytes) -> bytes:
    return _Unpacker().feed(packed)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


class _Unpacker:
    def __init__(self, base: bytes | None = None) -> None:
        self._stream = zstandard.ZstdDecompressor(
            dict_data=_dictionary(base) if base else None, max_window_size=2**_LARGEST_WINDOW_LOG
        ).decompressobj()

    def feed(self, packed: bytes) -> bytes:
        parts, size = [], 0
        for start in range(0, len(packed), _SLICE):
            parts.append(self._stream.decompress(packed[start : start + _SLICE]))
            size += len(parts[-1])
            if size > MAX_UNPACKED:
                raise TooLargeError
        return b"".join(parts)


class BlockWriter:
    def __init__(self, base: bytes) -> None:
        self._payloads = PayloadWriter(unpack_base(base))
        self._first = True
        # The stream's memory follows the server's size: a fleet holds one stream for each.
        window_log = min(max(len(base).bit_length() + 1, 17), _LARGEST_WINDOW_LOG)
        parameters = zstandard.ZstdCompressionParameters(
            strategy=zstandard.STRATEGY_LAZY2 if window_log < 19 else zstandard.STRATEGY_DFAST,
            window_log=window_log,
            hash_log=15,
            chain_log=14,
            search_log=5,
            min_match=4,
        )
        compressor = zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters)
        self._stream = compressor.compressobj()

    def pack(self, frame: Frame, vitals: Vitals) -> bytes:
        payload = self._payloads.pack(frame.tick, vitals, carried_readings(frame) if self._first else ())
        self._first = False
        return self._stream.compress(payload) + self._stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)


class BlockReader:
    """Reads forward through a block, which may still be growing."""

    def __init__(self, block: Block, base: bytes, known: Known | None = None) -> None:
        self.block = block
        self.position = 0
        """Of the next tick."""
        self._unpacker = _Unpacker(base)
        self._frames = PayloadReader(block.server, unpack_base(base), known)
        self._vitals = VitalsReader()

    def read(self, with_vitals: bool = False) -> tuple[Frame, Vitals]:
        payload = self._unpacker.feed(self.block.packed[self.position])
        frame = self._frames.unpack(payload, self.block.clocks[self.position])
        vitals = self._vitals.unpack(payload) if with_vitals else {}
        self.position += 1
        return frame, vitals


def read_vitals(block: Block, base: bytes) -> Iterator[Vitals]:
    unpacker, vitals = _Unpacker(base), VitalsReader()
    return (vitals.unpack(unpacker.feed(packed)) for packed in block.packed)
