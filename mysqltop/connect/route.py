"""The way to one server: its SSH tunnel, its password command, and the proof that it is still that server."""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from msgspec import structs

from mysqltop.connect.connection import CONNECT_TIMEOUT, Connection, connect
from mysqltop.connect.password_command import run_password_command
from mysqltop.connect.streams import NoGreetingError
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.readings import ServerIdentity

if TYPE_CHECKING:
    from mysqltop.connect.ssh import Link

ACCESS_DENIED = 1045
PASSWORD_LIFE = 300.0
"""Cloud tokens last 15 minutes or more."""
REFUSED_PASSWORD_LIFE = 5.0
"""After a refusal or a failure the command runs again, but not at every attempt."""
TRIES_PER_SERVER, MAX_TRIES = 6, 40
"""Looking for our server ends when one other has answered that often, or after that many logins in all."""
ANOTHER_SERVER = "another server now answers at this address"


class OtherServerError(ServerError):
    """New connections keep reaching another server than the one that we have been talking to."""

    def __init__(self, identity: ServerIdentity) -> None:
        super().__init__(ANOTHER_SERVER)
        self.identity = identity


class Shell(Protocol):
    async def run(self, script: str) -> str:
        """Run a POSIX sh script on the SSH host, and return what it prints. Raises ServerError."""


class Route:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.identity: ServerIdentity | None = None
        """The server that the first connection reached, and that every later one must."""
        self.other_servers: tuple[ServerIdentity, ...] = ()
        """Those that the address led to while ours could still be reached."""
        self.proxied = False
        """Whether a proxy chooses the server for each statement, so that nothing can be proved."""
        self._link: Link | None = None
        self._password: asyncio.Task[str] | None = None
        self._password_time = 0.0
        self._password_life = PASSWORD_LIFE

    @property
    def shell(self) -> Shell | None:
        """The shell on the SSH host, or None without SSH."""
        return self._ssh().shell if self.target.ssh else None

    async def connect(self, timeout: float = CONNECT_TIMEOUT) -> Connection:
        """Connect to the same server as before, trying again where the address leads to several.

        SSH, the password command and each login get `timeout` seconds. The first two go on when time
        is up, so that the next attempt finds them done.
        """
        reached: Counter[ServerIdentity] = Counter()
        while True:
            connection = await self._connect_to_any(timeout)
            identity = connection.identity
            self.identity = self.identity or identity
            self.proxied |= connection.proxied
            if identity == self.identity or self.proxied:
                self.note_other_servers(*reached, identity)
                return connection
            await connection.aclose()
            reached[identity] += 1
            if reached[identity] >= TRIES_PER_SERVER or reached.total() >= MAX_TRIES:
                raise OtherServerError(identity)

    def note_other_servers(self, *identities: ServerIdentity) -> None:
        """Remember that the address also leads to these."""
        known = dict.fromkeys((*self.other_servers, *identities))
        self.other_servers = tuple(each for each in known if each != self.identity)[:MAX_TRIES]

    def check_variables(self, answered: ServerIdentity) -> None:
        """Compare who gave the global variables with who answered the login."""
        ours = self.identity
        if ours is None or not (answered.hostname and answered.port):
            return
        if (answered.hostname, answered.port) != (ours.hostname, ours.port):
            self.proxied = True
            self.note_other_servers(answered)
        elif not self.proxied and ours.id.isdigit() and answered.id.isdigit():
            self.identity = structs.replace(ours, id=answered.id)  # SET GLOBAL server_id.

    def follow(self, identity: ServerIdentity) -> None:
        """Take this server for ours from now on."""
        self.identity, self.other_servers, self.proxied = identity, (), False

    async def _connect_to_any(self, timeout: float) -> Connection:
        tunnel = await self._tunnel(timeout) if self.target.ssh else None
        try:
            return await connect(await self._with_password(timeout), timeout, tunnel)
        except ServerError as error:
            if error.code == ACCESS_DENIED:
                self._password_life = REFUSED_PASSWORD_LIFE
            if self._link and (master := self._link.master):
                if not master.ready:
                    raise self._link.error(master.failure()) from None
                if isinstance(error, NoGreetingError):
                    reason = master.refusal() or "the tunnel was closed"
                    raise self._link.error(f"cannot connect to {self.target.address}: {reason}") from None
            raise

    async def close(self) -> None:
        """End the tunnel. Connections are closed by whoever opened them."""
        link, password, self._link, self._password = self._link, self._password, None, None
        if password:
            password.cancel()
            await asyncio.wait([password])
        if link:
            await link.release(self)

    def _ssh(self) -> "Link":
        if self._link is None:
            from mysqltop.connect.ssh import Link

            self._link = Link.to(self.target).hold(self)
        return self._link

    async def _tunnel(self, timeout: float) -> str:
        link = self._ssh()
        try:
            async with asyncio.timeout(timeout):
                return await link.tunnel(self.target)
        except TimeoutError:
            raise link.error(f"no connection in {timeout:g} s") from None

    async def _with_password(self, timeout: float) -> Target:
        if not self.target.password_command:
            return self.target
        task = self._password
        if task is None or (task.done() and time.monotonic() - self._password_time > self._password_life):
            task = self._password = asyncio.create_task(run_password_command(self.target))
            task.add_done_callback(self._password_came)
        await asyncio.wait([task], timeout=timeout)
        if not task.done() or task.cancelled():
            raise ServerError(f"the password command has not finished in {timeout:g} s")
        if failure := task.exception():
            raise ServerError(str(failure))
        return replace(self.target, password=task.result())

    def _password_came(self, task: "asyncio.Task[str]") -> None:
        failed = task.cancelled() or task.exception() is not None
        self._password_time = time.monotonic()
        self._password_life = REFUSED_PASSWORD_LIFE if failed else PASSWORD_LIFE
