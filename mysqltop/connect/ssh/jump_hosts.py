"""Which jump host leads to each destination, as ssh itself reads the user's config."""

import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from mysqltop.connect.ssh.master import Login

TIMEOUT = 3.0
"""`Match exec` and `CanonicalizeHostname` can make reading the config slow."""

# A token such as %r would give each destination a login of its own.
_PROXY_JUMP = re.compile(
    r"^proxyjump (?:(?P<ProxyJump>[^%\s]+),)?(?:(?P<User>[^%\s]+)@)?"
    r"(?:\[(?P<address>[^%\s]+)\]|(?P<host>[^%:\s]+))(?::(?P<Port>\d+))?$",
    re.MULTILINE,
)


def shared_jump_hosts(logins: Sequence[Login]) -> dict[Login, Login]:
    """The jump host of each of these that has the same one as another."""
    if len(logins) < 2:
        return {}
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(jump_host, logins))
    return {login: jump for login, jump in zip(logins, found, strict=True) if jump and found.count(jump) > 1}


def jump_host(login: Login) -> Login | None:
    """The last host of its `ProxyJump`, reached through those before it."""
    try:
        settings = subprocess.run(
            ["ssh", "-G", *login.arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        return None  # The login itself will say what is wrong.
    if not (found := _PROXY_JUMP.search(settings)):
        return None
    options = tuple(f"{name}={found[name]}" for name in ("ProxyJump", "User", "Port") if found[name])
    return Login(found["address"] or found["host"], login.config, options, is_jump_host=True)
