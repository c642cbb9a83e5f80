"""Stand-ins for a load balancer, and a proxy that routes statements."""

import asyncio
import contextlib
import itertools

FIRST_SESSION_ID = 1_000_000


class Balancer:
    """Gives each new connection to the next of `servers`, which a test may change."""

    def __init__(self, servers):
        self.servers = list(servers)
        self.sent = []
        self._turns = itertools.count()
        self._writers = []

    def url(self, user="root"):
        return f"mysql://{user}:{self.servers[0].password}@127.0.0.1:{self.port}?ssl-mode=DISABLED"

    def cut_connections(self):
        for writer in self._writers:
            writer.transport.abort()

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        self.cut_connections()
        await asyncio.sleep(0.01)

    async def _accept(self, reader, writer):
        turn = next(self._turns)
        server = self.servers[turn % len(self.servers)]
        with contextlib.closing(writer), contextlib.suppress(OSError):
            answers, requests = await asyncio.open_connection(server.host, server.port)
            self._writers += [writer, requests]
            writer.write(self.greeting(await answers.read(1 << 16), turn))
            await asyncio.gather(self._carry(reader, requests, self.request), self._carry(answers, writer))

    def greeting(self, packet, turn):
        return packet

    def request(self, packet):
        self.sent.append(packet)
        return packet

    async def _carry(self, reader, writer, alter=bytes):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(alter(data))


class Proxy(Balancer):
    """Greets with session ids of its own, as ProxySQL and MaxScale do.

    Like ProxySQL, it gives that id for a bare SELECT CONNECTION_ID() too.
    """

    def greeting(self, packet, turn):
        at = packet.index(b"\0", 5) + 1
        self._last_id = FIRST_SESSION_ID + turn
        return packet[:at] + self._last_id.to_bytes(4, "little") + packet[at + 4 :]

    def request(self, packet):
        if packet[4:].upper() == b"\x03SELECT CONNECTION_ID()":
            payload = b"\x03SELECT %d" % self._last_id
            packet = len(payload).to_bytes(4, "little") + payload
        return super().request(packet)
