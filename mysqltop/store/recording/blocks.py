"""A block: a key frame and the ticks after it, of one server, in one zstd stream."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import msgspec
import zstandard

from mysqltop.readings import Frame
from mysqltop.store.recording.payload import (
    Known,
    PayloadReader,
    PayloadWriter,
    Table,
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
_LARGE_BASE = 160_000
_CHUNK = 4096
_MANY_DIGITS = 2000
_per_thread = threading.local()


class TooLargeError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a sample unpacks to more than {MAX_UNPACKED >> 20} MiB")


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


def _compact(packed: bytes) -> bytes:
    """A copy: zstandard's results sit in buffers far larger than themselves, and ours are kept for long."""
    return memoryview(packed).tobytes()


def compress(data: bytes, base: bytes | None = None) -> bytes:
    if base:
        return _compact(zstandard.ZstdCompressor(level=3, dict_data=_dictionary(base)).compress(data))
    # A compressor made for each call would dirty the memory that the streams then reserve but hardly use.
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=6)
    return _compact(_per_thread.compressor.compress(data))


def decompress(packed: bytes, base: bytes | None = None) -> bytes:
    return _Unpacker(base).feed(packed)


@lru_cache(maxsize=2)
def _open_base(packed: bytes) -> tuple[bytes, Mapping[str, Table]]:
    """A seek begins a dozen blocks from one base."""
    data = decompress(packed)
    return data, unpack_base(data)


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


def _compressor(base: bytes, lean: bool) -> zstandard.ZstdCompressor:
    large = len(base) > _LARGE_BASE
    if lean:
        window_log, hash_log, chain_log = (16, 13, 12) if large else (13, 11, 11)
    else:
        window_log = min(len(base).bit_length() + 1, _LARGEST_WINDOW_LOG) if large else 18
        hash_log, chain_log = 15, 14
    parameters = zstandard.ZstdCompressionParameters(
        strategy=zstandard.STRATEGY_DFAST if large else zstandard.STRATEGY_LAZY2,
        window_log=window_log,
        hash_log=hash_log,
        chain_log=chain_log,
        search_log=5,
        min_match=7 if large else 4,
    )
    # The base would soon be out of a small window's reach. A reader may have it all the same.
    return zstandard.ZstdCompressor(
        dict_data=None if lean else _dictionary(base), compression_params=parameters
    )


class BlockWriter:
    def __init__(self, packed_base: bytes, tables: Mapping[str, Table], lean: bool = False) -> None:
        """A fleet holds a stream for each server, so `lean` gives up some compression for less memory."""
        self._payloads = PayloadWriter(tables)
        self._first = True
        self._stream: Any = _compressor(decompress(packed_base), lean).chunker(chunk_size=_CHUNK)

    def pack(self, frame: Frame, vitals: Vitals) -> bytes:
        payload = self._payloads.pack(frame.tick, vitals, carried_readings(frame) if self._first else ())
        self._first = False
        # Each flush begins a new Huffman table, and many digits are worth one of their own.
        cut = -digits if (digits := self._payloads.digit_bytes) >= _MANY_DIGITS else len(payload)
        chunks: list[bytes] = []
        for part in filter(None, (payload[:cut], payload[cut:])):
            chunks += (*self._stream.compress(part), *self._stream.flush())
        return _compact(b"".join(chunks))


class BlockReader:
    """Reads forward through a block, which may still be growing."""

    def __init__(self, block: Block, packed_base: bytes, known: Known | None = None) -> None:
        base, tables = _open_base(packed_base)
        self.block = block
        self.position = 0
        """Of the next tick."""
        self._unpacker = _Unpacker(base)
        self._frames = PayloadReader(block.server, tables, known)
        self._vitals = VitalsReader()

    def read(self, with_vitals: bool = False) -> tuple[Frame, Vitals]:
        payload = self._unpacker.feed(self.block.packed[self.position])
        frame = self._frames.unpack(payload, self.block.clocks[self.position])
        vitals = self._vitals.unpack(payload) if with_vitals else {}
        self.position += 1
        return frame, vitals


def read_vitals(block: Block, packed_base: bytes) -> Iterator[Vitals]:
    unpacker, vitals = _Unpacker(decompress(packed_base)), VitalsReader()
    return (vitals.unpack(unpacker.feed(packed)) for packed in block.packed)
