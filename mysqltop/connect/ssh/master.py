"""One ssh process that holds a connection open, and that cannot outlive mysqltop."""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from mysqltop.errors import ServerError
from mysqltop.text import one_line

CONNECT_TIMEOUT = 10
MAX_LOG_BYTES = 1 << 20

_OPTIONS = (
    "ControlMaster=yes",
    "ControlPersist=no",
    "ClearAllForwardings=yes",  # Those in the user's config belong to their own sessions.
    "StreamLocalBindUnlink=yes",
    f"ConnectTimeout={CONNECT_TIMEOUT}",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "LogLevel=INFO",  # The level at which ssh says why a tunnel's far end refused.
)

# Runs ssh until it ends or the guard's input does. That input is a pipe which only we hold, so the kernel
# closes it however we end, SIGKILL included. A jump host's ssh is a child of the first, and is ended before
# it. The watcher gets SIGKILL because, just after its fork, it still has the trap that would swallow SIGTERM.
_GUARD = """
directory=$1; shift
end() {
    for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do end "$child"; done
    kill "$1"; kill -CONT "$1"
} 2>/dev/null
trap : INT HUP TERM
exec 3<&0
"$@" </dev/null 3<&- & ssh=$!
(trap '' INT HUP; read -r _ <&3; end "$ssh") & watcher=$!
wait "$ssh" 2>/dev/null
kill -0 "$ssh" 2>/dev/null && end "$ssh"
kill -KILL "$watcher" 2>/dev/null
wait 2>/dev/null
rm -rf "$directory"
"""
_NOISE = re.compile(
    r"Warning: Permanently added|Connection closed by UNKNOWN|kex_exchange|stdio forwarding|channel"
)
_NEEDS_ANSWER = re.compile(r"Permission denied|Host key verification failed|Too many authentication")


def _private_directory() -> Path:
    # A socket's path holds about 100 bytes, and ssh adds 17 to the control socket's while it binds.
    usual = tempfile.gettempdir()
    fits = len(os.fsencode(usual)) < 50 and re.fullmatch(r"[\w/.-]+", usual)
    return Path(tempfile.mkdtemp(prefix="mysqltop-ssh-", dir=usual if fits else "/tmp"))


class Login(NamedTuple):
    """Where ssh is to log in."""

    destination: str
    config: str | None
    options: tuple[str, ...] = ()
    is_jump_host: bool = False

    @property
    def arguments(self) -> list[str]:
        config = ("-F", self.config) if self.config else ()
        return [*(f"-o{option}" for option in self.options), *config, "--", self.destination]


class Master:
    """A running ssh that other commands share.

    It belongs to no event loop, so it can be started, and can prompt, before the screen is.
    """

    def __init__(self, login: Login, interactive: bool = False, jump: "Master | None" = None) -> None:
        program = shutil.which("ssh")
        if program is None:
            raise ServerError("ssh is not installed; --ssh needs the OpenSSH client")
        self._program, self._jump = program, jump
        self.directory = _private_directory()
        self._control = self.directory / "control"
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)  # The mode "a" does not set it on such a file.
        self._stderr, self._bytes_read = "", 0
        options: tuple[str, ...] = _OPTIONS if interactive else (*_OPTIONS, "BatchMode=yes")
        if jump:
            # ssh takes options after the destination too.
            proxy = shlex.join(jump.client()).replace("%", "%%") + " -W '[%h]:%p'"
            options += (f"ProxyCommand={proxy}", "ProxyUseFdpass=no")
        command = [program, "-N", "-T", "-S", str(self._control), *(f"-o{option}" for option in options)]
        command += login.arguments
        # BatchMode does not reach a jump host's ssh; having no terminal and no askpass does.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "mysqltop-ssh", str(self.directory), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            env=None if interactive else os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=not interactive,
        )

    @property
    def ended(self) -> bool:
        return self._guard.poll() is not None

    @property
    def ready(self) -> bool:
        """Whether ssh has logged in, which is when it makes its control socket."""
        return not self.ended and self._control.exists()

    def client(self, *options: str, command: tuple[str, ...] = ()) -> list[str]:
        """The command line of an ssh that works through this connection, and never makes its own."""
        through = ["-F", os.devnull, "-S", str(self._control), "-oProxyCommand=false"]
        return [self._program, *through, *options, "mysqltop", *command]

    def read_stderr(self) -> str:
        """What ssh has said since the last call."""
        if self._log.closed:
            return ""
        unread = os.fstat(self._log.fileno()).st_size - self._bytes_read
        text = os.pread(self._log.fileno(), unread, self._bytes_read).decode(errors="replace")
        self._bytes_read += unread
        if self._bytes_read > MAX_LOG_BYTES:  # Seldom, since a line written just now is lost.
            self._bytes_read = self._log.truncate(0)
        self._stderr = (self._stderr + text)[-4000:]
        return text

    def failure(self) -> str:
        """Why it ended."""
        self.read_stderr()
        lines = [line for line in self._stderr.splitlines() if line.strip()]
        if "HOST IDENTIFICATION HAS CHANGED" in self._stderr:
            return "the host key has changed; run ssh by itself to see what to do"
        if self._jump and "Session open refused" in self._stderr:
            return f"the jump host cannot connect to it: {self._jump.refusal() or 'the tunnel was closed'}"
        telling = [line for line in lines if not _NOISE.match(line)] or [self.refusal() or ""]
        return one_line(telling[-1].removeprefix("ssh: "), 300) or "the connection ended"

    def refusal(self) -> str | None:
        """Why the far end last refused to open a tunnel."""
        self.read_stderr()
        reasons = re.findall(r"open failed: (?:connect failed: )?(.*)", self._stderr)
        return one_line(reasons[-1], 200) if reasons else None

    def needs_an_answer(self) -> bool:
        """Whether it failed for want of a password, a passphrase or a yes to a new host key."""
        self.read_stderr()
        return self.ended and _NEEDS_ANSWER.search(self._stderr) is not None

    def stop(self) -> None:
        """Tell ssh to end, without waiting: `ended` says when it has."""
        self.read_stderr()
        self._log.close()
        if self._guard.stdin:
            with contextlib.suppress(OSError):
                self._guard.stdin.close()
