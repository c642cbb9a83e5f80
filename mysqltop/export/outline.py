"""What a person wants from a snapshot, in order: the part that text and Markdown share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mysqltop.advice.finding import SEVERITY_RANK
from mysqltop.advice.harm import risk_of
from mysqltop.export.document import Document
from mysqltop.export.findings import not_judged_line
from mysqltop.model.blind_spots import ERRORS_UNSEEN
from mysqltop.model.server import product
from mysqltop.units import count, duration, percent, plural, size

MAX_ROWS = 40
SLOW_LOG_VERDICT = "The slow log shows no slowdown, but it holds only statements above long_query_time."
# Without one of these, by their keys in `unavailable`, finding nothing does not mean that all is well.
_ESSENTIAL = {
    ("sessions", "sessions.all"): "sessions",
    ("lock_waits", "lock_waits.row"): "lock waits",
    ("replication",): "replication",
}


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    left_out: int = 0


def headline(server: Document) -> str:
    role = (server["replication"] or {}).get("role")
    state = None if server["state"] == "up" else f"{server['state'].upper()}: {server['error']}"
    parts = (server["name"], product(server["flavor"], server["version"]), role, server["time"], state)
    return "  ".join(part for part in parts if part)


def verdict(server: Document) -> str:
    """Return one line that sums up a server: its worst severity, its incidents and its configuration."""
    found = [*(cause["finding"] for cause in server["affected_by"]), *server["findings"]]
    serious = [each for each in found if each["severity"] != "info"]
    incidents = sum(each["kind"] == "incident" for each in serious)
    problems = [each for each in serious if each["kind"] != "incident"]
    unseen = [name for key, name in _ESSENTIAL.items() if server["unavailable"].keys() & set(key)]
    is_off = (server["variables"] or {}).get("performance_schema") == "OFF"
    is_estimated = (server["database_time"] or {}).get("estimated")
    if not is_off and (is_estimated or "server.instrumentation" in server["unavailable"]):
        unseen.append("statements")
    label = "UNKNOWN" if unseen or server["state"] != "up" else "OK"
    if serious:
        label = max((each["severity"] for each in serious), key=SEVERITY_RANK.__getitem__).upper()
    if server["state"] != "up":
        return f"{label}: The server does not answer."
    sentences = [f"{plural(incidents, 'incident is', 'incidents are')} going on."] if incidents else []
    if problems:
        risks = dict.fromkeys(filter(None, (risk_of(each["id"]) for each in problems)))
        at_risk = f", with {_listed(list(risks))} at risk" if risks else ""
        sentences.append(f"{plural(len(problems), 'problem')} in the configuration{at_risk}.")
    if not incidents:
        sentences.append(_no_incident(server))
    if unseen:
        sentences.append(f"Not seen: {', '.join(unseen)}.")
    if is_off:
        sentences.append(ERRORS_UNSEEN)
    if notes := len(found) - len(serious):
        sentences.append(f"{plural(notes, 'note')}.")
    return f"{label}: {' '.join(sentences)}"


def _is_slow_log(server: Document) -> bool:
    return any(each["id"] == "slow-log-only" for each in server["findings"])


def _no_incident(server: Document) -> str:
    if episodes := server["log_episodes"]:
        return f"No incident at this moment, but see the error log's {plural(len(episodes), 'episode')}."
    if _is_slow_log(server):
        return SLOW_LOG_VERDICT.replace("no slowdown", "no slowdown at this moment")
    return "No incident found."


def not_judged(server: Document) -> str:
    """Return the line about advisors that need more watching, which cannot help with a slow log."""
    return "" if _is_slow_log(server) else not_judged_line(server["not_judged"])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def advice(fix: Document, server: str) -> str:
    """Return a fix's text, naming its server if that is another: a session id means someone else here."""
    elsewhere = fix["sql"] and fix["server"] not in (None, server)
    return f"{fix['text']} On {fix['server']}." if elsewhere else str(fix["text"])


def has_metrics(server: Document) -> bool:
    return server["state"] == "up" or server["server"] is not None


def _load(load: Document) -> str:
    return (
        f"{count(load['queries_per_second'])} queries/s, {count(load['threads_running'])} running, "
        f"{count(load['connections'])} of {count(load['max_connections'])} connections, "
        f"up {duration(load['uptime'])}"
    )


def _locks(waits: list[Document]) -> str:
    waiting = len({wait["waiter"] for wait in waits})
    if not waits:
        return "no waits"
    longest = max(waits, key=lambda wait: wait["seconds"])
    return f"{waiting} waiting, longest {'at most ' * longest['at_most']}{duration(longest['seconds'])}"


def _semaphores(waits: list[Document]) -> str:
    return f"{len(waits)} waiting, longest {duration(waits[0]['seconds'])}" if waits else "no waits"


def _redo(innodb: Document) -> str:
    return (
        f"checkpoint age {size(innodb['checkpoint_age'])} of {size(innodb['redo_capacity'])}, "
        f"writers stall at {size(innodb['checkpoint_stall_age'])}"
    )


def _flushing(cleaner: Document) -> str:
    return (
        f"{count(cleaner['flushed_pages_per_second'])} pages/s, {count(cleaner['dirty_pages'])} dirty, "
        f"{count(cleaner['free_pages'])} free"
    )


def _replication(replication: Document) -> str:
    channels, replicas = replication["channels"], replication["replicas"]
    parts = [f"replica, with {plural(len(channels), 'channel')}"] if channels else []
    parts += [f"source of {plural(len(replicas), 'replica')}"] if replicas else []
    return "; ".join(parts) or "standalone: no source, and no replica seen"


def _host(host: Document) -> str:
    disks = "".join(f"; {disk['name']} {percent(disk['busy'])} busy" for disk in host["disks"])
    return (
        f"swap {size(host['swap_used'])} used, {size(host['swap_in_per_second'])}/s in, "
        f"{size(host['swap_out_per_second'])}/s out{disks}"
    )


def _purge(innodb: Document) -> str:
    return f"history list length {count(innodb['history_list_length'])}"


def _memory(memory: Document) -> str:
    return f"{size(memory['total'])} instrumented, {size(memory['resident'])} resident"


# Label, section, the field without which there is nothing to say, and the words.
_VITALS: tuple[tuple[str, str, str, Callable[[Any], str]], ...] = (
    ("Server", "server", "", _load),
    ("Lock waits", "lock_waits", "row", _locks),
    ("Semaphore waits", "semaphore_waits", "longest", _semaphores),
    ("Purge", "innodb", "history_list_length", _purge),
    ("Redo log", "innodb", "checkpoint_age", _redo),
    ("Page cleaner", "page_cleaner", "", _flushing),
    ("Replication", "replication", "", _replication),
    ("Memory", "memory", "", _memory),
    ("Host", "host", "", _host),
)


def vitals(server: Document) -> list[tuple[str, str]]:
    found = []
    for label, key, field, describe in _VITALS:
        value, unavailable = server[key], server["unavailable"]
        lacking = value.get(field) is None if isinstance(value, dict) else not value
        reason = (lacking and unavailable.get(f"{key}.{field}")) or unavailable.get(key)
        found.append((label, f"unknown: {reason}" if reason else describe(value)))
    return found


def _table(title: str, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> Iterator[Table]:
    if rows:
        yield Table(title, columns, rows[:MAX_ROWS], max(len(rows) - MAX_ROWS, 0))


def _busy_sessions(server: Document) -> list[tuple[Any, ...]]:
    blockers = {wait["blocker"] for wait in server["lock_waits"] or ()}
    sessions = [
        session
        for session in server["sessions"] or ()
        if session["id"] in blockers or (session["activity"] != "idle" and session["role"] != "monitor")
    ]
    sessions.sort(key=lambda session: (session["id"] not in blockers, -session["seconds"]))
    return [
        (s["id"], s["user"], s["host"], duration(s["seconds"]), s["activity"], s["last_statement"])
        for s in sessions
    ]


def tables(server: Document) -> Iterator[Table]:
    yield from _table(
        "Episodes in the error log, latest first",
        ("began", "lasted", "what"),
        [
            (
                each["time"],
                "to the end" if each["seconds"] is None else duration(each["seconds"]),
                each["title"],
            )
            for each in reversed(server["log_episodes"] or ())
        ],
    )
    yield from _table(
        "Sessions that are active or in a transaction",
        ("id", "user", "host", "time", "state", "statement"),
        _busy_sessions(server),
    )
    yield from _table(
        "Lock waits",
        ("waiter", "blocker", "root", "time", "kind", "object"),
        [
            (w["waiter"], w["blocker"], w["root"] or w["xid"], duration(w["seconds"]), w["kind"], w["object"])
            for w in server["lock_waits"] or ()
        ],
    )
    yield from _table(
        "Semaphore waits",
        ("time", "place", "session", "holder", "latch"),
        [
            (duration(w["seconds"]), f"{w['file']}:{w['line']}", w["session"], w["holder"], w["latch"])
            for w in server["semaphore_waits"] or ()
        ],
    )
    if deadlock := server["deadlock"]:
        yield from _table(
            f"Latest deadlock, at {deadlock['time'] or 'an unknown time'}",
            ("transaction", "session", "outcome", "statement"),
            [
                (
                    t["id"],
                    t["session"],
                    "rolled back" if t["id"] == deadlock["victim"] else "went on",
                    t["statement"],
                )
                for t in deadlock["transactions"]
            ],
        )
    yield from _table(
        "Replication channels",
        ("channel", "source", "receiver", "applier", "lag", "error"),
        [
            (
                c["name"] or "(default)",
                c["source"],
                c["receiver"],
                c["applier"],
                duration(c["lag"]),
                c["error"],
            )
            for c in (server["replication"] or {}).get("channels", ())
        ],
    )
