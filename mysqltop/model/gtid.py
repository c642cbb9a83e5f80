"""Arithmetic on MySQL's GTID sets and MariaDB's GTID positions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

Span = tuple[int, int]
"""The first and the last number of a run."""
Origin = tuple[str, str]
"""A server's UUID, and a tag or ""."""

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TAG = re.compile(r"[a-z_][a-z0-9_]{0,31}")
_SPAN = re.compile(r"([0-9]{1,20})(?:-([0-9]{1,20}))?")
_MARIADB_GTID = re.compile(r"([0-9]{1,10})-([0-9]{1,10})-([0-9]{1,20})")


@dataclass(frozen=True, slots=True)
class GtidSet:
    """MySQL's `uuid:1-5:7:tag:1-3,uuid:9`. Every operation is linear in the number of spans."""

    spans: Mapping[Origin, tuple[Span, ...]] = field(default_factory=dict)
    """Sorted, apart from each other, and never empty."""

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __sub__(self, other: "GtidSet") -> "GtidSet":
        return _set(
            (origin, _without(spans, other.spans.get(origin, ()))) for origin, spans in self.spans.items()
        )

    def __and__(self, other: "GtidSet") -> "GtidSet":
        return self - (self - other)

    def __or__(self, other: "GtidSet") -> "GtidSet":
        return _set(
            (origin, _merged([*self.spans.get(origin, ()), *other.spans.get(origin, ())]))
            for origin in {*self.spans, *other.spans}
        )

    def __str__(self) -> str:
        parts: dict[str, list[str]] = {}
        for (uuid, tag), spans in sorted(self.spans.items()):
            words = parts.setdefault(uuid, [uuid])
            words += [tag] if tag else []
            words += (str(first) if first == last else f"{first}-{last}" for first, last in spans)
        return ",".join(map(":".join, parts.values()))

    @property
    def count(self) -> int:
        return sum(last - first + 1 for spans in self.spans.values() for first, last in spans)

    @property
    def uuids(self) -> frozenset[str]:
        return frozenset(uuid for uuid, _ in self.spans)

    def gaps(self) -> "GtidSet":
        """The numbers that are missing below each origin's highest."""
        return _set((origin, _without([(1, spans[-1][1])], spans)) for origin, spans in self.spans.items())

    def beyond(self, other: "GtidSet") -> "GtidSet":
        """What follows the highest number that `other` has, for the origins that it knows."""
        return _set(
            (origin, _without(self.spans.get(origin, ()), [(1, spans[-1][1])]))
            for origin, spans in other.spans.items()
        )

    def without_uuids(self, uuids: Iterable[str | None]) -> "GtidSet":
        dropped = set(uuids)
        return _set(item for item in self.spans.items() if item[0][0] not in dropped)


def _set(items: Iterable[tuple[Origin, tuple[Span, ...]]]) -> GtidSet:
    return GtidSet({origin: spans for origin, spans in items if spans})


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return tuple(merged)


def _without(spans: Sequence[Span], holes: Sequence[Span]) -> tuple[Span, ...]:
    left = []
    index = 0
    for first, last in spans:
        while index < len(holes) and holes[index][0] <= last:
            start, end = holes[index]
            if start > first:
                left.append((first, start - 1))
            first = max(first, end + 1)
            if end > last:
                break
            index += 1
        if first <= last:
            left.append((first, last))
    return tuple(left)


@lru_cache(maxsize=32)
def parse_set(text: str | None) -> GtidSet | None:
    """Parse a GTID set, which servers break into lines; None for any other text."""
    if text is None:
        return None
    found: dict[Origin, list[Span]] = {}
    for part in filter(None, "".join(text.lower().split()).split(",")):
        uuid, *words = part.split(":")
        if not _UUID.fullmatch(uuid):
            return None
        tag = ""
        for word in words:
            if span := _SPAN.fullmatch(word):
                first, last = int(span[1]), int(span[2] or span[1])
                if not 0 < first <= last:
                    return None
                found.setdefault((uuid, tag), []).append((first, last))
            elif _TAG.fullmatch(word):
                tag = word
            else:
                return None
    return _set((origin, _merged(spans)) for origin, spans in found.items())


@dataclass(frozen=True, slots=True)
class GtidPosition:
    """MariaDB's `domain-server-sequence,…`: the last transaction of each domain, or of each writer in it."""

    last: Mapping[tuple[int, int], int] = field(default_factory=dict)
    """The sequence number by (domain, server id)."""

    def __bool__(self) -> bool:
        return bool(self.last)

    def __str__(self) -> str:
        return ",".join(
            f"{domain}-{server}-{number}" for (domain, server), number in sorted(self.last.items())
        )

    def __sub__(self, other: "GtidPosition") -> "GtidPosition":
        """The writers whose last transaction here is one that `other` has not seen."""
        return GtidPosition(
            {key: number for key, number in self.last.items() if number > other.last.get(key, 0)}
        )

    def domains(self) -> dict[int, int]:
        """The highest sequence number in each domain."""
        highest: dict[int, int] = {}
        for (domain, _), number in self.last.items():
            highest[domain] = max(number, highest.get(domain, 0))
        return highest

    def beyond(self, other: "GtidPosition") -> dict[int, Span]:
        """By domain, the sequence numbers that are here and that `other` has not reached."""
        reached = other.domains()
        return {
            domain: (reached.get(domain, 0) + 1, number)
            for domain, number in sorted(self.domains().items())
            if number > reached.get(domain, 0)
        }


def parse_position(text: str | None) -> GtidPosition | None:
    """Parse a MariaDB GTID position; None for any other text."""
    if text is None:
        return None
    last: dict[tuple[int, int], int] = {}
    for part in filter(None, "".join(text.split()).split(",")):
        if not (gtid := _MARIADB_GTID.fullmatch(part)):
            return None
        last[int(gtid[1]), int(gtid[2])] = int(gtid[3])
    return GtidPosition(last)
