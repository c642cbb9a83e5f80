from dataclasses import replace

import pytest

from mysqltop.connect.connection import connect
from mysqltop.connect.target import Tls, TlsMode
from mysqltop.errors import ServerError, UsageError
from mysqltop.sandbox import VERSIONS
from tests.connect.helpers import connected, relay, resolve_one, target_of, value
from tests.support.certificates import Authority

CIPHER = "SHOW STATUS LIKE 'Ssl_cipher'"
STRICT = (TlsMode.REQUIRED, TlsMode.VERIFY_CA, TlsMode.VERIFY_IDENTITY)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("other"), "other")


@pytest.fixture(scope="module")
def server_files(authority):
    return authority.server_options("127.0.0.1")


@pytest.fixture(scope="module", params=VERSIONS)
def secure(request, module_sandbox, server_files):
    """Its certificate names 127.0.0.1, and not localhost."""
    server = module_sandbox.start(request.param, server_files)
    yield server
    server.stop()


async def test_every_mode(secure, authority):
    for mode in TlsMode:
        cipher = await value(target_of(secure, tls=Tls(mode, ca=authority.file)), CIPHER)
        assert bool(cipher) == (mode is not TlsMode.DISABLED), mode


async def test_the_socket_is_encrypted_only_on_demand(secure):
    target = target_of(secure, socket=str(secure.socket))
    assert not await value(target, CIPHER)
    assert await value(replace(target, tls=Tls(TlsMode.REQUIRED)), CIPHER)


async def test_a_long_answer_comes_whole(secure):
    target = target_of(secure, tls=Tls(TlsMode.REQUIRED))
    assert await value(target, "SELECT REPEAT('ab', 1500000)") == "ab" * 1500000


async def test_an_untrusted_certificate_is_named_before_any_login_is_sent(secure, stranger):
    async with relay(secure) as (port, sent):
        with pytest.raises(ServerError, match=r"certificate is not trusted: (self.signed|unable to get)"):
            await connect(target_of(secure, port=port, tls=Tls(TlsMode.VERIFY_CA, ca=stranger.file)))
    assert b"root" not in b"".join(sent)


async def test_only_verify_identity_minds_the_name(secure, authority):
    target = target_of(secure, host="localhost", tls=Tls(TlsMode.VERIFY_CA, ca=authority.file))
    assert await value(target, CIPHER)
    with pytest.raises(ServerError, match="not valid for 'localhost'"):
        await connect(replace(target, tls=Tls(TlsMode.VERIFY_IDENTITY, ca=authority.file)))


async def test_a_revoked_certificate(secure, authority, server_files):
    tls = Tls(TlsMode.VERIFY_CA, ca=authority.file, crl=authority.revoke(server_files["ssl_cert"]))
    with pytest.raises(ServerError, match="certificate revoked"):
        await connect(target_of(secure, tls=tls))


async def test_a_client_certificate(secure, authority, stranger):
    secure.sql("CREATE USER 'carded'@'%%' IDENTIFIED BY %s REQUIRE X509", [secure.password])
    target = target_of(secure, user="carded")
    cert, key = authority.issue("client")
    assert await value(replace(target, tls=Tls(cert=cert, key=key))) == "carded@%"
    with pytest.raises(ServerError, match="Access denied"):
        await connect(target)
    cert, key = stranger.issue("client")
    with pytest.raises(ServerError, match=r"TLS failed|Access denied|closed"):
        await connect(replace(target, tls=Tls(TlsMode.REQUIRED, cert=cert, key=key)))


async def test_old_tls_is_spoken_only_to_mysql_5(secure):
    old = secure.version == "5.7"
    async with connected(target_of(secure)) as connection:
        assert connection.tls_version == ("TLSv1.1" if old else "TLSv1.3")
    other = Tls(TlsMode.REQUIRED, versions="TLSv1.2" if old else "TLSv1.1")
    with pytest.raises(ServerError, match="TLS failed"):
        await connect(target_of(secure, tls=other))
    assert not await value(target_of(secure, tls=replace(other, mode=TlsMode.PREFERRED)), CIPHER)


def without_tls(data):
    """The greeting as a server without TLS sends it, or as someone in between would make it."""
    if data[3:5] != b"\0\x0a":
        return data
    at = data.index(b"\0", 5) + 15
    return data[:at] + bytes([data[at] & ~0x08]) + data[at + 1 :]


@pytest.mark.parametrize("mode", STRICT)
async def test_nothing_is_sent_when_tls_is_required_but_not_offered(server, authority, mode):
    async with relay(server, alter=without_tls) as (port, sent):
        with pytest.raises(ServerError, match=f"{mode.name}, but the server does not offer TLS"):
            await connect(target_of(server, port=port, tls=Tls(mode, ca=authority.file)))
    assert sent == []


async def test_preferred_goes_on_without_tls(mariadb):
    assert await value(target_of(mariadb), CIPHER) == ""


def test_a_bad_file_is_a_usage_error_that_names_it(authority, tmp_path):
    cert, _ = authority.issue("one")
    locked_cert, locked_key = authority.issue("two", passphrase=b"sesame")
    _, other_key = authority.issue("three")
    (tmp_path / "junk").write_text("junk")
    for words, cause in [
        (["--ssl-ca", tmp_path / "absent"], "ssl-ca .*absent: No such file"),
        (["--ssl-ca", tmp_path / "junk"], "junk: not a PEM"),
        (["--ssl-ca", tmp_path], "Is a directory|not a PEM"),
        (["--ssl-mode=verify_ca"], "needs --ssl-ca"),
        (["--ssl-cert", cert], "not a PEM certificate and key"),
        (["--ssl-cert", cert, "--ssl-key", other_key], "does not belong"),
        (["--ssl-cert", locked_cert, "--ssl-key", locked_key], "passphrase"),
        (["--tls-version=SSLv3"], "tls-version must be"),
        (["--ssl-cipher=ROT13"], "no such cipher"),
    ]:
        with pytest.raises(UsageError, match=cause):
            resolve_one("db1", *words)


@pytest.mark.parametrize(
    ("words", "mode"),
    [
        ("", "PREFERRED"),
        ("--ssl", "REQUIRED"),
        ("--skip-ssl", "DISABLED"),
        ("--skip-ssl --ssl", "REQUIRED"),
        ("--ssl-ca=CA", "VERIFY_CA"),
        ("--ssl-ca=CA --ssl", "VERIFY_CA"),
        ("--ssl-ca=CA --ssl-mode=required", "REQUIRED"),
        ("--ssl-ca=CA --ssl-verify-server-cert --ssl", "VERIFY_IDENTITY"),
    ],
)
def test_the_mode_that_options_imply(authority, words, mode):
    assert resolve_one("db1", *words.replace("CA", authority.file).split()).tls.mode.name == mode
