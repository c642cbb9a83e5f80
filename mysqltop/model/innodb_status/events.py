"""The latest deadlock and the latest foreign key error."""

import re

from msgspec.structs import replace

from mysqltop.model.innodb_status.locks import parse_locks, table_name
from mysqltop.model.innodb_status.parts import Deadlock, ForeignKeyError, StatusLock
from mysqltop.model.innodb_status.transactions import blocks, parse_transaction
from mysqltop.parsing.innodb_text import Span

_PART = re.compile(r"\n\*\*\* (?:\([0-9]{1,9}\) )?(WAITING|HOLDS|CONFLICTING|WE ROLL BACK|TRANSACTION)")
_VICTIM = re.compile(r"\n\*\*\* WE ROLL BACK TRANSACTION \(([0-9]{1,9})\)")
_FIRST_NUMBER = re.compile(r"\n\*\*\* \(([0-9]{1,9})\) TRANSACTION")
_CHILD = re.compile(r"\nForeign key constraint fails for table ([^\n]{1,600}):\n")
_DEFINED = re.compile(r"Error in (?:dropping of a )?foreign key constraint of table ([^\n]{1,600}?)[:,]\n")
_CONSTRAINT = re.compile(
    r"\n ?+ ?+(CONSTRAINT [^\n]*?)(?: in (?:parent|child) table, in index [^\n]*+)?(?=\n|$)"
)
_PARENT = re.compile(r" REFERENCES ([^(\n]{1,600}) \(")


def _locks_by_part(details: str) -> dict[str, list[StatusLock]]:
    pieces = _PART.split(details)
    found: dict[str, list[StatusLock]] = {}
    for part, text in zip(pieces[1::2], pieces[2::2], strict=True):
        found.setdefault(part, []).extend(parse_locks(text))
    return found


def parse_deadlock(text: str, span: Span) -> Deadlock | None:
    printed = list(blocks(text, span))
    if not printed:
        return None
    locks = [_locks_by_part(block.details) for block in printed]
    # MariaDB lists the locks that are in a transaction's way, where MySQL lists those that it holds.
    in_the_way: dict[str | None, list[StatusLock]] = {}
    for lock in (lock for parts in locks for lock in parts.get("CONFLICTING", ())):
        in_the_way.setdefault(lock.transaction, []).append(lock)
    transactions = tuple(
        replace(
            parse_transaction(block),
            waits_for=next(iter(parts.get("WAITING", ())), None),
            holds=tuple(dict.fromkeys((*parts.get("HOLDS", ()), *in_the_way.pop(block.id, ())))),
        )
        for block, parts in zip(printed, locks, strict=True)
    )
    opening = text[span.start : span.start + 300]
    too_deep = "TOO DEEP OR LONG SEARCH" in opening.partition("\nTRANSACTION ")[0]
    first, victim = _FIRST_NUMBER.search(opening), _VICTIM.search(printed[-1].details)
    index = 0 if too_deep else int(victim[1]) - (int(first[1]) if first else 1) if victim else -1
    return Deadlock(
        transactions=transactions,
        victim=transactions[index].id if 0 <= index < len(transactions) else None,
        too_deep=too_deep,
    )


def _summary(details: str, child: str | None, parent: str | None) -> str:
    child, parent = child or "the child table", parent or "the parent table"
    if "does not currently exist" in details:
        return f"A row could not be added to {child}: its parent table {parent} does not exist"
    if "\nBut in parent table" in details or "\nTrying to add" in details:
        return f"A row added to {child} has no parent in {parent}"
    if "\nBut in child table" in details or "\nTrying " in details:
        return f"A row of {parent} could not be deleted or changed: rows of {child} refer to it"
    return f"A foreign key of {child} was violated"


def parse_foreign_key_error(text: str, span: Span) -> ForeignKeyError | None:
    block = next(blocks(text, span), None)
    details = block.details if block else text[span.start : span.end] + "\n"
    if not details.strip():
        return None
    named = (_CHILD if block else _DEFINED).search(details)
    child = table_name(named[1]) if named else None
    constraint = _CONSTRAINT.search(details)
    refers = _PARENT.search(constraint[1]) if constraint else None
    parent = table_name(refers[1]) if refers else None
    if parent and child and "." in child and "." not in parent:
        parent = f"{child.partition('.')[0]}.{parent}"
    refused = f"A change to the foreign keys of {child or 'a table'} was refused"
    return ForeignKeyError(
        summary=_summary(details, child, parent) if block else refused,
        table=child,
        parent=parent,
        constraint=constraint[1] if constraint else None,
        transaction=parse_transaction(block) if block else None,
    )
