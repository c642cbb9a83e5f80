"""Database time: where it goes, what is usual, and who is responsible for the difference.

    tracker     keeps state as it watches, and writes what it knows into the ticks, as readings
    read        the last Period, from one frame
    baseline    what is usual, from one frame
    comparison  a period against the baseline
    recent      the last seconds of a window against the baseline
    logged      a Period from a slow log
    surges      what a slow log can show instead of a comparison

All but the tracker and its parts (sampling, levels, learning) are pure.
"""

from mysqltop.model.database_time.baseline import read_baseline
from mysqltop.model.database_time.failures import read_failures
from mysqltop.model.database_time.read import read_period

__all__ = ["read_baseline", "read_failures", "read_period"]
