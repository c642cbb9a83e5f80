"""Who the server is, and its headline load."""

import re
from typing import Literal

from mysqltop.capabilities import is_mariadb
from mysqltop.model.dialect import Dialect, dialect_of
from mysqltop.model.instrumentation import any_switched_off
from mysqltop.model.section import NEEDS_TWO_READINGS, Section, Unavailable, source_unavailable
from mysqltop.model.topic import BaseSnapshot, topic
from mysqltop.readings import Tick, number
from mysqltop.sources.server import SOURCES


def product(flavor: str | None, version: str | None) -> str:
    """Name the product: MySQL 8.4.2, or as much of it as is known."""
    return " ".join(filter(None, ({"mysql": "MySQL", "mariadb": "MariaDB"}.get(flavor or ""), version)))


class Server(Section, frozen=True, kw_only=True):
    """The server's identity and overall load."""

    flavor: Literal["mysql", "mariadb"] | None = None
    """"mysql" or "mariadb"."""
    version: str | None = None
    release: tuple[int, ...] = ()
    """(8, 4, 2), for comparisons; empty when unknown."""
    hostname: str | None = None
    account: str | None = None
    """Ours, as user@host."""
    clock_offset: float | None = None
    """How far the server's clock is ahead of ours."""
    read_only: bool = False
    """Whether read_only is on."""
    uptime: float | None = None
    """Seconds since mysqld started."""
    queries_per_second: float | None = None
    """Growth of Questions a second."""
    threads_running: float | None = None
    """Number of threads that are not sleeping (Threads_running)."""
    connections: float | None = None
    """Number of open connections (Threads_connected)."""
    max_connections: float | None = None
    """Number of connections allowed."""

    @property
    def dialect(self) -> Dialect:
        """How this kind of server differs from others."""
        return dialect_of(self.flavor, self.release)


def _ambiguous_address(tick: Tick) -> Unavailable | None:
    remedy = "connect to each server's own host and port"
    if tick.proxied:
        return Unavailable("a proxy answers here, so values may mix servers and actions are off", remedy)
    if others := ", ".join(map(str, tick.other_servers)):
        return Unavailable(
            f"the address leads to several servers: {tick.identity} is read, not {others}", remedy
        )
    return None


@topic("server", sources=SOURCES, label="status")
def read_server(snapshot: BaseSnapshot) -> Server:
    frame = snapshot.frame
    banner = frame.variable("version") or ""
    version = re.match(r"\d+(\.\d+)*", banner)
    mariadb = is_mariadb(frame) or "mariadb" in banner.lower()
    identity = next(iter(frame.records("identity")), {})
    server_time = number(identity.get("server_time"))
    queries = frame.rate("Questions")
    unavailable = {
        "queries_per_second": NEEDS_TWO_READINGS if queries is None else None,
        "address": _ambiguous_address(frame.tick),
        "instrumentation": any_switched_off(frame),
    }
    return Server(
        missing=None if "status" in frame.latest else source_unavailable(frame, "status"),
        unavailable={name: why for name, why in unavailable.items() if why},
        age=frame.age("status") or 0.0,
        flavor="mariadb" if mariadb else "mysql" if banner else None,
        version=version[0] if version else None,
        release=tuple(map(int, version[0].split("."))) if version else (),
        hostname=frame.variable("hostname"),
        account=identity.get("account"),
        clock_offset=None if server_time is None else server_time - frame.latest["identity"].wall,
        read_only=frame.enabled("read_only"),
        uptime=frame.status("Uptime"),
        queries_per_second=queries,
        threads_running=frame.status("Threads_running"),
        connections=frame.status("Threads_connected"),
        max_connections=frame.setting("max_connections"),
    )
