"""A transaction is printed alike in the TRANSACTIONS section, a deadlock and a foreign key error."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mysqltop.model.innodb_status.locks import TRANSACTION_ID, parse_locks
from mysqltop.model.innodb_status.parts import StatusTransaction
from mysqltop.model.innodb_status.waits import thread_handle
from mysqltop.parsing.innodb_text import Span, statements

_START = re.compile(rf"\n(?:---)?TRANSACTION ({TRANSACTION_ID}), ([^\n]*+)")
_ACTIVE = re.compile(
    r"(?:ACTIVE(?: \(PREPARED\))? ([0-9]{1,12}) sec)?"
    r"(?:, process no [0-9]++)?(?:, OS thread id [0-9]++)? ?([^,]*)"
)
_SESSION = re.compile(r"\w+ thread id ([0-9]{1,20})(?:, OS thread handle \w++)?(?:, query id [0-9]++)?(.*)")
_HANDLE = re.compile(r"OS thread (?:id|handle) (0x[0-9a-fA-F]{1,16}|[0-9]{1,20})")
_ROWS_LOCKED = re.compile(r", ([0-9]{1,20}) row lock")
_UNDO = re.compile(r"undo log entries ([0-9]{1,20})")
_VIEW = re.compile(rf"\nTrx read view will not see trx with id >= ({TRANSACTION_ID}),")
_WAITED = re.compile(r"\n------- TRX HAS BEEN WAITING ([0-9]{1,20}) (SEC|us|ns)")
_WAIT_UNITS = {"SEC": 1, "us": 1e6, "ns": 1e9}
_ADDRESS = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9a-f]{0,4}:[0-9a-f.]{0,4}:[0-9a-f:.]{0,40}")
_SERVER_THREAD = re.compile(r"(?:Slave|Replica|Waiting|Reading|System|Has read|Applying|Executing) |wsrep")


class Block(NamedTuple):
    """One transaction's text, with its statement set apart so that it is never taken for InnoDB's."""

    id: str
    status: str
    details: str
    session: str
    statement: str


def blocks(text: str, span: Span) -> Iterator[Block]:
    own: list[str] = []
    start: re.Match[str] | None = None
    session = statement = ""
    position = span.start
    for found in (*statements(text, span), None):
        stop = found.session - 1 if found else span.end
        for following in _START.finditer(text, position, stop):
            if start:
                yield Block(
                    start[1], start[2], "".join(own) + text[position : following.start()], session, statement
                )
            start, own, session, statement, position = following, [], "", "", following.end()
        own.append(text[position:stop])
        if found:
            if not session:
                session, statement = text[found.session : found.start], text[found.start : found.end].strip()
            position = found.end
    if start:
        yield Block(start[1], start[2], "".join(own), session, statement)


def id_number(printed: str, hexadecimal: bool) -> int | None:
    """Parse a transaction id: two 32-bit words, later hexadecimal, and since MySQL 5.6 decimal."""
    high, _, low = printed.partition(" ")
    if low:
        return (int(high) << 32) + int(low)
    return (
        None if printed.startswith("(") else int(printed, 10 if printed.isdigit() and not hexadecimal else 16)
    )


def _client(words: str) -> tuple[str | None, str | None, str]:
    """Host, user and state from "host [address] user [state]". The server's threads have a state alone."""
    parts = words.split()
    if len(parts) < 2 or _SERVER_THREAD.match(words.strip()):
        return None, None, " ".join(parts)
    host = parts.pop(0)
    if len(parts) > 1 and _ADDRESS.fullmatch(parts[0]):
        parts.pop(0)
    return host, parts[0], " ".join(parts[1:])


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[1]) if match else None


def parse_transaction(block: Block, hexadecimal: bool = False) -> StatusTransaction:
    status, details = block.status, block.details
    active = _ACTIVE.match(status)
    started = not status.startswith("not started")
    session = _SESSION.match(block.session)
    host, user, state = _client(session[2]) if session else (None, None, "")
    handle = _HANDLE.search(block.session or status) or _HANDLE.search(status)
    view, waited = _VIEW.search(details), _WAITED.search(details)
    locks = parse_locks(details) if " lock mode " in details or " lock_mode " in details else []
    return StatusTransaction(
        id=block.id,
        session=int(session[1]) if session else None,
        statement=block.statement or None,
        active=started,
        prepared="(PREPARED)" in status,
        seconds=int(active[1]) if active and active[1] else None,
        operation=active[2].removesuffix("recovered trx").strip() if active and active[1] else "",
        state=state,
        user=user,
        host=host,
        thread=thread_handle(handle[1]) if handle else None,
        rows_locked=_number(_ROWS_LOCKED, details),
        rows_modified=_number(_UNDO, details) or 0,
        rolling_back="\nROLLING BACK" in details,
        recovered="recovered trx" in status,
        read_view=id_number(view[1], hexadecimal) if view else None,
        waited=int(waited[1]) / _WAIT_UNITS[waited[2]] if waited else None,
        waits_for=next((lock for lock in locks if lock.waiting), None),
        holds=tuple(lock for lock in locks if not lock.waiting),
    )
