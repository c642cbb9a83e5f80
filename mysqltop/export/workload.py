"""A workload as a document, and that as text, Markdown, CSV or JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from typing import Any

from mysqltop import units
from mysqltop.export import markdown, text
from mysqltop.export.csv_table import cell
from mysqltop.export.document import Document
from mysqltop.export.outline import MAX_ROWS, Table
from mysqltop.export.plain import iso_time
from mysqltop.model.breakdown.difference import differences
from mysqltop.model.breakdown.slices import Row, Slice
from mysqltop.model.breakdown.workload import Workload
from mysqltop.text import one_line

_FIGURES = ("seconds", "share", "calls", "errors", "rows_examined", "estimated")
_ESTIMATED = "~ estimated from sampled sessions"
_SLOW_LOG = "From a slow log, which holds only statements above long_query_time."
_SLOW_LOG_COMPARED = " One that is new or gone here may only have become slower or quicker."


def _figures(row: Row) -> Document:
    values = (round(row.seconds, 6), round(row.share, 6), row.calls, row.errors, row.rows_examined)
    return dict(zip(_FIGURES, (*values, row.estimated), strict=True))


def _row(row: Row) -> Document:
    statement = {"db": row.statement.db, "digest": row.statement.digest} if row.statement else {}
    return {"name": row.name, **_figures(row), **statement}


def _period(workload: Workload) -> Document:
    total, is_known = workload.total, workload.seconds > 0
    return {
        "start": iso_time(workload.start + workload.wall_offset) if is_known else None,
        "end": iso_time(workload.end + workload.wall_offset) if is_known else None,
        "watched_seconds": round(workload.seconds, 3),
        "seconds": round(total.seconds, 6) if is_known else None,
        "calls": round(total.calls) if is_known else None,
        "errors": round(total.errors) if is_known and workload.counts_errors else None,
        "estimated": workload.estimated,
        "slow_log": workload.logged,
    }


def server_workload(name: str, workload: Workload, by: Slice, against: Workload | None = None) -> Document:
    """Return one entry of the document's `servers`."""
    if against is None:
        return {"name": name, **_period(workload), "by": by, "rows": list(map(_row, workload.rows(by)))}
    rows = [
        _row(row)
        | {"before": before and _figures(before), "added_seconds": round(added, 6), "change": change}
        for row, before, added, change in differences(workload, against, by)
    ]
    return {"name": name, **_period(workload), "against": _period(against), "by": by, "rows": rows}


def _latency(figures: Document) -> str | None:
    if not figures["calls"]:
        return None
    seconds = figures["seconds"] / figures["calls"]
    return f"{seconds * 1000:.2g}ms" if seconds < 0.001 else units.duration(seconds)


def _cells(figures: Document) -> dict[str, str | None]:
    calls, errors, rows = (
        None if figures[name] is None else units.count(figures[name])
        for name in ("calls", "errors", "rows_examined")
    )
    return {
        "time": "~" * figures["estimated"] + units.duration(figures["seconds"]),
        "share": f"{figures['share']:.1%}",
        "calls": calls,
        "latency": _latency(figures),
        "errors": errors,
        "rows examined": rows,
    }


def _compared(row: Document) -> dict[str, str | None]:
    now, before = _cells(row), _cells(row["before"]) if row["before"] else {}
    added = row["added_seconds"]
    return {
        "added": "+" * (added > 0) + units.duration(added),
        "change": row["change"],
        **{
            name: f"{before[name] or '-'} -> {now[name] or '-'}" if before else now[name]
            for name in ("time", "calls", "latency")
        },
    }


def _table(server: Document) -> Table:
    cells = _compared if "against" in server else _cells
    rows = [cells(row) | {server["by"]: row["name"]} for row in server["rows"][:MAX_ROWS]]
    left_out = len(server["rows"]) - len(rows)
    return Table(f"By {server['by']}", list(rows[0]), [list(row.values()) for row in rows], left_out)


def _about(period: Document) -> str:
    if not period["watched_seconds"]:
        return "nothing is known of its statements in that time"
    load = period["seconds"] / period["watched_seconds"]
    return (
        f"{period['start'][:19]}Z to {period['end'][:19]}Z, "
        f"{units.duration(period['seconds'])} of database time in {units.plural(period['calls'], 'call')}, "
        f"{load:.2f} average active sessions"
    )


def _lines(
    document: Document, escape: Callable[[str], str], table: Callable[[Table], Iterator[str]], gap: str
) -> str:
    def of(server: Document) -> Iterator[str]:
        yield escape(f"{server['name']}: {_about(server)}")
        if "against" in server:
            yield escape(f"Against: {_about(server['against'])}")
        if server["slow_log"] or server.get("against", {}).get("slow_log"):
            yield escape(_SLOW_LOG + _SLOW_LOG_COMPARED * ("against" in server))
        if server["rows"]:
            yield from table(_table(server))
        if any(row["estimated"] for row in server["rows"][:MAX_ROWS]):
            yield escape(_ESTIMATED)

    return "\n\n".join(gap.join(of(server)) for server in document["servers"]) + "\n"


def _as_csv(document: Document) -> str:
    columns = ["name", *_FIGURES, "db", "digest"]
    if any("against" in server for server in document["servers"]):
        columns += ["added_seconds", "change", *(f"before_{name}" for name in _FIGURES)]
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["server", "start", "end", "by", *columns])
    for server in document["servers"]:
        lead: list[Any] = [server[name] for name in ("name", "start", "end", "by")]
        for row in server["rows"]:
            flat = row | {f"before_{name}": value for name, value in (row.get("before") or {}).items()}
            writer.writerow(map(cell, (*lead, *map(flat.get, columns))))
    return out.getvalue()


WRITERS: dict[str, Callable[[Document], str]] = {
    "text": lambda document: _lines(document, one_line, text.table_lines, "\n"),
    "json": lambda document: json.dumps(document, indent=2, allow_nan=False) + "\n",
    "csv": _as_csv,
    "markdown": lambda document: _lines(document, markdown.escaped, markdown.table_blocks, "\n\n"),
}
