"""aiomysql and asyncio's TLS, made light enough for a quick start and for hundreds of connections."""

import importlib
import sys
from asyncio import selector_events, sslproto
from typing import Any


def _put_off_cryptography() -> None:
    """PyMySQL imports it at once (30 ms, 10 MB), but needs it only for a first login without TLS."""
    if "pymysql" in sys.modules or "cryptography" in sys.modules:
        return
    modules: dict[str, Any] = sys.modules
    modules["cryptography"] = None  # Its import fails, which PyMySQL allows for.
    try:
        auth: Any = importlib.import_module("pymysql._auth")
    finally:
        del modules["cryptography"]
    auth.sha2_rsa_encrypt = lambda *arguments: importlib.reload(auth).sha2_rsa_encrypt(*arguments)


_put_off_cryptography()

# Each TLS connection keeps a buffer of this size, 256K by default. A record is at most 16K.
sslproto.SSLProtocol.max_size = 32 * 1024
# Each read allocates this much and gives most of it back, which at the default 256K goes to the kernel.
selector_events._SelectorTransport.max_size = 64 * 1024  # type: ignore[attr-defined]

aiomysql: Any = importlib.import_module("aiomysql")
auth: Any = importlib.import_module("pymysql._auth")
CLIENT: Any = importlib.import_module("pymysql.constants.CLIENT")
