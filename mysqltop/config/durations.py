"""Durations as people type them."""

import math
import re

from mysqltop.errors import UsageError

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)\s*(ms|[smhdw])"


def read_duration(text: str) -> float:
    """Seconds, from 90, 1.5s, 10m, 1h30m, 7d or 2w."""
    spelt = text.strip().lower()
    spelt += "s" if re.fullmatch(r"[0-9.]+", spelt) else ""
    if len(spelt) < 100 and re.fullmatch(rf"(?:{_AMOUNT}\s*)+", spelt):
        seconds = math.fsum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, spelt))
        if seconds > 0:
            return seconds
    raise UsageError("a duration must be above zero and look like 90s, 10m, 1h30m or 7d")
