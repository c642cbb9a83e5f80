"""Table definitions. Most of these checks say nothing until the definitions are read, on request."""

import re
from collections.abc import Iterator
from typing import Any

from mysqltop.api import (
    Context,
    Finding,
    Fix,
    Query,
    Snapshot,
    Source,
    Window,
    advisor,
    number,
    sql_name,
    units,
)
from mysqltop.api.checks import (
    MAX_DEFINITIONS,
    PERFORMANCE_SCHEMA,
    SCHEMA_SOURCES,
    has_performance_schema,
    has_unread_tables,
)

MAX_LISTED = 20
_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

Table = dict[str, Any]


def _tables(snapshot: Snapshot) -> list[Table]:
    """The tables whose definitions were read, largest first."""
    frame = snapshot.frame
    keys = {(row["db"], row["name"]): row for row in frame.records("schema_keys")}
    tables = [
        row | keys[name]
        for row in frame.records("schema_tables")
        if (name := (row["db"], row["name"])) in keys
    ]
    return sorted(tables, key=lambda table: (-(number(table["row_count"]) or 0), table["db"], table["name"]))


def _label(table: Table) -> str:
    return f"{table['db']}.{table['name']}"


def _several(tables: list[Table]) -> str:
    others = f" and {units.plural(len(tables) - 1, 'other table')}" if len(tables) > 1 else ""
    return _label(tables[0]) + others


def _evidence(snapshot: Snapshot, lines: list[str], why: str) -> tuple[str, ...]:
    more = [f"and {len(lines) - MAX_LISTED:,} more"] if len(lines) > MAX_LISTED else []
    partial = [f"Only {MAX_DEFINITIONS:,} tables were looked at, the most written first."]
    return (*lines[:MAX_LISTED], *more, *(partial if has_unread_tables(snapshot.frame) else ()), why)


@advisor(
    "table-without-primary-key", kind="config", thresholds={"rows": 10_000}, sources=SCHEMA_SOURCES, slow=True
)
def table_without_primary_key(window: Window, context: Context) -> Iterator[Finding]:
    """A replica may scan such a table once for each row that changes. Read on request.

    A unique key over NOT NULL columns counts as a primary key. It is a warning from `rows` rows, with the
    binary log on.
    """
    now = window.now
    if tables := [table for table in now.derive(_tables) if not number(table["has_key"])]:
        large = (number(tables[0]["row_count"]) or 0) >= context.thresholds["rows"]
        yield Finding(
            severity="warning" if large and now.frame.enabled("log_bin") else "info",
            title=f"There is no primary key on {_several(tables)}",
            evidence=_evidence(
                now,
                [
                    f"{_label(table)}: about {units.count(number(table['row_count']))} rows"
                    for table in tables
                ],
                "A replica may scan the whole table for each row that changes.",
            ),
            fix=(
                Fix(
                    "Add a primary key: columns that are unique already, or a new AUTO_INCREMENT one.",
                    risk="The table is rebuilt, and a new column breaks any INSERT that lists no columns.",
                ),
            ),
        )


def _largest_value(column_type: str) -> int | None:
    bits = _BITS.get(column_type.partition("(")[0].partition(" ")[0])
    return None if bits is None else (1 << (bits if "unsigned" in column_type else bits - 1)) - 1


@advisor(
    "auto-increment-near-limit",
    kind="config",
    thresholds={"used": 0.8, "critical_used": 0.99},
    sources=SCHEMA_SOURCES,
    slow=True,
)
def auto_increment_near_limit(window: Window, context: Context) -> Iterator[Finding]:
    """An AUTO_INCREMENT column nears the end of its type's range, where inserts fail. Read on request."""
    now = window.now
    full: list[Table] = []
    for table in now.derive(_tables):
        largest, value = _largest_value(str(table["counter_type"])), number(table["next_value"])
        if largest and value and (used := (value - 1) / largest) >= context.thresholds["used"]:
            full.append(table | {"used": used, "largest": largest})
    if not full:
        return
    full.sort(key=lambda table: -table["used"])
    worst = full[0]
    lines = [
        f"{_label(t)}.{t['counter']} ({t['counter_type']}): next is {t['next_value']} of {t['largest']}"
        for t in full
    ]
    yield Finding(
        severity="critical" if worst["used"] >= context.thresholds["critical_used"] else "warning",
        title=f"AUTO_INCREMENT values are {units.percent(worst['used'])} used up in {_several(full)}",
        evidence=_evidence(now, lines, "At the largest value, every insert fails."),
        fix=tuple(
            Fix(
                f"Widen {_label(table)}.{table['counter']}, and the columns that refer to it.",
                f"ALTER TABLE {sql_name(table['db'], table['name'])}"
                f" MODIFY {sql_name(table['counter'])} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT",
                risk="The table is copied while writes to it wait, and the column loses its comment.",
                manual=True,
            )
            for table in full[:3]
            if table["largest"] < (1 << 64) - 1
        ),
    )


def _is_compressed(table: Table) -> bool:
    options = "".join(c for c in str(table["options"]).lower() if c not in "'\"`").split()
    return any(
        option
        in (
            "compression=zlib",
            "compression=lz4",
            "page_compressed=1",
            "page_compressed=on",
            "page_compressed=yes",
        )
        for option in options
    )


@advisor("page-compression", kind="config", sources=SCHEMA_SOURCES, slow=True)
def page_compression(window: Window, context: Context) -> Iterator[Finding]:
    """Transparent page compression punches a hole in the file for each page. Read on request."""
    now = window.now
    if tables := [table for table in now.derive(_tables) if _is_compressed(table)]:
        option = now.server.dialect.page_compression_off
        yield Finding(
            severity="info",
            title=f"Transparent page compression is used by {_several(tables)}",
            evidence=_evidence(
                now,
                [f"{_label(table)}: {table['options']}" for table in tables],
                "The holes fragment the file, which slows writes, copies and DROP TABLE.",
            ),
            fix=tuple(
                Fix(
                    f"Stop compressing {_label(table)}.",
                    f"ALTER TABLE {sql_name(table['db'], table['name'])} {option}",
                    risk="The file grows to its full size, and the table may be rebuilt.",
                    manual=True,
                )
                for table in tables[:3]
            ),
        )


# It opens no table. Closed files are left out, since MySQL 5.7 still lists those of a converted table.
MYISAM_FILES = Source(
    "myisam_files",
    (
        Query(
            "SELECT SUBSTRING_INDEX(file_name, '/', -2) AS file FROM performance_schema.file_instances"
            " WHERE event_name = 'wait/io/file/myisam/dfile' AND open_count > 0"
            " AND file_name NOT LIKE '%#sql%'"
            " AND SUBSTRING_INDEX(file_name, '/', -2) NOT LIKE 'mysql/%' LIMIT 1000",
            grants=(PERFORMANCE_SCHEMA,),
        ),
    ),
    about="The data files of MyISAM tables that are open",
    every=600,
    when=has_performance_schema,
    order=83,
    safe_columns=frozenset({"file"}),
)
# A name with other characters is encoded in its file's name; those tables are found on request.
_MYISAM_FILE = re.compile(r"(\w+)/(\w+)(?:#P#.*)?\.MYD")


@advisor("myisam-tables", kind="config", sources=(*SCHEMA_SOURCES, MYISAM_FILES), slow=True)
def myisam_tables(window: Window, context: Context) -> Iterator[Finding]:
    """MyISAM tables have no transactions, lock whole, and can be corrupted by a crash.

    With performance_schema it finds those that are in the table cache. The rest are found
    when table definitions are read, on request.
    """
    now = window.now
    engines = {(row["db"], row["name"]): row.get("engine") for row in now.frame.records("schema_tables")}
    files = (_MYISAM_FILE.fullmatch(str(row["file"])) for row in now.frame.records(MYISAM_FILES.name))
    opened = {(found[1], found[2]): "MyISAM" for found in files if found}
    names = sorted(name for name, engine in (opened | engines).items() if engine == "MyISAM")
    if tables := [{"db": db, "name": name} for db, name in names]:
        yield Finding(
            severity="warning",
            title=f"MyISAM, which a crash can corrupt, is used by {_several(tables)}",
            evidence=_evidence(
                now,
                [_label(table) for table in tables] if len(tables) > 1 else [],
                "It has no rollback, each write locks the whole table, and --single-transaction does not"
                " give a consistent dump of it.",
            ),
            fix=tuple(
                Fix(
                    f"Convert {_label(table)} to InnoDB.",
                    f"ALTER TABLE {sql_name(table['db'], table['name'])} ENGINE = InnoDB",
                    risk="The table is copied while writes to it wait, and takes more disk afterwards.",
                    manual=True,
                )
                for table in tables[:3]
            ),
        )
