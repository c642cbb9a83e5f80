import pytest

from mysqltop.cli import options
from mysqltop.errors import UsageError
from tests.connect.helpers import parse, resolve, resolve_one, value, write

pytestmark = pytest.mark.usefixtures("root")


@pytest.fixture
def config(home):
    return lambda text: write(home / ".config/mysqltop/config.yaml", text)


@pytest.mark.parametrize(
    ("file", "words", "names"),
    [
        ("", "", "/own.sock"),
        ("", "localhost", "/own.sock"),
        ("", "-h localhost", "/own.sock"),
        ("port=7", "", "/own.sock"),
        ("port=7", "127.0.0.1", "127.0.0.1:7"),
        ("port=7\nprotocol=tcp", "", "localhost:7"),
        ("protocol=tcp", "/s", "/s"),
        ("", "--protocol=tcp", "localhost:3306"),
        ("", "localhost:7", "localhost:7"),
        ("", "-P7", "localhost:7"),
        ("", "-P7 --protocol=socket", "/own.sock"),
        ("", "-P7 -S/s", "/s"),
        ("", "-hdb1 -S/s", "db1:3306"),
        ("", "-S/s localhost", "/s"),
        ("", "-S/s db1", "/s db1:3306"),
        ("host=db1", "", "db1:3306"),
        ("host=db1", "-S/s", "/s"),
        ("host=db1", "/s", "/s"),
        ("host=db1", "mysql://u@", "db1:3306"),
        ("", "db2 -h db1 -P7 db3:8", "db1:7 db2:7 db3:8"),
        ("", "-h db0 -h db1", "db1:3306"),
        ("", "db1 db1:3306", "db1:3306"),
        ("", "a@db1 b@db1", "db1:3306 b@db1:3306"),
        ("", "--ssh=box", "localhost:3306"),
        ("", "--ssh=box -S/s", "/s"),
    ],
)
def test_which_servers_are_meant(home, file, words, names):
    write(home / ".my.cnf", f"[client]\nsocket=/own.sock\n{file}\n")
    assert [target.name for target in resolve(*words.split())] == names.split()


async def test_ipv6(sandbox):
    server = sandbox.start("8.4", {"bind_address": "::1"})
    for words in ([f"[::1]:{server.port}"], ["-h::1", f"-P{server.port}"]):
        assert await value(resolve_one("-uapp", f"-p{server.password}", *words)) == "app@%"


def test_a_server_inherits_from_defaults_and_then_from_its_groups(config):
    config("""
defaults: {user: monitor, password: shared, port: 1, ssh: bastion}
servers:
  db1:
  db2: {host: 10.0.0.2, user: own, ssh: false, heartbeat_table: percona.heartbeat}
  db3: mysql://url:secret@h3:3
  db4: {socket: /s}
groups:
  inner: {servers: [db1], port: 7}
  prod: {servers: ["@inner", db2], port: 5, read_only: true}
""")
    found = [
        (t.name, t.address, t.user, t.password, t.ssh, t.read_only) for t in resolve("@prod", "@db3", "@db4")
    ]
    assert found == [
        ("db1", "db1:7", "monitor", "shared", "bastion", True),
        ("db2", "10.0.0.2:5", "own", "shared", None, True),
        ("db3", "h3:3", "url", "secret", "bastion", False),
        ("db4", "/s", "monitor", "shared", "bastion", False),
    ]
    alone = resolve_one("@db2", "-uother", "-pgiven", "-P9")
    assert (alone.user, alone.password, alone.port, alone.read_only) == ("other", "given", 5, True)
    assert alone.heartbeat_table == "percona.heartbeat"
    unnamed = resolve_one("db9")
    assert (unnamed.password, unnamed.ssh, unnamed.port) == ("", None, 3306)


def test_each_way_to_log_in(config, home, monkeypatch):
    write(
        home / ".my.cnf", "[client]\nhost=general\npassword=general\n[client_x]\nhost=hx\npassword=suffixed\n"
    )
    write(home / ".config/mysqltop/a.cnf", "[client]\nhost=ha\nuser=filed\npassword=filed\n")
    monkeypatch.setenv("DB_PASSWORD", "from the environment")
    config("""
defaults: {password_command: vault read}
servers:
  a: {option_file: a.cnf}
  b: {password_env: DB_PASSWORD}
  c:
  d: {password: 0123}
  e: {group_suffix: _x, password: no}
  f: {password_env: UNSET_PASSWORD}
""")
    assert [(t.host, t.password, t.password_command) for t in resolve("@a", "@b", "@c", "@d", "@e")] == [
        ("ha", "filed", ()),
        ("b", "from the environment", ()),
        ("c", "", ("/bin/sh", "-c", "vault read")),
        ("d", "0123", ()),
        ("hx", "no", ()),
    ]
    assert resolve_one("@c", "-pgiven").password_command == ()
    with pytest.raises(
        UsageError, match=r"config.yaml:9: f: the environment variable UNSET_PASSWORD is not set"
    ):
        resolve("@f")


def test_read_only_holds_however_the_server_is_reached(config):
    config("servers:\n  primary: {host: db1, read_only: true}\n  other: db2\n")
    args = parse("@other")
    (other,) = options.resolve_targets(args)
    assert not other.read_only
    assert resolve_one("DB1:3306").read_only
    assert options.resolve_more(args, " db1 ")[0].read_only
    assert options.derive_target(args, other, "db1", 3306).read_only
    assert resolve_one("@other", "--read-only").read_only
    config("defaults: {read_only: yes}")
    assert resolve_one("anything").read_only


def test_an_unknown_name(config):
    with pytest.raises(UsageError, match=r"@prod is not a server or group in .*which does not exist"):
        resolve("@prod")
    config("servers: {prod1: }")
    with pytest.raises(UsageError, match=r"did you mean @prod1\?"):
        resolve("@prod")


def test_the_password_is_asked_for_once_and_never_while_running(monkeypatch):
    answers = iter(["typed"])
    monkeypatch.setattr(options, "_ask_password", lambda: next(answers))
    args = parse("-p", "db1", "db2")
    assert [target.password for target in options.resolve_targets(args)] == ["typed", "typed"]
    assert options.resolve_more(args, "db3")[0].password == "typed"

    args = parse("--password", "mysql://u:own@db1")
    assert options.resolve_targets(args)[0].password == "own"
    with pytest.raises(UsageError, match="a password is needed"):
        options.resolve_more(args, "db3")


def test_a_discovered_server_takes_the_login_of_the_known_one():
    args = parse("mysql://u:hunter2@?socket=/s", "--ssh=box", "--ssl-mode=required")
    (known,) = options.resolve_targets(args)
    found = options.derive_target(args, known, "::2", 7)
    assert (found.name, found.socket, found.password) == ("[::2]:7", None, "hunter2")
    assert (found.user, found.ssh, found.tls) == ("u", "box", known.tls)
    assert "hunter2" not in repr((args, found, vars(args.resolver)))
