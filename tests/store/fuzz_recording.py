"""Fuzzes the recording reader: `pip install atheris`, then `python -m tests.store.fuzz_recording`.

Checksums and compression would stop nearly every mutation at the door, so the input edits one part of a
recording from the inside, and the recording is then sealed again.
"""

import functools
import sys
import tempfile
from pathlib import Path

from mysqltop.errors import UnreadableError
from mysqltop.store.recording import blocks, records
from mysqltop.store.recording.packer import Base, Packed
from mysqltop.store.recording.payload import PayloadWriter, base_tables, pack_base, unpack_base
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.writer import Layout
from mysqltop.timeline import Mark
from tests.store.made_up import live_windows, made_up_ticks

TICKS = 3


@functools.cache
def _originals():
    frames = [window.now.frame for window in live_windows(made_up_ticks(TICKS))]
    base = pack_base(base_tables(frames[0]))
    writer = PayloadWriter(unpack_base(base))
    return [frame.tick.clock for frame in frames], [base, *(writer.pack(f.tick, {"a": 1.0}) for f in frames)]


def _edited(data, edits):
    """Each three bytes give a position, and the byte to put there."""
    data = bytearray(data)
    for start in range(0, len(edits) - 2, 3):
        data[int.from_bytes(edits[start : start + 2]) % len(data)] = edits[start + 2]
    return bytes(data)


def _sealed(clocks, base, *payloads):
    layout, stream = Layout(), blocks.zstandard.ZstdCompressor().compressobj()
    parts = []
    for number, (clock, payload) in enumerate(zip(clocks, payloads, strict=True)):
        data = stream.compress(payload) + stream.flush(blocks.zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        tick = Packed("db", clock, data, None if number else Base(0, blocks.compress(base)), not number)
        parts.append(layout.add(tick, [Mark("began", "db", clock, clock, "x")]))
    return b"".join(parts) + layout.finish()


def recording_for(edits):
    """The first byte chooses the part: the base, a payload, a record, or the file itself."""
    clocks, parts = _originals()
    choice, edits = edits[0] if edits else 0, edits[1:]
    if choice < 128:
        at = choice % len(parts)
        return _sealed(clocks, *parts[:at], _edited(parts[at], edits), *parts[at + 1 :])
    whole = _sealed(clocks, *parts)
    if choice >= 240:
        return _edited(whole, edits)
    found = list(records.read_records(whole))[1:]
    record = found[choice % len(found)]
    if record.kind == records.Kind.INDEX:
        body = blocks.compress(_edited(blocks.decompress(record.body), edits))
    else:
        body = _edited(record.body, edits)
    end = whole[record.end :] if choice < 184 else b""
    return whole[: record.start] + records.frame(record.kind, body) + end


def read_everything(path):
    """The number of ticks; None if the file is refused, which is the only way in which it may fail."""
    try:
        past = Recording(path)
    except UnreadableError:
        return None
    for server in past.servers:
        for clock in past.span:
            past.window_at(server, clock)
            past.vitals(server, clock, 9)
            past.step(server, clock, 2)
    assert all(abs(mark.wall) < 1e12 for mark in past.marks)
    return len(list(past.ticks()))


if __name__ == "__main__":
    import atheris

    for module in [
        each for name, each in sys.modules.items() if name.startswith("mysqltop.store.recording.")
    ]:
        for value in list(vars(module).values()):
            for function in vars(value).values() if isinstance(value, type) else [value]:
                if hasattr(function, "__code__") and function.__module__ == module.__name__:
                    atheris.instrument_func(function)

    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "recording")

        def attempt(edits):
            file.write_bytes(recording_for(edits))
            read_everything(file)

        atheris.Setup(sys.argv, attempt)
        atheris.Fuzz()
