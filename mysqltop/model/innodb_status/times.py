"""InnoDB prints the server's local time, with no zone."""

import re
from datetime import UTC, datetime

_STAMP = re.compile(
    r"(?<!\d)(?:(\d{4})-(\d\d)-(\d\d)|(\d\d)(\d\d)(\d\d))[ T]{1,2}(\d\d?):(\d\d):(\d\d)", re.A
)
_QUARTER_HOUR = 900


def find_stamp(text: str) -> datetime | None:
    """The first time in the text, written 2024-03-01 14:02:11 or, before MySQL 5.6, 240301 14:02:11."""
    match = _STAMP.search(text)
    if match is None:
        return None
    year, month, day, hour, minute, second = (int(part) for part in match.groups() if part)
    try:
        return datetime(year if match[1] else 2000 + year, month, day, hour, minute, second)
    except ValueError:
        return None


def unix_time(stamp: datetime, printed: datetime, wall: float) -> float:
    """Convert a stamp, in the zone that makes the time when the text was `printed` agree with its reading."""
    zone = round((wall - printed.replace(tzinfo=UTC).timestamp()) / _QUARTER_HOUR) * _QUARTER_HOUR
    return stamp.replace(tzinfo=UTC).timestamp() + zone
