"""Rates from summaries that are read seldom, where a fraction matters and so does the period."""

from mysqltop import units
from mysqltop.tui.drawing.lines import Line, dim
from mysqltop.tui.page import View


def amount(value: float | None) -> str:
    """Format like `units.count`, but with decimals below 1."""
    if value is None or not 0 < value < 1:
        return units.count(value)
    return f"{value:.2f}" if value >= 0.005 else "<0.01"


def latency(seconds: float | None) -> str:
    if seconds is None or not 0 < seconds < 0.001:
        return units.duration(seconds)
    return f"{amount(seconds * 1e6)}µs"


def averaged(view: View, seconds: float, age: float, lead: str = "Averaged") -> Line:
    return dim(f"{lead} over {units.duration(seconds)}, up to {view.time(view.now.wall - age)}.")
