"""The SEMAPHORES section."""

import re
from collections.abc import Mapping

from mysqltop.model.innodb_status.parts import SemaphoreWait, StatusTransaction

_THREAD = r"(0x[0-9a-fA-F]{1,16}|[0-9]{1,20})"
_PLACE = r"(\S{1,500}) line ([0-9]{1,9})"
_WAIT = re.compile(rf"{_THREAD} has waited at {_PLACE} for ([0-9]{{1,12}}(?:\.[0-9]{{1,9}})?) seconds")
_LATCH = re.compile(
    r"\n(?:(?P<mode>S|SX|X)-lock (?:\(wait_ex\) )?on RW-latch|Mutex) at (?P<address>\w{1,20}),? "
    r"(?:'&?(?P<name>[^'\n]{1,200})'|(?:Mutex (?P<mutex>\w{1,99}) )?created (?:in )?(?:file )?"
    r"(?P<file>[^\s:]{1,500}(?::[\\/][^\s:]{1,500})?)(?: line |:)(?P<line>[0-9]{1,9}))?"
)
_WRITER = re.compile(rf"\na writer \(thread id {_THREAD}\) has reserved it in mode ++(wait exclusive|\w+)")
_READERS = re.compile(r"\nnumber of readers [1-9]")
_LAST_WRITE = re.compile(rf"\nLast time (?:write locked|reserved) in file {_PLACE}")


def thread_handle(text: str) -> int:
    """Parse an OS thread handle, which 5.5 and 5.6 print in hex in one section and decimal in another."""
    return int(text, 16 if text.startswith("0x") else 10)


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _session(found: StatusTransaction | None, waited: float) -> int | None:
    """Find a waiting thread's session. Handles are reused, so a transaction must be older than the wait."""
    return found.session if found and (found.seconds is None or found.seconds >= waited - 1) else None


def _wait(block: str, by_thread: Mapping[int, StatusTransaction]) -> SemaphoreWait | None:
    wait = _WAIT.match(block)
    if wait is None:
        return None
    latch, writer, last_write = _LATCH.search(block), _WRITER.search(block), _LAST_WRITE.search(block)
    thread = thread_handle(wait[1])
    holder = thread_handle(writer[1]) if writer else None
    created = f"{_file_name(latch['file'])}:{latch['line']}" if latch and latch["file"] else ""
    return SemaphoreWait(
        seconds=float(wait[4]),
        file=_file_name(wait[2]),
        line=int(wait[3]),
        session=_session(by_thread.get(thread), float(wait[4])),
        holder=_session(by_thread.get(holder), float(wait[4])) if holder and holder != thread else None,
        thread=thread,
        holder_thread=holder,
        mode=(latch["mode"] or "mutex") if latch else "",
        latch=(latch["name"] or latch["mutex"] or created) if latch else "",
        address=latch["address"] if latch else "",
        holder_mode=writer[2] if writer else "shared" if _READERS.search(block) else "",
        holder_place=f"{_file_name(last_write[1])}:{last_write[2]}" if last_write else "",
    )


def parse_waits(section: str, by_thread: Mapping[int, StatusTransaction]) -> tuple[SemaphoreWait, ...]:
    waits = (_wait(block, by_thread) for block in section.split("\n--Thread ")[1:])
    return tuple(wait for wait in waits if wait)
