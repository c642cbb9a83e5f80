"""Loopback ports that no other sandbox will take."""

import random
import socket

from mysqltop.sandbox.waiting import SandboxError

# Below the ephemeral range, where an outgoing connection could take a port before its server binds it.
_PORTS = range(20000, 32000)


def reserve_port() -> socket.socket:
    """Bind a UDP socket to a port that is free for TCP. Holding it keeps other sandboxes off that number."""
    for port in random.SystemRandom().sample(_PORTS, 500):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            return claim
    raise SandboxError(f"no free port on loopback between {_PORTS.start} and {_PORTS.stop}")
