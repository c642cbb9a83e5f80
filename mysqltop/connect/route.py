"""The way to one server: its SSH tunnel and its password command, if it has them."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from mysqltop.connect.connection import CONNECT_TIMEOUT, SERVER_LOST, Connection, connect
from mysqltop.connect.password_command import run_password_command
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError

if TYPE_CHECKING:
    from mysqltop.connect.ssh import Link

ACCESS_DENIED = 1045
PASSWORD_LIFE = 300.0
"""Cloud tokens last 15 minutes or more."""
REFUSED_PASSWORD_LIFE = 5.0
"""After a refusal or a failure the command runs again, but not at every attempt."""


class Shell(Protocol):
    async def run(self, script: str) -> str:
        """What a POSIX sh script prints on the SSH host. Raises ServerError."""


class Route:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._link: Link | None = None
        self._password: asyncio.Task[str] | None = None
        self._password_time = 0.0
        self._password_life = PASSWORD_LIFE

    @property
    def shell(self) -> Shell | None:
        """None unless the target is reached through SSH."""
        return self._ssh().shell if self.target.ssh else None

    async def connect(self, timeout: float = CONNECT_TIMEOUT) -> Connection:
        """SSH, the password command and the login each get `timeout` seconds.

        The first two go on when time is up, so that the next attempt finds them done.
        """
        tunnel = await self._tunnel(timeout) if self.target.ssh else None
        try:
            return await connect(await self._with_password(timeout), timeout, tunnel)
        except ServerError as error:
            if error.code == ACCESS_DENIED:
                self._password_life = REFUSED_PASSWORD_LIFE
            if self._link and (master := self._link.master):
                if not master.ready:
                    raise self._link.error(master.failure()) from None
                if error.code == SERVER_LOST and "closed before any greeting" in str(error):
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
