"""The connection to one SSH destination, shared by all the servers behind it and remade when it ends."""

import asyncio
import atexit
import contextlib
import sys
import time
from collections.abc import Sequence
from subprocess import DEVNULL, PIPE
from typing import ClassVar

from mysqltop.connect.address import format_address
from mysqltop.connect.ssh.jump_hosts import shared_jump_hosts
from mysqltop.connect.ssh.master import Login, Master
from mysqltop.connect.ssh.shell import RemoteShell
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.text import one_line, printable

CANNOT_CONNECT = 2003
RETRY_AFTER = 1.0
RETRY_REFUSED_LOGIN_AFTER = 30.0
"""Longer, because a host may ban an address that keeps failing to log in."""

_POLL = 0.02
_WAIT_FOR_PROMPTS = 3.0
_WAIT_FOR_END = 2.0


class Link:
    _shared: ClassVar[dict[Login, "Link"]] = {}

    def __init__(self, login: Login) -> None:
        self.login, self.destination = login, login.destination
        self.jump: Link | None = None
        """The connection to its jump host, if other destinations share that."""
        self.shell = RemoteShell(self.destination, self._ready_master)
        self.master: Master | None = None
        self._started = 0.0
        self._tunnels: dict[str, str] = {}
        self._forwarding = asyncio.Lock()
        self._users: set[object] = set()
        self._kept = False

    @classmethod
    def to(cls, target: Target) -> "Link":
        assert target.ssh
        return cls.of(Login(target.ssh, target.ssh_config))

    @classmethod
    def of(cls, login: Login) -> "Link":
        if login not in cls._shared:
            cls._shared[login] = cls(login)
        return cls._shared[login]

    @property
    def ready(self) -> bool:
        return self.master is not None and self.master.ready

    def hold(self, user: object) -> "Link":
        self._users.add(user)
        return self

    async def release(self, user: object) -> None:
        """Let go of the connection, and end it if nobody else holds it."""
        self._users.discard(user)
        if self._users:
            return
        if self._kept:
            # The next user may be in another event loop.
            shell, self.shell = self.shell, RemoteShell(self.destination, self._ready_master)
            self._forwarding = asyncio.Lock()
            await shell.close()
            return
        self._shared.pop(self.login, None)
        master, self.master = self.master, None
        if master:
            master.stop()
        await self.shell.close()
        deadline = time.monotonic() + _WAIT_FOR_END
        while master and not master.ended and time.monotonic() < deadline:
            await asyncio.sleep(_POLL)
        if self.jump:
            await self.jump.release(self)

    def start(self, interactive: bool = False) -> Master:
        # A login that may have needed the user cannot be made again, so it lasts until we exit.
        self._kept |= interactive
        if self.master:
            self.master.stop()
        try:
            self.master = Master(self.login, interactive, self.jump.master if self.jump else None)
        except OSError as error:
            raise self.error(f"cannot be started: {error.strerror}") from None
        self._started, self._tunnels = time.monotonic(), {}
        return self.master

    def error(self, reason: str) -> ServerError:
        return ServerError(one_line(f"ssh {self.destination}: {reason}"), CANNOT_CONNECT)

    async def _ready_master(self) -> Master:
        """Wait until ssh has logged in.

        Cancelling this leaves ssh connecting, so a slow login is there for the next attempt.
        """
        if self.jump:
            await self.jump._ready_master()
        if not self._users:
            raise self.error("the connection is closed")
        master = self.master or self.start()
        if master.ended:
            pause = RETRY_REFUSED_LOGIN_AFTER if master.needs_an_answer() else RETRY_AFTER
            if time.monotonic() - self._started >= pause:
                master = self.start()
        while not master.ready:
            if master.ended:
                raise self.error(master.failure())
            await asyncio.sleep(_POLL)
        return master

    async def tunnel(self, target: Target) -> str:
        """A local socket, in a directory that only we may enter, that leads to the target."""
        master = await self._ready_master()
        far_end = f"[{target.socket}]" if target.socket else format_address(target.host, target.port)
        async with self._forwarding:
            tunnels = self._tunnels
            if master is not self.master:
                raise self.error(master.failure())
            if far_end not in tunnels:
                # The name is taken before ssh is asked, so a cancelled attempt cannot lend it to another.
                path = str(master.directory / f"{time.monotonic_ns():x}")
                await self._forward(master, f"{path}:{far_end}")
                tunnels[far_end] = path
            return tunnels[far_end]

    async def _forward(self, master: Master, forwarding: str) -> None:
        try:
            process = await asyncio.create_subprocess_exec(
                *master.client("-O", "forward", "-L", forwarding), stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE
            )
        except OSError as error:
            raise self.error(f"cannot be started: {error.strerror}") from None
        _, complaint = await process.communicate()
        if process.returncode:
            raise self.error(complaint.decode(errors="replace").strip() or "cannot make a tunnel")


@atexit.register
def _end_links() -> None:
    """End every ssh at exit, so that none is left when the shell's prompt is back."""
    masters = [link.master for link in Link._shared.values() if link.master]
    for master in masters:
        master.stop()
    deadline = time.monotonic() + _WAIT_FOR_END
    while not all(master.ended for master in masters) and time.monotonic() < deadline:
        time.sleep(_POLL)


def open_links(targets: Sequence[Target], may_ask: bool = True) -> None:
    """Have destinations share their jump hosts, and log in now if ssh `may_ask` on the terminal.

    A login to a jump host for each would double the key exchanges, ask for a second factor again and
    again, and exceed its sshd's MaxStartups. A failure is left for each server's row to show.
    """
    links = list(dict.fromkeys(Link.to(target) for target in targets if target.ssh))
    for login, jump_host in shared_jump_hosts([link.login for link in links]).items():
        link = Link.of(login)
        link.jump = Link.of(jump_host).hold(link)
    if not may_ask:
        return
    with contextlib.suppress(ServerError):
        if len(links) > 1 or not all(target.ssh for target in targets):
            _ask(_try_in_silence(list(dict.fromkeys(link.jump for link in links if link.jump))))
            links = _try_in_silence([link for link in links if not link.jump or link.jump.ready])
        _ask(links)


def _try_in_silence(links: Sequence[Link]) -> list[Link]:
    """Try all at once, so that a dead host holds up the others only briefly. Gives those that must ask."""
    masters = [link.start() for link in links]
    deadline = time.monotonic() + _WAIT_FOR_PROMPTS
    while time.monotonic() < deadline and not all(master.ready or master.ended for master in masters):
        time.sleep(_POLL)
    return [link for link, master in zip(links, masters, strict=True) if master.needs_an_answer()]


def _ask(links: Sequence[Link]) -> None:
    for link in links:
        master = link.start(interactive=True)
        while not (master.ready or master.ended):
            sys.stderr.write(printable(master.read_stderr()))  # Such as the instructions for a second factor.
            time.sleep(_POLL)
