"""A `pt-mysql-summary --save-samples` directory, as ticks."""

import re
from datetime import datetime
from pathlib import Path

from mysqltop.readings import Reading, Row, Tick, number
from mysqltop.store.client_output import PAIR, vertical_results
from mysqltop.store.saved_status import read_saved_status, status_reading
from mysqltop.store.show_results import table_readings
from mysqltop.store.text_file import Import, read_part

_PAIR = re.compile(r"^([\w.]++)\t(.*+)\n", re.MULTILINE)
_BOTH_SAMPLES = re.compile(r"^([\w.]++) [\d.]++ ([\d.]++)\n", re.MULTILINE)
_NOW = re.compile(r"^pt-summary-internal-now\s++(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$", re.MULTILINE)
_TABLE_FILES = ("mysql-processlist", "mysql-slave", "mysql-replica")


def read(directory: Path, job: Import) -> list[Tick]:
    """One tick of everything, and one of the counters that the tool read again after its --sleep."""
    settings = read_part(directory / "mysql-variables", job)
    variables = {name: value.replace("\\n", "\n") for name, value in _PAIR.findall(settings)}
    status = dict(_PAIR.findall(read_part(directory / "mysql-status", job)))
    if not (variables or status):
        return []
    time = _time(settings, directory, job)
    tables = [rows for name in _TABLE_FILES for rows in vertical_results(read_part(directory / name, job))]
    innodb = read_saved_status(read_part(directory / "innodb-status", job), "")[:1]
    readings = (
        *(
            _pairs(source, rows, time)
            for source, rows in (("variables", variables), ("status", status))
            if rows
        ),
        *table_readings(tables, time, 0),
        *(status_reading(str(tick.readings[0].rows[0][2]), time) for tick in innodb),
    )
    server = ":".join(variables[name] for name in ("hostname", "port") if name in variables)
    ticks = [Tick(server or directory.resolve().name, time, time, readings, imported=True)]

    later = dict(_BOTH_SAMPLES.findall(read_part(directory / "mysql-status-defer", job)))
    seconds = (number(later.get("Uptime")) or 0) - (number(status.get("Uptime")) or 0)
    if 0 < seconds < 86400 and "Uptime" in status:
        # Text is not told apart there, so it keeps its first value. A counter that is absent is unknown.
        again = {name: value for name, value in status.items() if number(value) is None} | later
        time += seconds
        ticks.append(Tick(ticks[0].server, time, time, (_pairs("status", again, time),), imported=True))
    return ticks


def _pairs(source: str, values: dict[str, str], time: float) -> Reading:
    rows: list[Row] = list(values.items())
    return Reading(source, time, time, PAIR, rows)


def _time(settings: str, directory: Path, job: Import) -> float:
    now = _NOW.search(settings)
    try:
        time = job.unix_time(datetime.fromisoformat(now[1]), directory.resolve().name) if now else None
    except ValueError:
        time = None
    return time or round(directory.stat().st_mtime, 3)
