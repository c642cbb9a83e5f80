"""Running the command that prints a password or a token."""

import asyncio
import contextlib
import os
import signal
from subprocess import DEVNULL, PIPE

from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from mysqltop.text import one_line

TIMEOUT = 30.0
OUTPUT_LIMIT = 1 << 16


async def _read(stream: asyncio.StreamReader | None) -> bytes:
    assert stream
    try:
        await stream.readexactly(OUTPUT_LIMIT + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise ServerError("the password command printed more than the limit of 64K")


async def run_password_command(target: Target) -> str:
    """Run the command and return its first line. It has no terminal, so it cannot write over the console."""
    about = {"SERVER": target.name, "HOST": target.host, "PORT": str(target.port), "USER": target.user}
    try:
        process = await asyncio.create_subprocess_exec(
            *target.password_command,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=os.environ | {f"MYSQLTOP_{name}": value for name, value in about.items()},
            start_new_session=True,
        )
    except OSError as error:
        raise ServerError(f"the password command cannot be run: {error.strerror}") from None
    try:
        async with asyncio.timeout(TIMEOUT):
            output, complaint = await asyncio.gather(_read(process.stdout), _read(process.stderr))
            status = await process.wait()
    except BaseException as error:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # Its pipes may be unread, or held by a daemon that it started.
        process._transport.close()  # type: ignore[attr-defined]
        await process.wait()
        if isinstance(error, TimeoutError):
            raise ServerError(f"the password command did not finish in {TIMEOUT:g} s") from None
        raise
    password = output.decode("utf-8-sig", "surrogateescape").partition("\n")[0].removesuffix("\r")
    if status:
        reason = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        reason = one_line(reason.replace(password, "***") if password else reason, 200)
        raise ServerError(f"the password command failed with status {status}{reason and ': '}{reason}")
    if not password:
        raise ServerError("the password command printed nothing")
    return password
