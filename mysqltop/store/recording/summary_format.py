"""A summary as bytes. docs/recording-format.md gives the format."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from operator import mul
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from mysqltop.model.breakdown.summary import MICRO, UNITS, Caller, Statement, Step, Summary, work_from
from mysqltop.model.database_time.period import Work
from mysqltop.store.recording.blocks import MALFORMED, compress, decompress
from mysqltop.store.recording.records import Count, Time

_LARGEST = 2**63 - 1
_LOST = Statement(None, "(a statement whose text was damaged)", "rest")
_Seconds = Annotated[float, Meta(ge=0, lt=2e11)]


class _Figures(Struct, array_like=True):
    start: Time
    end: Time
    wall: Time
    seconds: _Seconds
    sampled_seconds: _Seconds
    cpus: _Seconds | None
    keys: list[str]
    amounts: list[list[Count]]
    callers: list[Caller]
    samples: list[list[Count]]
    accounts: dict[str, list[Count]] | None
    own_account: str | None
    histograms: dict[str, dict[Annotated[int, Meta(ge=0, lt=450)], Count]]
    steps: list[tuple[Count, Count, Count, dict[Count, Count]]]
    logged_seconds: _Seconds = 0.0
    logged: list[tuple[Count, Caller, list[Count]]] = []
    counts_errors: bool = True


class _Parts(NamedTuple):
    figures: bytes
    texts: bytes


_PARTS, _FIGURES = msgspec.msgpack.Decoder(_Parts), msgspec.msgpack.Decoder(_Figures)
_TEXTS = msgspec.msgpack.Decoder(list[Statement])


def _whole(amounts: Iterable[float]) -> list[int]:
    return [round(amount) if 0 <= amount < _LARGEST else 0 for amount in amounts]


def _encodable(content: object) -> object:
    """Replace lone surrogates, which stand for bytes that are not UTF-8. MessagePack cannot hold them."""
    if isinstance(content, str):
        return content.encode(errors="replace").decode()
    if isinstance(content, dict):
        return {_encodable(key): _encodable(value) for key, value in content.items()}
    return list(map(_encodable, content)) if isinstance(content, list | tuple) else content


def _encode(content: object) -> bytes:
    try:
        return msgspec.msgpack.encode(content)
    except UnicodeEncodeError:
        return msgspec.msgpack.encode(_encodable(content))


def pack_summary(summary: Summary, base: bytes | None) -> bytes:
    """Return its bytes. The packed `base` has most of its texts, which then take a few bytes each."""
    places = {key: place for place, key in enumerate(summary.keys)}
    steps = [
        (
            *_whole(((summary.end - step.end) * 1000, step.seconds * 1000, step.microseconds)),
            {places[key]: _whole([amount])[0] for key, amount in step.leaders.items() if key in places},
        )
        for step in summary.steps
    ]
    accounts = {name: _whole(work.times(MICRO)) for name, work in (summary.accounts or {}).items()}
    figures = (
        *(summary.start, summary.end, summary.wall, summary.seconds, summary.sampled_seconds, summary.cpus),
        summary.keys,
        list(map(_whole, summary.amounts)),
        summary.callers,
        list(map(_whole, zip(*summary.samples, strict=True))),
        None if summary.accounts is None else accounts,
        summary.own_account,
        {key: dict(buckets) for key, buckets in summary.histograms.items()},
        steps,
    )
    logged = [
        (places[key], caller, _whole(map(mul, work, UNITS))) for (key, caller), work in summary.logged.items()
    ]
    of_a_log = (summary.logged_seconds, logged, summary.counts_errors) if summary.logged_seconds else ()
    statements = summary.statements()
    texts = [statements[key] for key in summary.keys]
    packed_texts = compress(_encode(texts), base and decompress(base)) if texts else b""
    return msgspec.msgpack.encode(_Parts(compress(_encode(figures + of_a_log)), packed_texts))


def unpack_summary(data: bytes, base: Callable[[], bytes | None]) -> Summary:
    """Return the summary, or raise one of MALFORMED."""
    parts = _PARTS.decode(data)
    figures = _FIGURES.decode(decompress(parts.figures))
    keys, samples = figures.keys, figures.samples
    if [len(column) for column in figures.amounts] != [len(keys)] * len(Work._fields):
        raise ValueError("its columns do not match")
    if samples:
        counted, seen, callers, _ = samples
        if max(*counted, *seen) >= len(keys) or max(callers) >= len(figures.callers):
            raise ValueError("a sample is of nothing")
    if any(len(amounts) != len(Work._fields) for amounts in (figures.accounts or {}).values()):
        raise ValueError("an account's columns do not match")

    @cache
    def statements() -> Mapping[str, Statement]:
        try:
            packed_base = base()
            texts = _TEXTS.decode(decompress(parts.texts, packed_base and decompress(packed_base)))
            return dict(zip(keys, texts, strict=True))
        except MALFORMED:
            return dict.fromkeys(keys, _LOST)

    return Summary(
        start=figures.start,
        end=figures.end,
        wall=figures.wall,
        seconds=figures.seconds,
        sampled_seconds=figures.sampled_seconds,
        cpus=figures.cpus,
        keys=keys,
        amounts=figures.amounts,
        callers=figures.callers,
        samples=list(zip(*samples, strict=True)),
        accounts=None
        if figures.accounts is None
        else {name: Work(*amounts).times(1 / MICRO) for name, amounts in figures.accounts.items()},
        own_account=figures.own_account,
        histograms=figures.histograms,
        steps=[
            Step(figures.end - ago / 1000, length / 1000, total, {keys[at]: n for at, n in leaders.items()})
            for ago, length, total, leaders in figures.steps
        ],
        logged_seconds=figures.logged_seconds,
        logged={(keys[at], caller): work_from(amounts) for at, caller, amounts in figures.logged},
        counts_errors=figures.counts_errors,
        statements=statements,
    )
