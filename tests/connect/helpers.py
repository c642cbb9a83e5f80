"""What the tests of connecting share."""

import asyncio
import contextlib
import sys
from dataclasses import replace

from mysqltop.cli import options
from mysqltop.cli.parser import Parser
from mysqltop.connect.connection import connect
from mysqltop.connect.target import Target, Tls, TlsMode
from mysqltop.sandbox import wait_for

PATIENCE = 60
PLAIN = Tls(TlsMode.DISABLED)
MYSQLTOP = [sys.executable, "-m", "mysqltop"]


def target_of(server, **changes):
    return replace(Target.from_url(server.url), **changes)


@contextlib.asynccontextmanager
async def connected(target):
    connection = await connect(target, PATIENCE)
    try:
        yield connection
    finally:
        await connection.aclose()


async def value(target, sql="SELECT CURRENT_USER()"):
    async with connected(target) as connection:
        return (await connection.query(sql)).rows[0][-1]


async def eventually(condition):
    return await asyncio.to_thread(wait_for, condition)


def parse(*words):
    parser = Parser(prog="mysqltop")
    options.add_connection_arguments(parser)
    options.add_advisor_arguments(parser)
    return parser.parse([str(word) for word in words])


def resolve(*words):
    return options.resolve_targets(parse(*words))


def resolve_one(*words):
    (target,) = resolve(*words)
    return target


def write(path, text, mode=0o600):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(mode)
    return path


@contextlib.asynccontextmanager
async def relay(server, alter=lambda data: data, cut=lambda data: False):
    """A port that leads to the server. Yields it, and a list of all that clients send through it."""
    sent = []

    async def carry(reader, writer, answers):
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                if not answers:
                    sent.append(data)
                elif cut(data):
                    writer.write(data[: len(data) // 2])
                    break
                writer.write(alter(data) if answers else data)
        writer.close()

    async def serve(client_reader, client_writer):
        reader, writer = await asyncio.open_connection(server.host, server.port)
        await asyncio.gather(carry(client_reader, writer, False), carry(reader, client_writer, True))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listener:
        yield listener.sockets[0].getsockname()[1], sent
