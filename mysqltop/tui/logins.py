"""How the console reaches a server that it was not started with."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from mysqltop.connect.target import Target


def _from_url(text: str) -> list[Target]:
    return [Target.from_url(text)]


class Logins(Struct, frozen=True):
    resolve: Callable[[str], Sequence[Target]] = _from_url
    """For a target that the user types."""
    derive: Callable[[Target, str, int], Target] = Target.at
    """For a host and port that a watched server has named."""
