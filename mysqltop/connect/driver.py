"""The only module that touches private members of aiomysql, PyMySQL and asyncio.

It makes them light enough for a quick start and for hundreds of connections, and safe to log in with.
tests/connect/test_driver.py names any member that a new release has moved.
"""

import asyncio
import importlib
import struct
import sys
from asyncio import selector_events, sslproto
from pathlib import Path
from typing import Any, NamedTuple

from mysqltop.connect.answers import MAX_PAYLOAD
from mysqltop.connect.fingerprints import is_pinned
from mysqltop.connect.streams import open_stream
from mysqltop.connect.target import Target, TlsMode
from mysqltop.connect.tls import describe_failure, tls_context
from mysqltop.errors import ServerError, UsageError
from mysqltop.text import one_line


def _defer_cryptography() -> None:
    """Keep PyMySQL from importing cryptography (30 ms, 10 MB) until a first login without TLS needs it."""
    if "pymysql" in sys.modules or "cryptography" in sys.modules:
        return
    modules: dict[str, Any] = sys.modules
    modules["cryptography"] = None  # Its import fails, which PyMySQL allows for.
    try:
        auth: Any = importlib.import_module("pymysql._auth")
    finally:
        del modules["cryptography"]
    auth.sha2_rsa_encrypt = lambda *arguments: importlib.reload(auth).sha2_rsa_encrypt(*arguments)


_defer_cryptography()

# Each TLS connection keeps a buffer of this size, 256K by default. A record is at most 16K.
sslproto.SSLProtocol.max_size = 32 * 1024
# Each read allocates this much and gives most of it back, which at the default 256K goes to the kernel.
selector_events._SelectorTransport.max_size = 64 * 1024  # type: ignore[attr-defined]

aiomysql: Any = importlib.import_module("aiomysql")
auth: Any = importlib.import_module("pymysql._auth")
CLIENT: Any = importlib.import_module("pymysql.constants.CLIENT")
DriverError: type[Exception] = aiomysql.MySQLError

SERVER_LOST, TLS_ERROR, PLUGIN_ERROR = 2013, 2026, 2059

_UTF8MB4_GENERAL_CI = 45
_LONGEST_LOGIN_PACKET = 1 << 16
_HASHED_PLUGINS = ("mysql_native_password", "caching_sha2_password")


class Session(NamedTuple):
    greeting_id: int
    """The session id in the greeting. A proxy gives one of its own."""
    tls_version: str | None
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class TlsHandshakeError(ServerError):
    pass


class Handshake(aiomysql.Connection):  # type: ignore[misc]
    """aiomysql's handshake, with its unsafe defaults put right."""

    _reader: Any
    _writer: Any

    def __init__(self, target: Target) -> None:
        # aiomysql encodes the password as Latin-1, whereas servers hash its UTF-8 bytes.
        password = target.password.encode(errors="surrogateescape").decode("latin-1")
        user = target.user.encode(errors="surrogateescape")
        super().__init__(user=user, password=password, charset="utf8mb4", program_name="mysqltop")
        self.client_flag &= ~CLIENT.MULTI_STATEMENTS
        self.target = target
        self.waiting_for = "connection"
        self.greeted = False

    async def run(self, tunnel: str | None) -> Session:
        self._reader, self._writer = reader, writer = await open_stream(self.target, tunnel)
        try:
            self.waiting_for = "greeting from the server"
            self._next_seq_id = 0
            await self._get_server_information()
            if self.protocol_version != 10:
                raise ValueError
            self.waiting_for, self.greeted = "answer to the login", True
            self._secure = self.target.socket is not None
            if self._wants_tls():
                await self._start_tls()
            if self._server_auth_plugin not in _HASHED_PLUGINS:
                # Make the server ask for any other plugin by name, where _process_auth can judge it.
                self._client_auth_plugin = _HASHED_PLUGINS[0]
            if self.target.server_public_key:
                self.server_public_key = _read_public_key(self.target.server_public_key)
            await self._request_authentication()
        except BaseException:
            writer.transport.abort()
            raise
        finally:
            self._reader = self._writer = None  # Or aiomysql would close them when it is collected.
        tls = writer.get_extra_info("ssl_object")
        return Session(self.server_thread_id[0], tls.version() if tls else None, reader, writer)

    def _wants_tls(self) -> bool:
        mode, offered = self.target.tls.mode, bool(self.server_capabilities & CLIENT.SSL)
        if mode >= TlsMode.REQUIRED and not offered:
            raise ServerError(f"ssl-mode is {mode.name}, but the server does not offer TLS", TLS_ERROR)
        return mode >= TlsMode.REQUIRED or (mode is TlsMode.PREFERRED and offered and not self.target.socket)

    async def _start_tls(self) -> None:
        legacy = self.server_version.startswith("5.") and "MariaDB" not in self.server_version
        context = tls_context(self.target.tls, legacy)
        if self._reader._buffer:
            # These bytes came in the clear, but would be read as if they had come through TLS.
            raise ValueError
        self.client_flag |= CLIENT.SSL
        self.write_packet(struct.pack("<IIB23x", self.client_flag, MAX_PAYLOAD, _UTF8MB4_GENERAL_CI))
        try:
            await self._writer.start_tls(context, server_hostname=self.target.host.partition("%")[0])
        except OSError as error:
            raise TlsHandshakeError(describe_failure(error), TLS_ERROR) from None
        if self.target.tls.pinned:
            certificate = self._writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
            if not is_pinned(certificate, self.target.tls):
                raise ServerError(
                    "the server's certificate does not have the fingerprint of ssl-fp", TLS_ERROR
                )
        self._secure = True

    async def _read_bytes(self, num_bytes: int) -> Any:
        if num_bytes > _LONGEST_LOGIN_PACKET:
            raise ValueError
        return await super()._read_bytes(num_bytes)

    async def _process_auth(self, plugin_name: bytes, auth_packet: Any) -> None:
        answer = await self._answer_plugin(plugin_name.decode(errors="replace"), auth_packet)
        # A MariaDB account may have several plugins, and tries each in turn.
        while answer is not None and answer.is_auth_switch_request():
            answer.read_uint8()
            answer = await self._answer_plugin(answer.read_string().decode(errors="replace"), answer)

    async def _answer_plugin(self, plugin: str, request: Any) -> Any:
        if plugin == "client_ed25519":
            self.write_packet(auth.ed25519_password(self._password.encode("latin-1"), request.read_all()))
            return await self._read_packet()
        if plugin == "mysql_clear_password" and not self.target.cleartext:
            message = "the server asks for the password in clear text; --enable-cleartext-plugin allows that"
            raise ServerError(message, PLUGIN_ERROR)
        if plugin == "caching_sha2_password":
            # aiomysql would hash the nonce's closing NUL too, and so always miss the server's cache.
            request._data = request._data.removesuffix(b"\0")
        elif plugin == "sha256_password":
            # Unlike its successor, it does not count a socket as secure.
            self._secure = bool(self.client_flag & CLIENT.SSL)
        elif plugin not in (*_HASHED_PLUGINS, "mysql_clear_password"):
            message = f"the account logs in with {one_line(plugin, 60)}, which mysqltop does not support"
            raise ServerError(message, PLUGIN_ERROR)
        return await super()._process_auth(plugin.encode(), request)


def _read_public_key(path: str) -> bytes:
    try:
        key = Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"server-public-key-path {path}: {error.strerror}") from None
    if b"PUBLIC KEY-----" not in key:
        raise UsageError(f"server-public-key-path {path}: not a PEM public key")
    return key
