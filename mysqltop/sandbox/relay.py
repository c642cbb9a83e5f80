"""A network link to a sandbox server, which can be made slow."""

import contextlib
import socket
import threading
import time


class Relay:
    """Carries each connection to loopback's `port` on to `server_port`."""

    def __init__(self, server_port: int, port: int) -> None:
        self.port, self.server_port = port, server_port
        self.delay = 0.0
        """Seconds that are added to each round trip."""
        self._sockets: list[socket.socket] = []
        """Each client's end, followed by its server's."""
        self._listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client: socket.socket) -> None:
        try:
            upstream = socket.create_connection(("127.0.0.1", self.server_port))
        except OSError:
            client.close()
            return
        self._sockets += [client, upstream]
        for ends in ((client, upstream, False), (upstream, client, True)):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket, answers: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if not answers:
                    time.sleep(self.delay)
                sink.sendall(data)
        hang_up(source)
        hang_up(sink)

    def close(self) -> None:
        for each in (self._listener, *self._sockets):
            hang_up(each)
            each.close()


def hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
