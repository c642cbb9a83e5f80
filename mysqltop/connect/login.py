"""Opening a link and logging in: aiomysql's handshake, with its unsafe defaults put right."""

import asyncio
import ssl
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mysqltop.connect.answers import MAX_PAYLOAD
from mysqltop.connect.driver import CLIENT, aiomysql, auth
from mysqltop.connect.streams import HOST_ERROR, open_stream
from mysqltop.connect.target import Target, TlsMode
from mysqltop.connect.tls import describe_failure, tls_context
from mysqltop.errors import ServerError, UsageError
from mysqltop.text import one_line

SERVER_LOST, TLS_ERROR, PLUGIN_ERROR = 2013, 2026, 2059

_UTF8MB4_GENERAL_CI = 45
_LONGEST_LOGIN_PACKET = 1 << 16
_HASHED_PLUGINS = ("mysql_native_password", "caching_sha2_password")


class Session(NamedTuple):
    id: int
    tls_version: str | None
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class _TlsHandshakeError(ServerError):
    pass


class _Handshake(aiomysql.Connection):  # type: ignore[misc]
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

    async def run(self, tunnel: str | None) -> Session:
        self._reader, self._writer = reader, writer = await open_stream(self.target, tunnel)
        try:
            self.waiting_for = "greeting from the server"
            self._next_seq_id = 0
            await self._get_server_information()
            if self.protocol_version != 10:
                raise ValueError
            self.waiting_for = "answer to the login"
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
            raise _TlsHandshakeError(describe_failure(error), TLS_ERROR) from None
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


def _explain(error: Exception, handshake: _Handshake) -> ServerError:
    code = error.args[0] if isinstance(error, aiomysql.MySQLError) and error.args else None
    if isinstance(error.__cause__, ssl.SSLError):
        # TLS 1.3 tells of a refused client certificate only after the handshake.
        return ServerError(describe_failure(error.__cause__), TLS_ERROR)
    if code == SERVER_LOST or isinstance(error, OSError):
        return ServerError(f"the connection was closed before any {handshake.waiting_for}", SERVER_LOST)
    if isinstance(code, int) and len(error.args) > 1:
        return ServerError(one_line(str(error.args[1]), 600), code)
    return ServerError(f"{handshake.target.address} does not speak the MySQL protocol", 2027)


async def log_in(target: Target, timeout: float, tunnel: str | None) -> Session:
    handshake = _Handshake(target)
    try:
        async with asyncio.timeout(timeout):
            try:
                return await handshake.run(tunnel)
            except _TlsHandshakeError:
                if target.tls.mode is not TlsMode.PREFERRED:
                    raise
            handshake = _Handshake(replace(target, tls=replace(target.tls, mode=TlsMode.DISABLED)))
            return await handshake.run(tunnel)
    except TimeoutError:
        code = HOST_ERROR if handshake.waiting_for == "connection" else SERVER_LOST
        raise ServerError(f"no {handshake.waiting_for} in {timeout:g} s", code) from None
    except UsageError as error:
        raise ServerError(str(error), TLS_ERROR) from None
    except (aiomysql.MySQLError, OSError, ValueError, IndexError, AssertionError, struct.error) as error:
        raise _explain(error, handshake) from None
