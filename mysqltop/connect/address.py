"""Reading a TARGET as it is typed: a URL, host[:port] or a socket path.

A message here never repeats the text, since a mistyped URL may hold a password anywhere.
"""

import ipaddress
import os
import re
from urllib.parse import unquote

from mysqltop.errors import UsageError

SCHEMES = ("mysql", "mariadb")
URL_OPTIONS = ("socket", "ssl-mode", "ssl-ca", "ssl-capath", "ssl-cert", "ssl-key", "ssl-crl", "tls-version")
_HOST = re.compile(r"\w[\w.-]{0,252}")
_FORMS = "write mysql://user:password@host:port, host[:port], a socket path or @name"


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_port(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text) or not 0 < int(text) < 65536:
        raise UsageError("a port must be a number from 1 to 65535")
    return int(text)


def parse_host(text: str) -> str:
    """A host name or an IP address, without the brackets of IPv6."""
    host = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    if not (_HOST.fullmatch(host) or _is_ipv6(host)):
        raise UsageError(f"a host must be a name or an IP address; {_FORMS}")
    return host


def parse_address(text: str) -> dict[str, str]:
    """The client options that a target stands for, under the names that the mysql client gives them."""
    text = text.strip()
    if "://" in text:
        return _parse_url(text)
    if not text:
        raise UsageError(f"a target is empty; {_FORMS}")
    if text.startswith(("/", "./", "../", "~/")):
        return {"socket": text}
    if "@" in text:
        return _parse_url("mysql://" + text)
    if "/" in text or text.endswith(".sock"):
        return {"socket": text}
    return _parse_endpoint(text)


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return re.fullmatch(r"[\w:.%-]+", text) is not None


def _parse_endpoint(text: str) -> dict[str, str]:
    if _is_ipv6(text) or ":" not in text or text.endswith("]"):
        return {"host": parse_host(text)}
    host, _, port = text.rpartition(":")
    return {"host": parse_host(host), "port": str(parse_port(port))}


def _decode(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _parse_url(url: str) -> dict[str, str]:
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in SCHEMES:
        raise UsageError("a URL must begin with mysql://")
    # The last @ ends the login, so a password may hold @ / ? # : as they are.
    login, _, location = rest.rpartition("@")
    location, _, query = location.partition("?")
    # A path names a default database, which a monitor has no use for.
    endpoint = _decode(location.partition("/")[0])
    options = {}
    if endpoint.startswith("/"):
        options["socket"] = endpoint
    elif endpoint:
        options = _parse_endpoint(endpoint)
    user, colon, password = login.partition(":")
    if user:
        options["user"] = _decode(user)
    if colon:
        options["password"] = _decode(password)
    for pair in filter(None, query.split("&")):
        key, _, value = pair.partition("=")
        key = key.lower().replace("_", "-").removeprefix("unix-")
        if key not in URL_OPTIONS:
            raise UsageError(f"a URL has an unknown option after its ?; known are {', '.join(URL_OPTIONS)}")
        options[key] = _decode(value)
    return options


def parse_destination(text: str) -> str:
    if not text or text.startswith("-") or " " in text or not text.isprintable():
        raise UsageError("an SSH destination must be [user@]host or ssh://[user@]host[:port]")
    return text


def parse_table(text: str) -> str:
    if not re.fullmatch(r"[^.\0]+\.[^.\0]+", text):
        raise UsageError("a heartbeat table must be written as database.table")
    return text


def expand_home(path: str) -> str:
    """Expand ~ in a path. Unlike Path.expanduser, this leaves an unknown ~user as it is."""
    return os.path.expanduser(path)  # noqa: PTH111


def hide_password(word: str) -> str:
    """Return a word of a command line with its password masked."""
    word = re.sub(r"(?s)^(-p|--pass[\w-]*=).+", r"\1***", word)
    return re.sub(r"(?s)^((?:[^:]*://)?+[^:]*:).*@", r"\1***@", word)
