"""Option files, held against what the real clients read from them."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.connect.defaults import Defaults, Selection
from mysqltop.errors import UsageError
from mysqltop.sandbox.install import find_program, find_tool
from tests.connect.helpers import resolve_one, value, write
from tests.support.terminal import Terminal

pytestmark = pytest.mark.usefixtures("root")


def mysql_tool(name):
    return find_program("5.7").basedir / "bin" / name


def ours(**selection):
    options = Defaults(warn=print).options(Selection(**selection))
    return [f"--{option.name}" + ("" if option.value is None else f"={option.value}") for option in options]


def theirs(client, *words):
    output = subprocess.check_output([client, *words, "--print-defaults"]).decode()
    return output.partition("\n")[2].removesuffix("\n")


def agree(client, path, *words, **selection):
    listed = "".join(f"{option} " for option in ours(file=str(path), **selection))
    assert listed == theirs(client, f"--defaults-file={path}", *words)
    return listed


@pytest.fixture(params=["mysql", "mariadb"])
def client(request):
    return mysql_tool("mysql") if request.param == "mysql" else find_tool("mariadb", "mariadb-client")


@pytest.mark.server
def test_syntax_groups_and_includes_as_the_clients_read_them(client, tmp_path):
    for name in ("b.cnf", "a.cnf", "c.txt", "a.cnf.bak"):
        write(tmp_path / "more dir" / name, f"[client]\nuser={name}\n")
    write(tmp_path / "one", "[mysqld]\nuser=no\n[mysql]\nuser=included\n[other]\n")
    text = f"""
# comment
 ; comment
[mysql]
  no-auto-rehash
prompt = '\\u@\\h [\\d]> '
[mysqld]
user = mysql
[CLIENT]   # comment
user\t=\tspaced out   # comment
user = "quoted # not a comment" # comment
user = 'it"s'
user = a#b
user = a;b=c
user = a\\sb\\\\c\\x\\
user = "unclosed # still
user =
!include {tmp_path}/one
!include {tmp_path}/absent
user = after
!includedir {tmp_path}/more dir
[client_prod]
user = suffixed
[client_test]
user = no
[mysql]
user = last"""
    path = write(tmp_path / "my.cnf", text)
    assert "--user=after --user=a.cnf --user=b.cnf --user=last" in agree(client, path)
    assert "suffixed" in agree(client, path, "--defaults-group-suffix=_prod", group_suffix="_prod")


@pytest.mark.server
@given(values=st.lists(st.text("ab '\"\\#;=stn\t", max_size=8), min_size=10, max_size=10))
def test_any_value_as_the_clients_read_it(client, tmp_path, values):
    # The clients read past the end of a value that is one quote, or that ends in an escaped one.
    lines = [f"user = {value}\n" for value in values if "\\'" not in value and '\\"' not in value]
    agree(client, write(tmp_path / "my.cnf", "[client]\n" + "".join(lines)))


@pytest.mark.server
def test_a_login_path_made_by_mysql_config_editor(mysql57, home, tmp_path):
    password = "pä;ss wo'rd="  # No #: this version of the editor does not quote, so its own client fails.
    mysql57.sql("CREATE USER 'saved'@'%%' IDENTIFIED BY %s", [password])
    editor = [mysql_tool("mysql_config_editor"), "set"]
    subprocess.run([*editor, "--user=general", "--host=elsewhere"], check=True)
    where = ["--login-path=prod", "--user=saved", f"--host={mysql57.host}", f"--port={mysql57.port}"]
    with Terminal([*editor, *where, "--password"]) as terminal:
        terminal.expect("Enter password:")
        terminal.send(password + "\n")
        assert terminal.exit_status() == 0
    own = "--defaults-file=" + str(write(tmp_path / "my.cnf", "[client]\nuser=file\n"))

    for words in (["--login-path=prod"], [own, "--login-path=prod"], ["--no-defaults", "--login-path=prod"]):
        target = resolve_one(*words)
        assert (target.user, target.password, target.name) == ("saved", password, mysql57.name)
    asked = [mysql_tool("mysql"), own, "--login-path=prod", "-Nse", "SELECT CURRENT_USER()"]
    assert subprocess.check_output(asked).strip() == b"saved@%"
    assert resolve_one(own).user == "general"
    assert resolve_one(own, "--no-login-paths").user == "file"
    with pytest.raises(UsageError, match="no login path staging"):
        resolve_one("--login-path=staging")
    (home / ".mylogin.cnf").chmod(0o644)
    assert resolve_one(own).user == "file"


def test_a_damaged_login_file(home):
    write(home / ".mylogin.cnf", "[client]\nuser = written by hand\npassword = hunter2\n")
    with pytest.raises(UsageError, match=r"\.mylogin\.cnf: it is damaged"):
        resolve_one()


def test_each_file_overrides_those_before_it(root, home, monkeypatch):
    monkeypatch.setenv("MYSQL_HOME", str(home / "server"))
    files = [
        root / "etc/my.cnf",
        root / "etc/mysql/my.cnf",
        home / "server/my.cnf",
        home / "x",
        home / ".my.cnf",
    ]
    write(home / "x", "")
    for number, path in enumerate(files):
        write(path, f"[client]\nuser=u{number}\n")
        assert resolve_one("--defaults-extra-file=~/x").user == f"u{number}"
    assert resolve_one("--defaults-file", files[0]).user == "u0"
    assert not resolve_one("--no-defaults").user.startswith(("u0", "u4"))


def test_the_environment_yields_to_files_and_they_to_options(home, monkeypatch):
    for name, text in {"HOST": "db1", "TCP_PORT": "1", "PWD": "env", "GROUP_SUFFIX": "_b"}.items():
        monkeypatch.setenv(f"MYSQL_{name}", text)
    monkeypatch.setenv("LIBMYSQL_ENABLE_CLEARTEXT_PLUGIN", "Y")
    target = resolve_one()
    assert (target.name, target.password, target.cleartext) == ("db1:1", "env", True)
    write(
        home / ".my.cnf", "[client-server]\nport=2\n[client_b]\npass=file\nloose_enable_cleartext_plugin=0\n"
    )
    target = resolve_one()
    assert (target.name, target.password, target.cleartext) == ("db1:2", "file", False)
    assert (resolve_one("-P3").port, resolve_one("-P3", "db2:4").port) == (3, 4)
    assert resolve_one("--skip-password").password == resolve_one("--password=").password == ""
    assert resolve_one("-pgiven", "mysql://u:own@db1").password == "own"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(home, encoding, newline):
    write(
        home / ".my.cnf", "[client] \n\tpassword = 'pä😀' \t\nport=7".replace("\n", newline).encode(encoding)
    )
    target = resolve_one("db1")
    assert (target.password, target.port) == ("pä😀", 7)


def test_a_password_that_is_not_utf8_keeps_its_bytes(home):
    write(home / ".my.cnf", b"[client]\npassword=p\xe4\n")
    assert resolve_one().password.encode(errors="surrogateescape") == b"p\xe4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("password=hunter2", ":1: an option comes before any group"),
        ("\n[client\n", ":2: a group's name lacks"),
        ("[client]\nport=hunter2", ":2: a port must be"),
        ("[client]\n\nssl_mode=hunter2", ":3: ssl-mode must be"),
        ("[client]\nuser", ":2: user needs a value"),
        ("!include", ":1: !include needs a path"),
        ("#" * (2 << 20), ": larger than the limit of 1M"),
        ("\x7fELF\0\0\1", ": not a text file"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_mistake_is_named_with_its_line(home, text, message):
    write(home / ".my.cnf", text)
    with pytest.raises(UsageError) as mistake:
        resolve_one()
    assert f".my.cnf{message}" in str(mistake.value)
    assert "hunter2" not in str(mistake.value)


@pytest.mark.parametrize("option", ["--defaults-file", "--defaults-extra-file"])
def test_a_named_file_must_be_there(home, option):
    with pytest.raises(UsageError, match="absent: No such file"):
        resolve_one(option, home / "absent")
    with pytest.raises(UsageError, match="Is a directory"):
        resolve_one(option, home)
    assert resolve_one(option, "/dev/null", "db1").name == "db1:3306"


def test_a_file_that_anyone_may_write_is_ignored(home, capsys):
    write(home / ".my.cnf", "[client]\nhost=planted\n", mode=0o666)
    assert resolve_one().host == "localhost"
    assert "anyone may write" in capsys.readouterr().err


def test_includes_that_loop_or_multiply_end(home):
    write(home / ".my.cnf", f"[client]\n!include {home}/.my.cnf\n!include {home}/1\n")
    for level in range(1, 9):
        write(home / str(level), f"[client]\nuser=u{level}\n" + f"!include {home}/{level + 1}\n" * 30)
    assert resolve_one().user == "u8"


async def test_with_no_target_it_finds_the_default_socket(server, root, home):
    (root / "var/lib/mysql").mkdir(parents=True)
    (root / "var/lib/mysql/mysql.sock").symlink_to(server.socket)
    write(home / ".my.cnf", f"[client]\nuser=root\npassword={server.password}\n")
    assert await value(resolve_one()) == "root@localhost"
