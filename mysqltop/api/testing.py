"""Testing a plugin without a server.

window = history(variables={"general_log": "ON"}, rates={"Slow_queries": 50})
[finding] = examine("my-checks/logs.yaml", window)
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mysqltop.advice.advisor import Advisor
from mysqltop.advice.finding import Finding
from mysqltop.advice.internal_errors import INTERNAL_ERROR
from mysqltop.advice.loader import admit, read_path
from mysqltop.advice.settings import AdviceSettings
from mysqltop.advice.variables import plain
from mysqltop.errors import UnreadableError
from mysqltop.model.window import Window
from mysqltop.readings import Reading, Tick, Value, number

__all__ = ["PluginError", "examine", "history", "recorded"]

_NOW = 1_800_000_000.0
_STEP = 10


class PluginError(AssertionError):
    """The plugin is malformed, or it raised."""


def history(
    *,
    version: str = "8.4.2",
    variables: Mapping[str, Value] | None = None,
    status: Mapping[str, Value] | None = None,
    rates: Mapping[str, float] | None = None,
    metrics: Mapping[str, Value] | None = None,
    rows: Mapping[str, Sequence[Mapping[str, Value]]] | None = None,
    sections: Mapping[str, object] | None = None,
    seconds: float = 300,
    name: str = "db1:3306",
) -> Window:
    """The last `seconds` of a made-up server, which has nothing but what is given here.

    `rates` makes status counters, or the metrics of that name, grow by so much a second. `rows` holds the
    answers of other sources, by name, and `sections` ready-made parts of the model, such as "host".
    For MariaDB, give a version such as "10.11.2-MariaDB". The one variable by which mysqltop recognises
    MariaDB, MySQL 5.7 or MySQL 8 and later is added.
    """
    growth, counters = rates or {}, metrics or {}
    statuses = {"Uptime": 86400, **{key: 0 for key in growth if key not in counters}, **(status or {})}
    settings = {"version": version, **_telltale_variables(version), **(variables or {})}

    def tick(elapsed: float) -> Tick:
        clock = _NOW - seconds + elapsed

        def pairs(source: str, values: Mapping[str, Value]) -> Reading:
            grown = ((key, _grown(value, growth.get(key, 0) * elapsed)) for key, value in values.items())
            return Reading(source, clock, clock, ("variable_name", "value"), tuple(grown))

        answers = (_table(source, clock, records) for source, records in (rows or {}).items())
        readings = (
            pairs("status", statuses),
            pairs("variables", settings),
            pairs("metrics", counters),
            *answers,
        )
        return Tick(name, clock, clock, readings, started=_NOW - 86400)

    window = Window.first(tick(0))
    for elapsed in (*range(_STEP, round(seconds), _STEP), seconds) if seconds else ():
        window = window.advance(tick(elapsed))
    for snapshot in window.snapshots:
        vars(snapshot).update(sections or {})
    return window


def recorded(path: str | Path, server: str | None = None) -> Window:
    """The last moment of a recording, or of saved InnoDB status."""
    from mysqltop.store.open import open_past

    past = open_past(str(path))
    window = past.window_at(server or past.servers[0], past.span[1]) if past.span else None
    if window is None:
        raise UnreadableError(f"{path} holds nothing about {server or 'any server'}")
    return window


def examine(
    plugin: Advisor | str | Path,
    window: Window,
    *peers: Window,
    thresholds: Mapping[str, float] | None = None,
) -> tuple[Finding, ...]:
    """What an advisor, or a file or directory of plugins, finds when mysqltop loads and runs it."""
    loaded = [plugin] if isinstance(plugin, Advisor) else list(read_path(Path(plugin)))
    wanted = thresholds or {}
    tuned = {
        each.id: {name: value for name, value in wanted.items() if name in each.thresholds}
        for each in loaded
        if isinstance(each, Advisor) and wanted
    }
    advisors = admit(loaded, AdviceSettings(tuned))
    findings = advisors.diagnose(window.now.name, {each.now.name: each for each in (*peers, window)})
    if problems := [
        *advisors.problems,
        *(each.evidence[0] for each in findings if each.id == INTERNAL_ERROR),
    ]:
        raise PluginError("\n".join(map(str, problems)))
    if not advisors.all:
        raise PluginError(f"{plugin} holds no advisor")
    if unknown := set(wanted).difference(*tuned.values()):
        raise PluginError(f"no advisor has a threshold named {', '.join(sorted(unknown))}")
    return findings


def _telltale_variables(version: str) -> dict[str, Value]:
    """The variables by which mysqltop recognises this kind of server, since it does not trust `version`."""
    if "mariadb" in version.lower():
        return {"gtid_domain_id": 0}
    if version.startswith("5."):
        return {"innodb_support_xa": "ON"}
    return {"information_schema_stats_expiry": 86400}


def _grown(value: Value, growth: float) -> Value:
    if growth:
        return str(round((number(value) or 0) + growth))
    return None if value is None else plain(value)


def _table(source: str, clock: float, records: Sequence[Mapping[str, Value]]) -> Reading:
    columns = tuple(dict.fromkeys(column for record in records for column in record))
    rows = tuple(tuple(record.get(column) for column in columns) for record in records)
    return Reading(source, clock, clock, tuple(column.lower() for column in columns), rows)
