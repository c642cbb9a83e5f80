"""A network link to a sandbox server that can be made slow, silent, or cut in mid-packet."""

import contextlib
import socket
import threading
import time


class Link:
    def __init__(self, server, port):
        self.port = port
        self.server_port = server.port
        self.delay = 0.0
        self._cut_next_answer = False
        self.lets_in = threading.Event()
        """While it is clear, new connections wait."""
        self.lets_in.set()
        self._silenced = set()
        self._doomed = {}
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def go_half_open(self):
        """The present connections carry nothing more, and the client is never told. New ones work."""
        self._silenced.update(self._sockets)
        for upstream in self._sockets[1::2]:
            _hang_up(upstream)

    def lose_connections_at(self, *words):
        """Each present connection goes silent at its next request with one of these words, unless in TLS.

        Neither end is told, as when a firewall forgets a connection.
        """
        self._doomed = dict.fromkeys(self._sockets[::2], words)

    def cut_next_answer(self):
        self._cut_next_answer = True

    @property
    def cut_is_pending(self):
        return self._cut_next_answer

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.lets_in.wait()
                try:
                    upstream = socket.create_connection(("127.0.0.1", self.server_port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, upstream]
                for ends in ((client, upstream, False), (upstream, client, True)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if any(word.encode() in data for word in self._doomed.get(source, ())):
                    self._silenced.update((source, sink))
                if source in self._silenced:
                    continue
                if not answers:
                    time.sleep(self.delay)
                elif self._cut_next_answer and len(data) > 1000:
                    self._cut_next_answer = False
                    sink.sendall(data[:501])
                    break
                sink.sendall(data)
        if source not in self._silenced:
            _hang_up(source)
            _hang_up(sink)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lets_in.set()
        for each in (self._listener, *self._sockets):
            _hang_up(each)
            each.close()


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
