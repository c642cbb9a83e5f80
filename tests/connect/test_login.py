import getpass
from urllib.parse import quote

import pytest

from mysqltop.connect.connection import connect
from mysqltop.connect.target import Target, Tls
from mysqltop.errors import ServerError
from mysqltop.sandbox.install import find_program
from tests.connect.helpers import PLAIN, relay, target_of, value

ODD = "pä ß😀'\"\\#@:/?%20;"


async def test_a_login_with_any_character(server):
    server.sql("CREATE USER 'zoë@x'@'%%' IDENTIFIED BY %s", [ODD])
    url = f"mysql://{quote('zoë@x')}:{quote(ODD, safe='')}@{server.name}"
    assert await value(Target.from_url(url)) == "zoë@x@%"


async def test_a_refused_login_is_one_line_without_the_password(server):
    target = target_of(server, password="wrong-hunter2")
    with pytest.raises(ServerError, match="Access denied for user 'root'") as refusal:
        await connect(target)
    assert refusal.value.code == 1045
    assert "hunter2" not in f"{refusal.value!r} {refusal.value.__context__!r} {target!r}"


async def test_no_password_and_the_socket(server):
    server.sql("CREATE USER 'open'@'localhost'")
    assert await value(Target(socket=str(server.socket), user="open")) == "open@localhost"


@pytest.mark.versions("8.0", "8.4", "9.6")
@pytest.mark.parametrize("plugin", ["caching_sha2_password", "sha256_password"])
async def test_sha2_accounts_with_a_cold_cache_and_a_warm_one(server, plugin):
    server.sql(f"CREATE USER 'sha'@'%%' IDENTIFIED WITH {plugin} BY %s", [ODD])
    for way in ({"tls": PLAIN}, {"tls": Tls()}, {"socket": str(server.socket)}):
        server.sql("FLUSH PRIVILEGES")
        for _ in ("cold", "warm"):
            assert await value(target_of(server, user="sha", password=ODD, **way)) == "sha@%"


async def test_without_tls_the_password_is_encrypted_with_the_key_that_was_given(mysql84, tmp_path):
    mysql84.create_user("cold")
    key = str(mysql84.datadir / "public_key.pem")
    async with relay(mysql84) as (port, sent):
        assert await value(target_of(mysql84, user="cold", port=port, tls=PLAIN, server_public_key=key))
    assert mysql84.password.encode() not in b"".join(sent)
    assert not any(data[4:] == b"\x02" for data in sent)
    (tmp_path / "key").write_text("junk")
    with pytest.raises(ServerError, match="not a PEM public key"):
        await connect(target_of(mysql84, server_public_key=str(tmp_path / "key")))


async def test_the_password_goes_in_clear_only_when_that_is_allowed(sandbox):
    server = sandbox.start("5.7", {"plugin_dir": find_program("5.7").basedir / "lib/plugin"})
    server.sql("INSTALL PLUGIN cleartext_plugin_server SONAME 'auth_test_plugin.so'")
    token = "token-" + "x" * 1000
    server.sql("CREATE USER 'iam'@'%%' IDENTIFIED WITH cleartext_plugin_server AS %s", [token])
    async with relay(server) as (port, sent):
        with pytest.raises(ServerError, match="--enable-cleartext-plugin"):
            await connect(target_of(server, user="iam", password=token, port=port, tls=PLAIN))
    assert b"token-" not in b"".join(sent)
    assert await value(target_of(server, user="iam", password=token, cleartext=True)) == "iam@%"

    server.sql("INSTALL PLUGIN test_plugin_server SONAME 'auth_test_plugin.so'")
    server.sql("CREATE USER 'exotic'@'%' IDENTIFIED WITH test_plugin_server AS 'x'")
    with pytest.raises(ServerError, match="auth_test_plugin, which mysqltop does not support"):
        await connect(target_of(server, user="exotic"))


async def test_mariadb_accounts_with_ed25519_and_with_several_plugins(sandbox):
    server = sandbox.start("mariadb", {"plugin_load_add": "auth_ed25519"})
    both = "ed25519 USING PASSWORD('one') OR mysql_native_password USING PASSWORD('two')"
    server.sql(f"CREATE USER 'ed'@'%' IDENTIFIED VIA {both}")
    for password in ("one", "two"):
        assert await value(target_of(server, user="ed", password=password)) == "ed@%"
    with pytest.raises(ServerError, match="Access denied"):
        await connect(target_of(server, user="ed", password="three"))

    me = getpass.getuser()
    server.sql("CREATE OR REPLACE USER %s@'localhost' IDENTIFIED VIA unix_socket", [me])
    assert await value(Target(socket=str(server.socket))) == f"{me}@localhost"
