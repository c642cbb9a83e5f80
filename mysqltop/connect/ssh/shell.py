"""One long-lived `sh` on the SSH host, so that a script each tick costs no new session."""

import asyncio
import contextlib
import secrets
import shlex
from collections.abc import Awaitable, Callable
from subprocess import DEVNULL, PIPE

from mysqltop.connect.ssh.master import Master
from mysqltop.errors import ServerError

TIMEOUT = 10.0
OUTPUT_LIMIT = 8 << 20
_PAUSE_AFTER_REFUSAL = 30.0


class RemoteShell:
    def __init__(self, destination: str, master: Callable[[], Awaitable[Master]]) -> None:
        self._destination, self._master = destination, master
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._refused_until = 0.0

    async def run(self, script: str) -> str:
        """What the script prints, whatever its exit status. It runs in a subshell, with no input."""
        async with self._turn:
            try:
                async with asyncio.timeout(TIMEOUT):
                    return await self._exchange(await self._running(), script)
            except BaseException as error:
                await self.close()  # What is left of this answer must not be taken for the next.
                if isinstance(error, TimeoutError):
                    raise self._error(f"no answer from its shell in {TIMEOUT:g} s") from None
                if isinstance(error, asyncio.LimitOverrunError):
                    raise self._error("a script printed more than the limit of 8M") from None
                if isinstance(error, OSError | asyncio.IncompleteReadError):
                    raise self._error("its shell ended") from None
                raise

    def _error(self, reason: str) -> ServerError:
        return ServerError(f"ssh {self._destination}: {reason}")

    async def _running(self) -> asyncio.subprocess.Process:
        if self._process and self._process.returncode is None:
            return self._process
        await self.close()
        now = asyncio.get_running_loop().time()
        if now >= self._refused_until:
            master = await self._master()
            self._process = await asyncio.create_subprocess_exec(
                *master.client("-T", command=("exec", "sh")),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=OUTPUT_LIMIT,
                start_new_session=True,
            )
            try:
                await self._exchange(self._process, ":")
            except (OSError, asyncio.IncompleteReadError):
                if not master.ready:
                    raise
                self._refused_until = now + _PAUSE_AFTER_REFUSAL
            else:
                return self._process
        raise self._error("this account may not run commands there")

    @staticmethod
    async def _exchange(process: asyncio.subprocess.Process, script: str) -> str:
        assert process.stdin and process.stdout
        # The marks keep out what a login script prints. The halves of a mark are joined only in the
        # output, so that a forced command which echoes its input is not taken for a shell.
        half = secrets.token_hex(8)
        say = f"printf %s%s {half} {half}"
        process.stdin.write(f"{say}; (eval {shlex.quote(script)}) </dev/null 2>/dev/null; {say}\n".encode())
        mark = (half * 2).encode()
        await process.stdout.readuntil(mark)
        return (await process.stdout.readuntil(mark)).removesuffix(mark).decode(errors="replace")

    async def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            # The master holds the same pipes, so waiting for their end could take as long as the script.
            process._transport.close()  # type: ignore[attr-defined]
            await process.wait()
