"""The owner of throwaway servers."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mysqltop.sandbox.cache import password
from mysqltop.sandbox.install import find_program
from mysqltop.sandbox.janitor import Janitor
from mysqltop.sandbox.ports import reserve_port
from mysqltop.sandbox.relay import Relay
from mysqltop.sandbox.replication import replicate, replication_options
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.template import template


class Sandbox:
    """Starts servers and programs, and ends them when it is closed or this process ends in any way."""

    def __init__(self) -> None:
        self.servers: list[Server] = []
        self._janitor = Janitor()
        self._ports: list[socket.socket] = []
        self._relays: list[Relay] = []
        self._closed = False
        self.directory = self._janitor.directory

    def port(self) -> int:
        """Reserve a free loopback port for this sandbox."""
        claim = reserve_port()
        self._ports.append(claim)
        return int(claim.getsockname()[1])

    def relay(self, server: Server) -> Relay:
        """Open a link to the server on a port of its own."""
        self._relays.append(Relay(server.port, self.port()))
        return self._relays[-1]

    def spawn(self, command: Sequence[str | Path], **popen: Any) -> "subprocess.Popen[Any]":
        """Start any program that must not outlive the sandbox. Its output is dropped, unless redirected."""
        return self._janitor.spawn(command, **popen)

    def start(
        self,
        version: str | Path,
        options: Options | None = None,
        slow_disk: bool = False,
        *,
        replication: bool = False,
        port: int | None = None,
        small_disk: int = 0,
        wait: bool = True,
    ) -> Server:
        """Start one of VERSIONS, or the mysqld at a path. `replication` adds a binary log and GTIDs.

        `small_disk` puts the binary logs on a filesystem of so many megabytes, which only this server sees.
        """
        program = find_program(version)
        options = {**(replication_options(program.version) if replication else {}), **(options or {})}
        data = template(program, self._janitor)
        directory = Path(tempfile.mkdtemp(prefix="server-", dir=self.directory))
        server = Server(
            program, self._janitor, directory, port or self.port(), options, password(), slow_disk
        )
        self.servers.append(server)
        shutil.copytree(data, server.datadir)
        (server.datadir / "ib_buffer_pool").touch()  # Its absence is logged as an error.
        if small_disk:
            server.mount_small_disk(small_disk)
        if os.geteuid() == 0 and any(name.startswith("wsrep") for name in options):
            self._run_as_nobody(server)
        server.launch(wait)
        return server

    def start_pair(
        self,
        version: str | Path,
        options: Options | None = None,
        replica_options: Options | None = None,
        slow_disk: bool = False,
    ) -> tuple[Server, Server]:
        """Start a source and its replica. Both get `options`."""
        own = {**(options or {}), **(replica_options or {})}
        source = self.start(version, options, slow_disk, replication=True, wait=False)
        replica = self.start(version, own, slow_disk, replication=True)
        source.wait_until_ready()
        replicate(replica, source)
        return source, replica

    def _run_as_nobody(self, server: Server) -> None:
        """Hand the server to the user nobody.

        Galera's rsync daemon, when started by root, runs as nobody and could not write the data.
        """
        account = pwd.getpwnam("nobody")
        server.options["user"] = account.pw_name
        server.error_log.touch()
        self.directory.chmod(0o711)
        for path in (server.directory, *server.directory.rglob("*")):
            os.chown(path, account.pw_uid, account.pw_gid)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._janitor.clean_up()
        for relay in self._relays:
            relay.close()
        for server in self.servers:
            server.kill()
        for claim in self._ports:
            claim.close()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
