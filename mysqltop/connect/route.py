"""The way to one server: its SSH tunnel and its password command, if it has them."""

from typing import Protocol

from mysqltop.connect.connection import CONNECT_TIMEOUT, Connection, connect
from mysqltop.connect.target import Target


class Shell(Protocol):
    async def run(self, script: str) -> str:
        """What a POSIX sh script prints on the SSH host. Raises ServerError."""


class Route:
    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def shell(self) -> Shell | None:
        """None unless the target is reached through SSH."""
        return None

    async def connect(self, timeout: float = CONNECT_TIMEOUT) -> Connection:
        return await connect(self.target, timeout)

    async def close(self) -> None:
        """End the tunnel. Connections are closed by whoever opened them."""
