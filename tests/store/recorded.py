"""Running the commands, and looking inside what they write."""

import subprocess
import sys

import msgspec

from mysqltop.errors import UnreadableError
from mysqltop.store.open import open_past
from mysqltop.store.recording.blocks import _Unpacker, decompress
from mysqltop.store.recording.reader import Recording
from mysqltop.store.recording.records import Kind, ObservedMinute, read_records

COMMAND = [sys.executable, "-m", "mysqltop"]


def mysqltop(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=200, **options)


def ticks_in(path):
    """None yet if the recording is still to be begun."""
    try:
        return list(open_past(path).ticks())
    except UnreadableError:
        return []


def unpacked_bytes(path):
    """The file's own bytes, and those of everything compressed in it."""
    data, past = path.read_bytes(), Recording(path)
    parts = [
        data,
        *(decompress(r.body) for r in read_records(data) if getattr(r, "kind", None) == Kind.INDEX),
    ]
    observed = (r.body for r in read_records(data) if getattr(r, "kind", None) == Kind.OBSERVED)
    parts += (decompress(msgspec.msgpack.decode(body, type=ObservedMinute).data) for body in observed)
    for server in past.servers:
        for segment in past.segments(server):
            for block in segment.blocks().get(server, ()):
                base = decompress(segment.base(block.base))
                parts += [base, *map(_Unpacker(base).feed, block.packed)]
    # A statement's digits are stored apart from its words.
    return b"\n".join([*parts, *(repr(tick).encode() for tick in past.ticks())])


def block_an_order(server, note="gift", waiters=3):
    """Gives the session that is idle in a transaction, and those that wait behind it."""
    culprit, victims = server.session(), [server.session() for _ in range(waiters)]
    culprit.run("BEGIN")
    culprit.run(f"UPDATE orders SET note = '{note}' WHERE id = 7")
    for victim in victims:
        victim.run("SET innodb_lock_wait_timeout = 300")
        victim.start(f"UPDATE orders SET note = '{note} too' WHERE id = 7")
    return culprit, victims
