"""Locks as InnoDB prints them, with their records."""

import re

from mysqltop.model.innodb_status.parts import StatusLock

TRANSACTION_ID = r"[0-9]{1,10} [0-9]{1,10}|[0-9A-F]{1,20}|\((?:0x)?[0-9a-fA-F]{1,16}\)"
_LOCK = re.compile(
    r"\n(?:TABLE LOCK|RECORD LOCKS space id (?P<space>[0-9]{1,10}) page no (?P<page>[0-9]{1,10}) "
    r"n bits [0-9]{1,10} index (?P<index>[^\n]{1,200}?) of) table ++(?P<table>[^\n]{1,600}?) "
    rf"trx id (?P<transaction>{TRANSACTION_ID}) lock[ _]mode (?P<mode>[A-Z-]++)(?P<rest>[^\n]*+)"
)
_QUOTED = re.compile(r'`((?:[^`]|``)*+)`|"((?:[^"]|"")*+)"')
_HEAP_NUMBER = re.compile(r"\nRecord lock, heap no ([0-9]{1,9})")
_FIRST_FIELD = re.compile(r"\n ?0: len ([0-9]{1,9}); hex ((?:[0-9a-f]{2})++);")
_SUPREMUM = 1


def table_name(printed: str) -> str:
    """shop.orders, from `shop`.`orders` /* Partition `p0` */ or from the older `shop/orders`."""
    name = printed.partition(" /* ")[0].strip()
    parts = [
        ticked.replace("``", "`") or quoted.replace('""', '"') for ticked, quoted in _QUOTED.findall(name)
    ]
    return ".".join(parts) if len(parts) > 1 else (parts[0] if parts else name).replace("/", ".", 1)


def _first_field(records: str) -> str | None:
    """Decode the first field of a record's dump.

    The dump has no types. Integers are stored with their sign bit flipped, which tells them from text.
    """
    match = _FIRST_FIELD.search(records)
    if match is None:
        return None
    stored = bytes.fromhex(match[2])
    if len(stored) in (1, 2, 3, 4, 8) and stored[0] in (0x00, 0x80):
        return str(int.from_bytes(bytes([0]) + stored[1:]))
    text = stored.decode(errors="replace").rstrip(" ")
    return f"'{text}'" if text.isprintable() and "\ufffd" not in text else f"0x{match[2]}"


def _kind(words: str, heap_numbers: tuple[int, ...]) -> str:
    if "insert intention" in words:
        return "insert intention"
    if "not gap" in words:
        return "row"
    return "gap" if "gap before" in words or heap_numbers == (_SUPREMUM,) else "next-key"


def _lock(match: re.Match[str], records: str) -> StatusLock:
    heap_numbers = tuple(map(int, _HEAP_NUMBER.findall(records)))
    index = match["index"]
    return StatusLock(
        table=table_name(match["table"]),
        index=index.strip('`"') if index else None,
        mode=match["mode"],
        kind=_kind(match["rest"], heap_numbers) if index else "table",
        waiting="waiting" in match["rest"],
        transaction=match["transaction"],
        page=(int(match["space"]), int(match["page"])) if index else None,
        heap_numbers=heap_numbers,
        record="the end of the page" if heap_numbers[:1] == (_SUPREMUM,) else _first_field(records),
    )


def parse_locks(text: str) -> list[StatusLock]:
    matches = list(_LOCK.finditer(text))
    ends = [match.start() for match in matches[1:]] + [len(text)]
    return [_lock(match, text[match.end() : end]) for match, end in zip(matches, ends, strict=False)]
