"""Habits of the workload that no setting fixes."""

from collections.abc import Callable, Iterator

from mysqltop.api import Context, Finding, Fix, Query, Source, Window, advisor, number, one_line, units
from mysqltop.api.checks import PERFORMANCE_SCHEMA, has_performance_schema
from mysqltop.api.statements import Digest

SPAN = 60
OWN_PER_SAMPLE = 10
"""More temporary tables, or joins without an index, than one sample of mysqltop's own statements makes."""


def _rate_by_digest(
    window: Window, counter: str, rate_of: Callable[[Digest], float], least: float
) -> tuple[float, list[tuple[float, Digest]]] | None:
    """The counter's rate without our own statements, if above `least`, and the digests behind it."""
    rate = window.rate(counter, SPAN)
    if rate is None or rate <= least or not window.covers(SPAN):
        return None
    sections = [s.statements for s in window.last(SPAN) if not s.statements.missing and s.statements.seconds]
    if not sections:
        beyond_ours = rate - OWN_PER_SAMPLE / window.now.frame.tick.interval
        return (rate, []) if beyond_ours > least else None
    shares: dict[str, tuple[float, Digest]] = {}
    for digest in (digest for section in sections for digest in section.digests if rate_of(digest)):
        earlier = shares.get(digest.digest, (0.0,))[0]
        shares[digest.digest] = earlier + rate_of(digest) / len(sections), digest
    culprits = sorted(shares.values(), key=lambda share: -share[0])
    total = sum(share for share, _ in culprits)
    return (min(total, rate), culprits[:3]) if total > least else None


def _digest_evidence(culprits: list[tuple[float, Digest]]) -> list[str]:
    lines = [f"{units.count(share)}/s: {one_line(digest.text, 200)}" for share, digest in culprits]
    return lines or ["The statements cannot be named without performance_schema's digests."]


@advisor(
    "tmp-tables-spill",
    kind="config",
    thresholds={"per_second": 1, "share": 0.25},
    panel="statements",
    slow=True,
    explained_by=("temp-table-spill", "load-spike"),
    needs_seconds=SPAN,
)
def tmp_tables_spill(window: Window, context: Context) -> Iterator[Finding]:
    """For a minute, a large share of temporary tables has gone to disk. mysqltop's own are left out."""
    spilled, made = (window.rate(name, SPAN) for name in ("Created_tmp_disk_tables", "Created_tmp_tables"))
    if not spilled or not made or spilled <= context.thresholds["share"] * made:
        return
    least = context.thresholds["per_second"]
    if blame := _rate_by_digest(
        window, "Created_tmp_disk_tables", lambda d: d.disk_temp_tables_per_second, least
    ):
        rate, culprits = blame
        yield Finding(
            severity="info",
            title=f"{units.count(rate)} temporary tables a second are written to disk",
            evidence=(
                f"Created_tmp_disk_tables grows by {units.count(spilled)}/s",
                f"Created_tmp_tables grows by {units.count(made)}/s",
                *_digest_evidence(culprits),
                "A table goes to disk when it is too large, or has columns that memory cannot hold.",
            ),
            statement=culprits[0][1].text if culprits else None,
            fix=(
                Fix(
                    "Add an index that serves the GROUP BY or ORDER BY, or select fewer and narrower columns."
                ),
            ),
        )


@advisor(
    "full-joins",
    kind="config",
    thresholds={"per_second": 1},
    panel="statements",
    slow=True,
    explained_by=("load-spike",),
    needs_seconds=SPAN,
)
def full_joins(window: Window, context: Context) -> Iterator[Finding]:
    """For a minute, statements have joined tables without an index, which no join buffer fixes."""
    least = context.thresholds["per_second"]
    if blame := _rate_by_digest(
        window, "Select_full_join", lambda digest: digest.full_joins_per_second, least
    ):
        rate, culprits = blame
        yield Finding(
            severity="info",
            title=f"{units.count(rate)} joins a second use no index",
            evidence=(
                f"Select_full_join grows by {units.count(window.rate('Select_full_join', SPAN))}/s",
                *_digest_evidence(culprits),
                "Such a join reads the whole of a table, so it slows down as the table grows.",
            ),
            statement=culprits[0][1].text if culprits else None,
            fix=(
                Fix("Index the columns that are joined on, and give both sides the same type and collation."),
            ),
        )


_SYNCH = "name LIKE 'wait/synch/%'"

WAIT_INSTRUMENTS = Source(
    "wait_instruments",
    (
        Query(
            "SELECT COUNT(*) AS timed FROM performance_schema.setup_instruments"
            f" WHERE {_SYNCH} AND enabled = 'YES' AND timed = 'YES'",
            grants=(PERFORMANCE_SCHEMA,),
        ),
    ),
    about="How many mutex and latch instruments are timed",
    every=120,
    when=has_performance_schema,
    order=83,
    safe_columns=frozenset({"timed"}),
)


@advisor(
    "wait-instruments-on",
    kind="config",
    thresholds={"instruments": 20, "queries_per_second": 1000},
    panel="variables",
    sources=[WAIT_INSTRUMENTS],
    slow=True,
    needs_seconds=SPAN,
)
def wait_instruments_on(window: Window, context: Context) -> Iterator[Finding]:
    """A busy server times its mutexes and latches, the costliest instruments that performance_schema has."""
    timed = next((number(row["timed"]) for row in window.now.frame.records(WAIT_INSTRUMENTS.name)), None)
    if not timed or timed < context.thresholds["instruments"] or not window.covers(SPAN):
        return
    if (queries := window.rate("Questions", 300) or 0) > context.thresholds["queries_per_second"]:
        yield Finding(
            severity="info",
            title=f"The wait/synch instruments are timed, at {units.count(queries)} queries a second",
            evidence=(
                f"{timed} wait/synch instruments are enabled and timed",
                "They fire many times in each statement, unlike those for memory and metadata locks.",
            ),
            fix=(
                Fix(
                    "Turn them off, in the option file too. No restart is needed.",
                    "UPDATE performance_schema.setup_instruments"
                    f" SET enabled = 'NO', timed = 'NO' WHERE {_SYNCH}",
                    risk="Whoever is studying these waits loses them.",
                ),
            ),
        )


@advisor("instrumentation-off", kind="config", slow=True)
def instrumentation_off(window: Window, context: Context) -> Iterator[Finding]:
    """performance_schema is on, but a consumer or its statement instruments are off, so it records little."""
    if off := window.now.server.unavailable.get("instrumentation"):
        yield Finding(
            severity="info",
            title=f"Statements go unseen, since {off.reason}",
            evidence=(
                "Its tables still answer, but stand still, so a slow or failing statement can be missed.",
            ),
            fix=(
                Fix("Turn it on. No restart is needed.", off.sql, f"It costs {off.cost}.", off.undo)
                if off.sql
                else Fix(f"To see them, {off.remedy}."),
            ),
        )
