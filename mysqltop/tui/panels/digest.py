"""One statement digest in full."""

from mysqltop import units
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.statements import Digest
from mysqltop.tui.drawing.lines import Line, Span, dim, wrap
from mysqltop.tui.drawing.parts import fields, heading, per_second, spaced
from mysqltop.tui.drawing.rates import amount, latency
from mysqltop.tui.drawing.sql import highlighted
from mysqltop.tui.page import Page, View
from mysqltop.tui.panels import statements

GLOSSARY = {**statements.GLOSSARY, "Usual latency": "The mean over all earlier calls."}


def find_digest(view: View) -> tuple[Snapshot, Digest] | None:
    """Find the open digest as it was last seen: it need not run between every two samples."""
    for snapshot in reversed(view.window.last(300)):
        for digest in snapshot.statements.digests:
            if (digest.db, digest.digest) == view.subject:
                return snapshot, digest
    return None


def _fields(digest: Digest, width: int) -> list[Line]:
    def known(seconds: float | None) -> str | None:
        return None if seconds is None else latency(seconds)

    pairs = [
        ("Database", digest.db or "none"),
        ("Load", f"{amount(digest.load)}, {units.percent(digest.share)} of all"),
        ("Calls", per_second(digest.calls_per_second, amount)),
        ("Latency", known(digest.latency)),
        ("Usual latency", known(digest.usual_latency)),
        ("95th percentile", known(digest.p95)),
        ("99th percentile", known(digest.p99)),
        ("First seen", None if digest.known_for is None else f"{latency(digest.known_for)} ago"),
        ("Rows examined", f"{units.count(digest.rows_examined)} a call"),
        ("Rows sent", f"{units.count(digest.rows_sent)} a call"),
        ("Rows affected", f"{units.count(digest.rows_affected)} a call"),
        ("No index used", f"{units.percent(digest.no_index_share)} of calls"),
        ("Temp tables", per_second(digest.temp_tables_per_second, amount)),
        ("On disk", per_second(digest.disk_temp_tables_per_second, amount)),
        ("Errors", per_second(digest.errors_per_second, amount)),
    ]
    return fields(pairs, width)


def draw(view: View) -> Page:
    found = find_digest(view)
    if found is None:
        return Page(wrap("This statement has not run in the last minutes.", view.width, "dim"))
    snapshot, digest = found
    stale = (
        [] if snapshot is view.now else [Span(f"It last ran at about {view.time(snapshot.wall)}.", "warning")]
    )
    sample = (
        highlighted(digest.sample, view.width) if digest.sample else [dim("Only MySQL 8 and later keep one.")]
    )
    return Page(
        spaced(
            stale,
            _fields(digest, view.width),
            [*heading("Sample"), *sample],
            [*heading("Digest", digest.digest[:16]), *highlighted(digest.text, view.width)],
        ),
        hints=("depth", "copy"),
    )
