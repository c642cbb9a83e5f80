"""The doctor's two texts. A statement is never wrapped, so that it can be pasted."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from mysqltop.connect import settings
from mysqltop.doctor.examine import Problem
from mysqltop.doctor.grants import (
    FAMILIES,
    PRIVILEGES,
    grant_statements,
    privileges_for,
    sql_account,
)
from mysqltop.model.server import Server, product
from mysqltop.model.snapshot import Snapshot
from mysqltop.sampling import connection, watchdog
from mysqltop.sources.source import Source
from mysqltop.sources.tables import ON_REQUEST
from mysqltop.text import one_line, printable

WIDTH = 79
EXAMPLE_ACCOUNT = "mysqltop@%"


def _wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        one_line(text), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _statement(sql: str) -> str:
    return printable(sql).replace("\n", " ") + ";"


def describe(
    snapshot: Snapshot, link: str | None, problems: Sequence[Problem], labels: Iterable[str]
) -> Iterator[str]:
    server = snapshot.server
    facts = (product(server.flavor, server.version), server.account and f"as {server.account}", link)
    yield one_line(f"{snapshot.name}: {', '.join(filter(None, facts))}")
    if not problems:
        yield "  Everything can be seen."
        return
    limited = {name for problem in problems for name in problem.limits}
    if complete := [name for name in labels if name not in limited]:
        yield from _wrap(f"Complete: {', '.join(complete)}.", "  ", "    ")
    for problem in problems:
        missing = problem.missing
        yield ""
        yield from _wrap(missing.reason, "  - ", "    ")
        details = {
            "Limits": ", ".join(problem.limits),
            "Note" if missing.sql else "Fix": missing.remedy,
            "Cost": missing.cost,
        }
        for label, text in details.items():
            if text:
                yield from _wrap(f"{label}: {text}", "    ", "      ")
        if missing.sql:
            yield f"      {_statement(missing.sql)}"


def list_statements(sources: Iterable[Source], interval: float) -> Iterator[str]:
    yield "-- Every statement that sampling can send. {braces} stand for escaped values."
    yield "-- Of several under one heading, the first that suits the server is used."
    yield ""
    yield "-- At the start of each connection (all of these)"
    yield from map(_statement, (settings.AUTOCOMMIT, settings.NO_SYNC_WAIT, settings.IDENTIFY))
    yield "-- Here a session that init_connect has touched is reset, with COM_RESET_CONNECTION."
    yield from map(_statement, (settings.sampling_settings(interval), settings.READ_ONLY))
    yield ""
    yield "-- To keep an idle connection"
    yield _statement(connection.KEEP_ALIVE)
    yield ""
    yield "-- To tell a hanging statement from a dead link"
    yield _statement(watchdog.LIST_THREADS)
    for source in sorted(sources, key=lambda source: source.order):
        if source.queries:
            yield ""
            yield from _wrap(f"{source.name}: {source.about} ({_cadence(source, interval)})", "-- ", "-- ")
            yield from dict.fromkeys(_statement(query.sql) for query in source.queries)
    yield ""
    yield "-- Only by `mysqltop doctor`, to try the account's privileges (all of these)"
    yield _statement(settings.ACTION_SETTINGS)
    yield from (_statement(probe) for privilege in PRIVILEGES for probe in privilege.probes)


def _cadence(source: Source, interval: float) -> str:
    if source in ON_REQUEST:
        return "only on request"
    cadence = f"every {source.every:g} s" if source.every > interval else "every sample"
    return (
        cadence
        + (" while it is needed" if source.when else "")
        + (", or on a signal" if source.trigger else "")
    )


def list_grants(sources: Iterable[Source], snapshot: Snapshot | None) -> Iterator[str]:
    """Write the least grants for a server and its account, or else in a form that every server accepts."""
    server = snapshot.server if snapshot else Server()
    family = server.dialect.family if snapshot else None
    account = server.account or EXAMPLE_ACCOUNT
    privileges = privileges_for(sources, family)
    yield ""
    yield one_line(f"-- The least grants, on {snapshot.name if snapshot else 'any supported server'}")
    needed = (privilege for privilege in privileges if not privilege.optional)
    yield from map(_statement, grant_statements(needed, account, any_server=family is None))
    for privilege in privileges:
        if privilege.optional:
            some = family is None and len(privilege.families) < len(FAMILIES)
            where = f" on {'MariaDB' if 'mariadb' in privilege.families else 'MySQL'}" if some else ""
            yield from _wrap(f"Optional{where}: {privilege.shows}", "-- ", "-- ")
            yield "--   " + _statement(f"GRANT {privilege.grant} TO {sql_account(account)}")
