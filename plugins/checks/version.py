"""Release series that no longer get fixes."""

import calendar
from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor

# The last day of public fixes: Oracle's extended support, and the MariaDB Foundation's maintenance. The
# dates are those that endoflife.date gives. A series that is not listed is not judged.
END_OF_LIFE = {
    "MySQL": {
        "5.5": "2018-12-31",
        "5.6": "2021-02-28",
        "5.7": "2023-10-31",
        "8.0": "2026-04-30",
        "8.1": "2023-10-25",
        "8.2": "2023-12-14",
        "8.3": "2024-04-10",
        "8.4": "2032-04-30",
        "9.0": "2024-10-15",
        "9.1": "2025-01-21",
        "9.2": "2025-04-15",
        "9.3": "2025-07-22",
        "9.4": "2025-10-21",
        "9.5": "2026-01-20",
    },
    "MariaDB": {
        "5.5": "2020-04-11",
        "10.0": "2019-03-31",
        "10.1": "2020-10-17",
        "10.2": "2022-05-23",
        "10.3": "2023-05-25",
        "10.4": "2024-06-18",
        "10.5": "2025-06-24",
        "10.6": "2026-07-06",
        "10.7": "2023-02-09",
        "10.8": "2023-05-20",
        "10.9": "2023-08-22",
        "10.10": "2023-11-17",
        "10.11": "2028-02-16",
        "11.0": "2024-06-06",
        "11.1": "2024-08-21",
        "11.2": "2024-11-21",
        "11.3": "2024-05-29",
        "11.4": "2029-05-29",
        "11.5": "2024-11-21",
        "11.6": "2025-02-13",
    },
}
_PRODUCTS = {"mysql": "MySQL", "mariadb": "MariaDB"}


def _days_since_1970(day: str) -> int:
    year, month, date = map(int, day.split("-"))
    return calendar.timegm((year, month, date, 0, 0, 0)) // 86400


@advisor("end-of-life", kind="config", thresholds={"notice_days": 180}, panel="variables", slow=True)
def end_of_life(window: Window, context: Context) -> Iterator[Finding]:
    """The server's release series no longer gets security fixes, or will not in `notice_days`.

    It is judged by the date of the sample, so an old recording reads as it did then. A series whose date
    was not known at this release of mysqltop is not judged. Mute it if you pay for longer support.
    """
    now = window.now
    product, series = _PRODUCTS.get(now.server.flavor or "", ""), ".".join(map(str, now.server.release[:2]))
    if (last_day := END_OF_LIFE.get(product, {}).get(series)) is None:
        return
    days_left = _days_since_1970(last_day) - now.wall // 86400
    if days_left < context.thresholds["notice_days"]:
        is_over = days_left < 0
        yield Finding(
            severity="warning" if is_over else "info",
            title=f"{product} {series} {'reached' if is_over else 'reaches'} its end of life on {last_day}",
            evidence=(
                f"version = {now.server.version}",
                "After that day it gets no public security fixes. A support contract may last longer.",
            ),
            fix=(
                Fix(
                    "Plan an upgrade to a long-term support series, replicas first.",
                    risk="Defaults and plans change, and going back can take a restore: rehearse it.",
                    restart=True,
                ),
            ),
        )
