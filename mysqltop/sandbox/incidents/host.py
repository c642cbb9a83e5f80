"""Trouble in the operating system."""

import os
from pathlib import Path

from mysqltop.sandbox import Expected, Stage, incident
from mysqltop.sandbox.incident import unstageable

_WHOLE_MACHINE = "Staging it would change the whole machine, so it is tested from files laid out like /proc."

swapping = unstageable("swapping", _WHOLE_MACHINE)
disk_saturated = unstageable("disk-saturated", _WHOLE_MACHINE)
memory_limit = unstageable("memory-limit", _WHOLE_MACHINE)


@incident("disk-full", needs="nothing")
def disk_full(stage: Stage) -> Expected:
    """Binary logs that never expire have nearly filled their filesystem."""
    server = stage.start({"max_binlog_size": "8M", "binlog_format": "ROW"}, small_disk=64)
    logs = Path(f"/proc/{server.pid}/root{server.directory}/logs")
    # A BLACKHOLE table writes nothing but the binary log; MariaDB has that engine only as a plugin.
    engine = "MyISAM" if stage.version == "mariadb" else "BLACKHOLE"
    server.sql(f"CREATE TABLE uploads (body LONGBLOB) ENGINE = {engine}")
    uploader = server.session()
    while (room := os.statvfs(logs)).f_bavail > room.f_blocks * 0.04:
        uploader.run("INSERT INTO uploads VALUES (REPEAT('x', 500000))")
    server.load("INSERT INTO uploads VALUES (REPEAT('x', 500))", pause=0.2, seconds=300)

    def purge() -> None:
        server.sql("PURGE BINARY LOGS TO %s", [server.sql("SHOW BINARY LOGS")[-1][0]])

    stage.watch()
    return Expected(words=["binary logs", "full in", "expire"], mend=purge)
