"""Gathering what cannot be seen on one server, each cause once."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mysqltop.connect.connection import Connection
from mysqltop.connect.target import TlsMode
from mysqltop.doctor.grants import Privilege, privileges_for, sql_account
from mysqltop.error_numbers import DENIED
from mysqltop.errors import ServerError
from mysqltop.model.section import NEEDS_TWO_READINGS, Unavailable
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Topic
from mysqltop.model.topics import builtin_topics
from mysqltop.monitor import Monitor
from mysqltop.sources.source import Source

PROBE_SECONDS = 10.0
XA_RECOVER_DENIED = 1401


@dataclass(frozen=True)
class ProbeResult:
    """What a connection of the doctor's own found out."""

    lacking: tuple[Privilege, ...] = ()
    link: str | None = None
    error: str | None = None


@dataclass
class Problem:
    missing: Unavailable
    limits: list[str] = field(default_factory=list)


async def probe(monitor: Monitor, snapshot: Snapshot) -> ProbeResult:
    try:
        async with monitor.connection(snapshot.name) as connection, asyncio.timeout(PROBE_SECONDS):
            needed = privileges_for((), snapshot.server.dialect.family)
            lacking = [privilege for privilege in needed if await _lacks(connection, privilege)]
    except (ServerError, TimeoutError) as error:
        return ProbeResult(error=str(error) or f"no answer in {PROBE_SECONDS:g} s")
    target = monitor.targets[snapshot.name]
    tls = connection.tls_version
    link = f"over {tls}" if tls else "by its socket" if target.socket else "without TLS"
    if tls and target.tls.mode < TlsMode.VERIFY_CA and not target.tls.pinned:
        link += " (certificate not verified)"
    return ProbeResult(tuple(lacking), link + (f", through ssh {target.ssh}" if target.ssh else ""))


async def _lacks(connection: Connection, privilege: Privilege) -> bool:
    for statement in privilege.probes:
        try:
            await connection.query(statement)
        except ServerError as error:
            if connection.closed:
                raise
            if error.code in (*DENIED, XA_RECOVER_DENIED):
                return True
    return False


def examined(plugin_topics: Sequence[Topic[Any]] = ()) -> dict[str, Topic[Any]]:
    """Return, by label, the topics that doctor reports on."""
    return {topic.label: topic for topic in (*builtin_topics(), *plugin_topics) if topic.doctor}


def _unavailable(
    snapshot: Snapshot, sources: Mapping[str, Source], topics: Mapping[str, Topic[Any]]
) -> Iterator[tuple[str, Unavailable]]:
    reasons = []
    for name, read in topics.items():
        section = read(snapshot)
        for missing in (section.missing,) if section.missing else section.unavailable.values():
            if missing != NEEDS_TWO_READINGS:
                reasons.append(missing.reason)
                yield name, missing
    for name, failure in snapshot.frame.failures.items():
        if not any(failure.message in reason for reason in reasons):
            about = sources[name].about if name in sources else ""
            yield f"{name} ({about})" if about else name, Unavailable(failure.message, sql=failure.grant)


def find_problems(
    snapshot: Snapshot, sources: Mapping[str, Source], probed: ProbeResult, topics: Mapping[str, Topic[Any]]
) -> Sequence[Problem]:
    """List what cannot be seen: missing privileges, then what a statement fixes, a setting, and nothing."""
    account = sql_account(snapshot.server.account or "@")

    def grant(privilege: Privilege) -> str:
        return f"GRANT {privilege.grant} TO {account}"

    def lack(privilege: Privilege) -> Problem:
        kind = "the optional " if privilege.optional else ""
        reason = f"the account lacks {kind}{privilege.grant}, which shows {privilege.shows}"
        return Problem(Unavailable(reason, sql=grant(privilege)))

    known = {grant(privilege): privilege for privilege in privileges_for(())}
    problems = {grant(privilege): lack(privilege) for privilege in probed.lacking}
    for name, missing in _unavailable(snapshot, sources, topics):
        key = missing.sql or str(missing)
        problem = problems.setdefault(key, lack(known[key]) if key in known else Problem(missing))
        if name not in problem.limits and (name in topics or key not in known):
            problem.limits.append(name)
    if probed.error:
        reason = f"the privileges that only an incident needs could not be tried: {probed.error}"
        problems[reason] = Problem(Unavailable(reason))
    return sorted(
        problems.values(), key=lambda problem: (not problem.missing.sql, not problem.missing.remedy)
    )
