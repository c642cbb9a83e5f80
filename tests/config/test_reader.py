import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.cli import options
from mysqltop.cli.main import main
from mysqltop.config.files import FileError
from mysqltop.config.reader import SECTIONS, find_config, read_config
from mysqltop.config.servers import SERVER_SETTINGS
from mysqltop.config.yaml_reader import load_yaml
from mysqltop.errors import UsageError
from tests.connect.helpers import parse, write

MANUAL = Path(__file__).parents[2] / "docs/configuration.md"


@pytest.fixture
def read(tmp_path):
    return lambda text: read_config(str(write(tmp_path / "c.yaml", text)))


def test_where_the_file_is_looked_for(home, monkeypatch):
    assert find_config().servers == {}
    write(home / ".config/mysqltop/config.yaml", "theme: usual")
    assert find_config().theme == "usual"
    monkeypatch.setenv("MYSQLTOP_CONFIG", str(write(home / "e.yaml", "theme: environment")))
    assert find_config().theme == "environment"
    write(home / "n.yaml", "theme: named")
    assert find_config("~/n.yaml").theme == "named"
    with pytest.raises(UsageError, match="absent: No such file"):
        find_config("~/absent")


def test_thresholds_and_mutes_for_all_servers_for_a_group_and_for_one(read):
    advice = read("""
thresholds: {lag: {warning: 10, critical: 60}}
mute: one
servers:
  db1: {thresholds: {lag: {critical: 1e3}}, mute: ["three:key"]}
  db2:
groups:
  g: {servers: db1, mute: [two], thresholds: {lag: {warning: 0.5, critical: 5}}}
""").advice
    assert advice.for_server("db1").thresholds == {"lag": {"warning": 0.5, "critical": 1000}}
    assert advice.for_server("db1").mute == {"one", "two", "three:key"}
    assert advice.for_server("db2").thresholds == {"lag": {"warning": 10, "critical": 60}}
    assert advice.for_server("db2").mute == {"one"}


def test_a_misspelt_advisor_is_reported_with_its_line(tmp_path, capsys):
    options.load_advisors(parse("--config", write(tmp_path / "c.yaml", "theme: dark\nmute: [no-such-thing]")))
    assert re.search(r"c\.yaml:2: .*no-such-thing", capsys.readouterr().err)


def test_the_consoles_settings(read, tmp_path):
    config = read(
        "keys:\n  quit: [q, ctrl+c]\n  yes: 1\n  help:\ncolumns: {sessions: [id, user]}\nplugins: mine"
    )
    assert config.keys == {"quit": ("q", "ctrl+c"), "yes": ("1",), "help": ()}
    assert config.columns == {"sessions": ("id", "user")}
    assert config.plugins == (str(tmp_path / "mine"),)
    assert config.error("wrong", "keys", "yes").line == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "1: the file must be a mapping"),
        ("theme: x\nserver: {}", "2: unknown setting server; did you mean servers"),
        ("servers:\n  - db1", "1: servers must be a mapping"),
        ("servers:\n  a:\n    pasword: hunter2", "3: unknown setting pasword; did you mean password"),
        ("servers:\n  a: {password:hunter2}", "2: unknown setting password; put ': ' after"),
        ("servers:\n  a:\n    password: #hunter2", "3: password must be text"),
        ("servers:\n  a:\n    port: 99999", "3: a port must be"),
        ("servers:\n  a:\n    host: db1:3307", "3: a host must be"),
        ("servers:\n  a: mysql://u:hunter2", "2: a port must be"),
        ("servers:\n  a: mysql://h?ssl-mode=x", "2: ssl-mode must be"),
        ("servers:\n  a:\n    ssl_mode: on", "3: ssl-mode must be"),
        ("servers:\n  a:\n    read_only: maybe", "3: read_only must be true or false"),
        (
            "servers:\n  a:\n    read_only: true\n    read-only: false",
            "4: read_only is already set on line 3",
        ),
        ("servers:\n  a:\n    ssh: -v", "3: an SSH destination"),
        ("servers:\n  a:\n    heartbeat_table: beat", "3: a heartbeat table must be"),
        ("servers:\n  a:\n    password: x\n    password_env: X", "4: password and password_env cannot"),
        ("servers:\n  a:\n    password_command: []", "3: password_command must be"),
        ("servers:\n  a b:", "2: a name may hold only"),
        ("defaults:\n  host: db1", "2: unknown setting host"),
        ("servers: {db1: }\ngroups:\n  g:\n  - db1\n  - db2", "5: db2 is not a server or group .* mean db1"),
        ("servers: {a: }\ngroups:\n  a: [a]", "3: a is already the name of a server"),
        ("groups:\n  a: [b]\n  b: [a]", "3: group a contains itself"),
        ("groups:\n  a: {user: u}", "2: group a has no servers"),
        ("thresholds:\n  lag:\n    warning: 10s", "3: warning must be a plain number"),
        ("thresholds:\n  lag: 10", "2: lag must be a mapping"),
        ("mute:\n- a: b", "2: mute must be text"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(FileError, match=f"c.yaml:{message}") as mistake:
        read(text)
    assert "hunter2" not in str(mistake.value)


@pytest.mark.parametrize("long", ["k" * 900_000, "k " * 450_000 + "k"], ids=["a word", "words"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.yaml", "? LONG\n: 1"),
        ("config.yaml", "mute: LONG"),
        ("config.yaml", "thresholds:\n  deadlock:\n    ? LONG\n    : 1"),
        ("config.yaml", "groups: {g: LONG}"),
        ("plugins/a.yaml", "id: a\n? LONG\n: 1"),
        ("plugins/a.yaml", "{id: LONG, when: 1, title: a}"),
        ("plugins/a.yaml", "{id: a, when: 1, title: a, versions: LONG}"),
    ],
)
def test_no_message_echoes_long_text_whole(home, capsys, file, text, long):
    write(home / ".config/mysqltop" / file, text.replace("LONG", long))
    assert main(["advisors", "--strict"]) == 2
    assert 0 < len(capsys.readouterr().err) < 1200


def test_a_file_that_anyone_may_write_cannot_name_a_command(tmp_path):
    path = write(tmp_path / "c.yaml", "servers: {a: {password_command: vault}}", mode=0o666)
    with pytest.raises(FileError, match="anyone may write"):
        read_config(str(path))


NAMES = st.sampled_from(["a", "b", "servers", *SERVER_SETTINGS])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "a", "~nobody-here/x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
)


@given(st.dictionaries(st.sampled_from(SECTIONS), VALUES, max_size=2))
def test_any_shape_is_a_config_or_a_mistake_with_a_line(read, data):
    try:
        assert read(yaml.safe_dump(data)).document.data == data
    except FileError as error:
        assert error.line


def test_the_manual_has_every_setting_and_its_examples_hold(read):
    manual = MANUAL.read_text()
    assert [name for name in (*SECTIONS, *SERVER_SETTINGS) if f"`{name}`" not in manual] == []
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        assert not options.load_advisors(parse("--config", read(example).document.file)).problems


def test_a_legacy_character_is_harmless_in_a_comment_and_refused_in_a_value(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_bytes("# café\nservers:\n  db: {host: db1}  # naïve\n".encode("cp1252"))
    assert list(load_yaml(path).entries()) == ["servers"]
    path.write_bytes("servers:\n  db: {password: café}\n".encode("cp1252"))
    with pytest.raises(FileError, match=r"2.*not UTF-8"):
        load_yaml(path)
