"""One throwaway mysqld."""

import contextlib
import copy
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pymysql

from mysqltop.sandbox.install import Program, find_tool
from mysqltop.sandbox.janitor import Janitor
from mysqltop.sandbox.load import Load, Work
from mysqltop.sandbox.session import Rows, Session
from mysqltop.sandbox.slowdisk import SlowDisk
from mysqltop.sandbox.waiting import SandboxError, wait_for

Options = Mapping[str, str | int | float | Path | None]
"""mysqld's options without their dashes. None gives a bare one; a "loose_" one may be unknown."""


def last_error(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines() or ["it left no message"]
    return next((line for line in lines if "[ERROR]" in line), lines[-1])


class Server:
    """A throwaway mysqld, with its sessions and background load.

    Its accounts share `password`: root and backup may do anything, repl may replicate, and
    app, batch and report may do anything but administer.
    """

    host = "127.0.0.1"

    def __init__(
        self,
        program: Program,
        janitor: Janitor,
        directory: Path,
        port: int,
        options: Options,
        password: str,
        slow_disk: bool = False,
    ) -> None:
        self.program, self.version = program, program.version
        self.directory, self.port, self.password = directory, port, password
        self.name = f"{self.host}:{port}"
        self.datadir = directory / "data"
        self.tmpdir = directory / "tmp"
        self.socket = directory / "mysql.sock"
        self.error_log = directory / "error.log"
        self.options = dict(options)
        self.frozen = False
        self._janitor = janitor
        self._disk = SlowDisk(directory / "slowdisk") if slow_disk else None
        self._process: subprocess.Popen[bytes] | None = None
        self._wrapper: list[str] = []
        self._admin: Session | None = None
        self._admin_lock = threading.Lock()
        self._sessions: list[Session] = []
        self.loads: list[Load] = []
        self.tmpdir.mkdir(parents=True)

    def __repr__(self) -> str:
        return f"<Server {self.version} at {self.name}>"

    @property
    def url(self) -> str:
        return self.url_for("root")

    def url_for(self, user: str) -> str:
        return f"mysql://{user}:{self.password}@{self.name}"

    def on_port(self, port: int) -> "Server":
        """The same server as it is reached through another port, such as a relay's."""
        other = copy.copy(self)
        other.port, other.name = port, f"{self.host}:{port}"
        return other

    def client_file(self, user: str = "root") -> Path:
        """Write a client's --defaults-file, which keeps the password off the command line."""
        path = self.directory / f"{user}.cnf"
        path.touch(0o600)
        path.write_text(
            f"[client]\nuser={user}\npassword={self.password}\nhost={self.host}\nport={self.port}\n"
        )
        return path

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def disk(self) -> SlowDisk:
        if self._disk is None:
            raise SandboxError("this server was started without slow_disk=True")
        return self._disk

    # Statements

    @property
    def admin(self) -> Session:
        """The root session behind `sql`. It stays connected, and comes back if it was killed."""
        with self._admin_lock:
            if self._admin is None or not self._admin.open:
                self._admin = self._connect_admin(timeout=240)
                with contextlib.suppress(pymysql.Error):
                    self._admin.run("USE shop")
            return self._admin

    def _connect_admin(self, timeout: float) -> Session:
        login = {"unix_socket": str(self.socket), "user": "root", "password": self.password}
        return Session(lambda _: None, read_timeout=timeout, **login)

    def sql(self, statement: str, arguments: Sequence[Any] | None = None) -> Rows:
        return self.admin.run(statement, arguments)

    def value(self, statement: str, arguments: Sequence[Any] | None = None) -> Any:
        return self.admin.value(statement, arguments)

    def records(self, statement: str, arguments: Sequence[Any] | None = None) -> list[dict[str, Any]]:
        return self.admin.records(statement, arguments)

    def status(self, name: str) -> int:
        return int(self.sql("SHOW GLOBAL STATUS LIKE %s", [name])[0][1])

    def state_of(self, session: Session) -> str:
        """The session's State in the process list; empty when it is idle or gone."""
        return next((r["state"] or "" for r in self.records("SHOW PROCESSLIST") if r["id"] == session.id), "")

    def create_user(self, name: str, *grants: str) -> str:
        """Make an account with grants such as "PROCESS ON *.*", and return its URL."""
        self.sql("CREATE USER %s@'%%' IDENTIFIED BY %s", [name, self.password])
        for grant in grants:
            self.sql(f"GRANT {grant.replace('%', '%%')} TO %s@'%%'", [name])
        return self.url_for(name)

    def session(self, user: str = "app", db: str | None = "shop", **login: Any) -> Session:
        """Open a connection. Further arguments go to pymysql.connect."""
        session = self._connect(user, db, **login)
        self._sessions.append(session)
        return session

    def _connect(self, user: str, db: str | None, **login: Any) -> Session:
        login = {"host": self.host, "port": self.port, "password": self.password} | login
        return Session(self._kill_session, user=user, database=db, **login)

    def _kill_session(self, id: int) -> None:
        if self.running and not self.frozen:
            with contextlib.suppress(pymysql.Error), self._connect_admin(timeout=2) as killer:
                killer.run(f"KILL {id}")

    def load(
        self,
        work: Work,
        sessions: int = 1,
        pause: float = 0.05,
        *,
        user: str = "app",
        db: str | None = "shop",
        seconds: float = 2 * 3600,
        reconnect: bool = False,
        program: str | None = None,
    ) -> Load:
        """Repeat `work` in the background. With `reconnect`, each round has a new connection.

        `program` is the name that the clients give in their connection attributes.
        """
        connect = partial(self._connect, user, db, program_name=program)
        load = Load(connect, work, sessions, pause, seconds, reconnect)
        self.loads.append(load)
        return load

    def close_sessions(self) -> None:
        while self.loads:
            self.loads.pop().stop()
        while self._sessions:
            self._sessions.pop().close()

    # The process

    def mount_small_disk(self, megabytes: int) -> None:
        """Put the binary logs on a small tmpfs from the next launch, in a mount namespace (no root)."""
        point = self.directory / "logs"
        point.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && exec "$@"'
        unshare = find_tool("unshare", "util-linux")
        self._wrapper = [str(unshare), "--map-root-user", "--mount", "sh", "-c", script, str(point)]
        self.options |= {"user": "root", "log_bin": point / "binlog"}

    def _command(self) -> list[str]:
        options: dict[str, object] = {
            "basedir": self.program.basedir,
            "datadir": self.datadir,
            "tmpdir": self.tmpdir,
            "socket": self.socket,
            "pid_file": self.directory / "mysqld.pid",
            "log_error": self.error_log,
            "bind_address": self.host,
            "port": self.port,
            "report_host": self.host,
            "server_id": self.port,
        }
        if self.version not in ("5.7", "mariadb"):
            options["loose_mysqlx"] = "OFF"
        basedir = self.program.basedir
        if self.version == "5.7" and (basedir / "conda-meta").exists():
            # This build finds neither its error messages nor its plugins by itself.
            options |= {"lc_messages_dir": basedir / "share/mysql", "plugin_dir": basedir / "lib/plugin"}
        if self._disk:
            options["innodb_use_native_aio"] = 0
        if os.geteuid() == 0:
            options["user"] = "root"
        options |= {name.replace("-", "_"): value for name, value in self.options.items()}
        flags = [
            f"--{name.replace('_', '-')}" + ("" if v is None else f"={v}") for name, v in options.items()
        ]
        return [*self._wrapper, str(self.program.mysqld), "--no-defaults", *flags]

    def launch(self, wait: bool = True) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MYSQL_")}
        with self.error_log.open("ab") as log:
            self._process = self._janitor.spawn(
                self._command(),
                env=environment | (self._disk.environment if self._disk else {}),
                cwd=self.directory,
                stdout=log,
                stderr=log,
            )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        def answers() -> bool:
            if not self.running:
                raise SandboxError(f"{self.program.mysqld} did not start: {last_error(self.error_log)}")
            try:
                return self.socket.exists() and self.admin.open
            except pymysql.Error:
                return False

        wait_for(answers, 240, f"{self.program.mysqld} to start")

    def freeze(self) -> None:
        """Send SIGSTOP: connections stay open, and nothing answers."""
        self.frozen = True
        os.kill(self.pid, signal.SIGSTOP)
        wait_for(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED, every=0.005)

    def thaw(self) -> None:
        os.kill(self.pid, signal.SIGCONT)
        self.frozen = False

    def kill(self) -> None:
        """Send SIGKILL. The data stays, for `restart`."""
        if self._process:
            self._process.kill()
            self._process.wait()
        self.frozen = False
        self.close_sessions()
        if self._admin:
            self._admin.close()
        if self._disk:
            self._disk.release()
        for stale in (self.socket, self.socket.with_suffix(".sock.lock")):
            stale.unlink(missing_ok=True)

    def shut_down(self) -> None:
        """Shut down cleanly. The data stays, for `restart`."""
        if self._process and self.running:
            self.thaw()
            if self._disk:
                self._disk.release()
            self.close_sessions()
            self._process.terminate()
            self._process.wait(240)
        self.kill()

    def restart(self, options: Options | None = None) -> None:
        """Shut down if it runs, and start on the same data and port, with these options added."""
        self.shut_down()
        self.options.update(options or {})
        self.launch()

    def stop(self) -> None:
        """End it at once and for good, and remove its data."""
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)
