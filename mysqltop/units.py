"""Numbers in the short forms that people read. An unknown one is "?"."""

UNKNOWN = "?"


def _scaled(value: float, step: int, suffixes: tuple[str, ...]) -> str:
    index = 0
    while abs(value) >= 999.5 and index < len(suffixes) - 1:
        value /= step
        index += 1
    digits = f"{value:.0f}" if abs(value) >= 99.95 else f"{value:.1f}".removesuffix(".0")
    return digits + suffixes[index]


def count(value: float | None) -> str:
    """A number in short: 8.1k, 12M."""
    return UNKNOWN if value is None else _scaled(value, 1000, ("", "k", "M", "G", "T", "P", "E"))


def size(value: float | None) -> str:
    """Bytes in the server's binary units: 512B, 11.2G."""
    return UNKNOWN if value is None else _scaled(value, 1024, ("B", "K", "M", "G", "T", "P", "E"))


def percent(fraction: float | None) -> str:
    """A fraction as a percentage: 80%."""
    return UNKNOWN if fraction is None else f"{fraction:.0%}"


def duration(seconds: float | None) -> str:
    """Seconds in short: 12ms, 0.3s, 94s, 5m20s, 3h05m, 2d04h."""
    if seconds is None:
        return UNKNOWN
    if seconds < 0:
        return "-" + duration(-seconds)
    if 0 < seconds < 0.1:
        return f"{seconds * 1000:.2g}ms" if 0.0001 <= seconds < 0.01 else f"{seconds * 1000:.0f}ms"
    if seconds < 10:
        return f"{seconds:.1f}".removesuffix(".0") + "s"
    whole = int(seconds)
    if whole < 120:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m{whole % 60:02}s"
    if whole < 86400:
        return f"{whole // 3600}h{whole % 3600 // 60:02}m"
    return f"{whole // 86400}d{whole % 86400 // 3600:02}h"


def latency(seconds: float | None) -> str:
    """Format how long a statement takes: 40µs, 0.43ms, 128ms, 2.5s."""
    if seconds is not None and 0 < seconds < 0.0001:
        return f"{seconds * 1e6:.0f}µs"
    return f"{seconds * 1000:.0f}ms" if seconds and 0.1 <= seconds < 0.9995 else duration(seconds)


def plural(number: int, singular: str, several: str | None = None) -> str:
    """A number with its noun: 1 session, 41 sessions."""
    return f"{number:,} {singular if number == 1 else several or singular + 's'}"
