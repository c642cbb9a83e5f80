"""A network link to a sandbox server that can be made slow, silent, or cut in mid-packet."""

import contextlib
import threading
import time

from mysqltop.sandbox.relay import Relay, hang_up


class Link(Relay):
    def __init__(self, server, port):
        self._cut_next_answer = False
        self.lets_in = threading.Event()
        """While it is clear, new connections wait."""
        self.lets_in.set()
        self._silenced = set()
        self._doomed = {}
        super().__init__(server.port, port)

    def go_half_open(self):
        """The present connections carry nothing more, and the client is never told. New ones work."""
        self._silenced.update(self._sockets)
        for upstream in self._sockets[1::2]:
            hang_up(upstream)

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

    def _connect(self, client):
        self.lets_in.wait()
        super()._connect(client)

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
            hang_up(source)
            hang_up(sink)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lets_in.set()
        self.close()
