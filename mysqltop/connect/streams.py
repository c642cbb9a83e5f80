"""Opening a socket to a server."""

import asyncio
import contextlib
import os
import socket
import threading
from concurrent.futures import Future
from typing import Any

from mysqltop.connect.target import Target
from mysqltop.errors import ServerError

SOCKET_ERROR, HOST_ERROR, UNKNOWN_HOST = 2002, 2003, 2005

_BUFFER_LIMIT = 1 << 20

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class NoGreetingError(ServerError):
    """The other end hung up without a word, as a tunnel does that cannot reach the server."""


async def open_stream(target: Target, tunnel: str | None) -> Stream:
    path = tunnel or target.socket
    try:
        if path:
            return await asyncio.open_unix_connection(path, limit=_BUFFER_LIMIT)
        return await _open_tcp(await _addresses(target.host), target.port)
    except (socket.gaierror, UnicodeError) as error:
        reason = getattr(error, "strerror", "not a valid name")
        raise ServerError(f"unknown host {target.host}: {reason}", UNKNOWN_HOST) from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        code = SOCKET_ERROR if path else HOST_ERROR
        raise ServerError(f"cannot connect to {target.address}: {reason}", code) from None


async def _addresses(host: str) -> list[str]:
    """Resolve a name in a thread of its own.

    In the shared pool, slow names would hold up the rest, and our exit.
    """
    for family in (socket.AF_INET, socket.AF_INET6):
        with contextlib.suppress(OSError):
            socket.inet_pton(family, host.partition("%")[0])
            return [host]
    answer: Future[Any] = Future()
    answer.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            answer.set_result(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        except (OSError, UnicodeError) as error:
            answer.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    return [address[0] for *_, address in await asyncio.wrap_future(answer)]


def _keep_alive(link: socket.socket) -> None:
    """Have the kernel notice in half a minute, not two hours, that a link died under a hanging read."""
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 15), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, name):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def _open_tcp(addresses: list[str], port: int) -> Stream:
    failures = []
    for address in addresses:
        try:
            reader, writer = await asyncio.open_connection(address, port, limit=_BUFFER_LIMIT)
        except OSError as error:
            failures.append(error)
        else:
            _keep_alive(writer.get_extra_info("socket"))
            return reader, writer
    raise failures[0]
