import shlex
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Severity, Snapshot, Window, advisor, number, units
from mysqltop.api.host import Volume, read_file_io

from ._error_log import log_findings

_TREND_SECONDS = 120
_GIGABYTE = 2**30
_NAMES = {"data": "the data", "binlog": "the binary logs", "redo": "the redo log", "tmp": "temporary files"}
_ROLE_OF_KIND = {"binlog": "binlog", "temporary": "tmp", "table": "data", "undo": "data", "relay log": "data"}


def _binary_logs(snapshot: Snapshot) -> float | None:
    reading = snapshot.frame.latest.get("binary_logs")
    return sum(number(row[1]) or 0 for row in reading.rows) if reading else None


def _evidence(window: Window, volume: Volume, filling: float) -> Iterator[str]:
    now = window.now
    yield (
        f"It fills by {units.size(filling * 60)} a minute." if filling > 0 else "It is not filling just now."
    )
    if "binlog" in volume.holds and (logs := _binary_logs(now)):
        growth = window.slope(_binary_logs, _TREND_SECONDS) or 0
        grows = f" and grow by {units.size(growth * 60)} a minute" if growth > 0 else ""
        yield f"The binary logs take {units.size(logs)}{grows}."
    here = [file for file in now.derive(read_file_io).files if _ROLE_OF_KIND.get(file.kind) in volume.holds]
    for file in sorted(here, key=lambda file: -file.written_bytes_per_second)[:3]:
        if file.written_bytes_per_second:
            yield f"{file.name} is written at {units.size(file.written_bytes_per_second)}/s."


def _shorter_expiry(now: Snapshot) -> Iterator[Fix]:
    days = now.frame.setting("expire_logs_days") or 0
    seconds = now.frame.setting("binlog_expire_logs_seconds")
    kept = seconds or days * 86400
    if kept and kept <= 86400:
        return
    shorter = 7 if not kept else max(int(kept / 86400 / 2), 1)
    # MySQL 8.0 has both settings, and refuses the new one while the old one is in use.
    in_days = seconds is None or (days and not seconds)
    setting = (
        f"expire_logs_days = {shorter}" if in_days else f"binlog_expire_logs_seconds = {shorter * 86400}"
    )
    yield Fix(
        f"Let them expire after {units.plural(shorter, 'day')}; now they are kept for "
        f"{units.duration(kept) if kept else 'ever'}.",
        f"SET GLOBAL {setting}",
        risk="Older logs are deleted at the next rotation, even if a replica or a restore needs them.",
        manual=True,
    )


def _fixes(now: Snapshot, volume: Volume) -> Iterator[Fix]:
    logs = _binary_logs(now)
    if "binlog" in volume.holds and (logs is None or logs > volume.total * 0.02):
        yield Fix(
            "Purge the binary logs that no replica or backup needs.",
            "PURGE BINARY LOGS BEFORE NOW() - INTERVAL 1 DAY",
            risk="A replica that has not read them must be rebuilt, and point-in-time recovery loses them.",
            manual=True,
        )
        yield from _shorter_expiry(now)
    yield Fix(f"Enlarge the filesystem, or see what else fills it: du -xsh {shlex.quote(volume.path)}/*")


def _severity(volume: Volume, seconds: float | None, context: Context) -> Severity | None:
    share, gigabytes = context.thresholds["free_percent"] / 100, context.thresholds["free_gigabytes"]
    if volume.free < min(volume.total * 0.005, 16 * 2**20):
        return "critical"
    if volume.free_share < share and volume.free < gigabytes * _GIGABYTE:
        return "warning"
    if seconds is not None and seconds < context.thresholds["minutes_left"] * 60:
        return "warning"
    return "info" if volume.free_share < 2 * share else None


@advisor(
    "disk-full",
    thresholds={"free_percent": 5, "free_gigabytes": 50, "minutes_left": 60},
    panel="host",
    when_unreachable=True,
    explains=("commit-stall",),
)
def disk_full(window: Window, context: Context) -> Iterator[Finding]:
    """Little room is left under the data, the binary logs, the redo log or temporary files.

    It warns below both `free_percent` and `free_gigabytes`, or when the last fifth would be used up within
    `minutes_left`. Twice `free_percent` is a note. It gives the time left and what grows.
    """
    fix = "Free room on that filesystem, as with PURGE BINARY LOGS. Never delete InnoDB's own files."
    yield from log_findings(window, "disk-full", "critical", fix)
    now = window.now
    watched = max(0.2, context.thresholds["free_percent"] / 50)
    if all(row["free"] >= row["total"] * watched for row in now.frame.records("host_volumes")):
        return
    for volume in now.host.volumes:
        if volume.free_share >= watched:
            continue

        def free(snapshot: Snapshot, path: str = volume.path) -> float | None:
            return next((each.free for each in snapshot.host.volumes if each.path == path), None)

        filling = -(window.slope(free, _TREND_SECONDS) or 0)
        seconds = volume.free / filling if filling > 0 else None
        # One large file, written and done with, is no trend.
        steady = window.covers(30) and (window.slope(free, 15) or 0) < 0
        if severity := _severity(volume, seconds if steady else None, context):
            what = " and ".join(_NAMES.get(role, role) for role in volume.holds[:2])
            when = f", full in {units.duration(seconds)}" if seconds else ""
            room = f"{units.size(volume.free)} ({units.percent(volume.free_share)})"
            yield Finding(
                severity=severity,
                key=volume.path,
                title=f"Only {room} is free under {what}{when}",
                evidence=(
                    f"{volume.path} is on a filesystem of {units.size(volume.total)}.",
                    *_evidence(window, volume, filling),
                ),
                fix=tuple(_fixes(now, volume)),
                unrelated=() if severity == "critical" else ("commit-stall",),
            )
