"""Logging in within a deadline, and explaining a failure in one line."""

import asyncio
import ssl
import struct
from dataclasses import replace

from mysqltop.connect.driver import SERVER_LOST, TLS_ERROR, DriverError, Handshake, Session, TlsHandshakeError
from mysqltop.connect.streams import HOST_ERROR, NoGreetingError
from mysqltop.connect.target import Target, TlsMode
from mysqltop.connect.tls import describe_failure
from mysqltop.errors import ServerError, UsageError
from mysqltop.text import one_line


def _explain(error: Exception, handshake: Handshake) -> ServerError:
    code = error.args[0] if isinstance(error, DriverError) and error.args else None
    if isinstance(error.__cause__, ssl.SSLError):
        # TLS 1.3 tells of a refused client certificate only after the handshake.
        return ServerError(describe_failure(error.__cause__), TLS_ERROR)
    if code == SERVER_LOST or isinstance(error, OSError):
        kind = ServerError if handshake.greeted else NoGreetingError
        return kind(f"the connection was closed before any {handshake.waiting_for}", SERVER_LOST)
    if isinstance(code, int) and len(error.args) > 1:
        return ServerError(one_line(str(error.args[1]), 600), code)
    return ServerError(f"{handshake.target.address} does not speak the MySQL protocol", 2027)


async def log_in(target: Target, timeout: float, tunnel: str | None) -> Session:
    handshake = Handshake(target)
    try:
        async with asyncio.timeout(timeout):
            try:
                return await handshake.run(tunnel)
            except TlsHandshakeError:
                if target.tls.mode is not TlsMode.PREFERRED:
                    raise
            handshake = Handshake(replace(target, tls=replace(target.tls, mode=TlsMode.DISABLED)))
            return await handshake.run(tunnel)
    except TimeoutError:
        code = HOST_ERROR if handshake.waiting_for == "connection" else SERVER_LOST
        raise ServerError(f"no {handshake.waiting_for} in {timeout:g} s", code) from None
    except UsageError as error:
        raise ServerError(str(error), TLS_ERROR) from None
    except (DriverError, OSError, ValueError, IndexError, AssertionError, struct.error) as error:
        raise _explain(error, handshake) from None
