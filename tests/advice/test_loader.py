import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from mysqltop.advice.loader import Advisors, load_advisors
from mysqltop.advice.read_only import why_not_read_only
from mysqltop.api.testing import PluginError, examine, history, recorded
from mysqltop.cli.main import main
from mysqltop.pipeline import Pipeline
from mysqltop.sources.schema import ON_REQUEST
from mysqltop.store.rewind import Rewind
from tests.advice.looking import checks
from tests.support.watching import watch

DOCS = Path(__file__).parents[2] / "docs"


def check(id):
    return f"- id: {id}\n  when: log_bin\n  title: Café\n  fix:\n    - text: Mend it.\n"


def python(id, declared="", body="return ()"):
    return (
        f"from mysqltop.api import *\n\n@advisor({id!r}, {declared})\ndef run(window, context):\n    {body}\n"
    )


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return directory


def own(advisors):
    return sorted(id for id in advisors.by_id if id.startswith("my-"))


def test_the_built_in_advisors_load_and_explain_themselves():
    advisors = load_advisors(user=False)
    assert advisors.problems == []
    assert [advisor.id for advisor in advisors.all if not advisor.about] == []


def test_where_plugins_load_from(tmp_path, home, monkeypatch):
    write(home / ".config/mysqltop/plugins", {"a.yml": check("my-user")})
    given = write(
        tmp_path / "given",
        {
            "deep/v1.2 checks.py": "from ._shared import ID\n" + python("x").replace("'x'", "ID"),
            "deep/_shared.py": "ID = 'my-deep'",
            "json.py": python("my-json"),
            "test_mine.py": "raise SystemExit",
            ".hidden/a.yaml": check("my-hidden"),
            "notes.txt": "not a plugin",
        },
    )
    (given / "again").symlink_to(given / "deep")
    monkeypatch.chdir(write(tmp_path / "cwd", {"a.yaml": check("my-cwd"), "plugins/a.py": python("my-cwd2")}))
    advisors = load_advisors([given, given, ""])
    assert (own(advisors), advisors.problems) == (["my-deep", "my-json", "my-user"], [])
    assert own(load_advisors(user=False)) == []


def test_a_relative_config_home_is_not_the_current_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"mysqltop/plugins/a.yaml": check("my-cwd")}))
    monkeypatch.setenv("XDG_CONFIG_HOME", ".")
    assert own(load_advisors()) == []


def installed(directory, name):
    entries = f"a = {name}_one:run\nb = {name}_many\nc = {name}_broken\nd = {name}_absent\n"
    files = {
        f"{name}-1.dist-info/entry_points.txt": f"[mysqltop.advisors]\n{entries}",
        f"{name}_one.py": python("my-one"),
        f"{name}_many/__init__.py": "",
        f"{name}_many/a.yaml": check("my-yaml"),
        f"{name}_many/b.py": python("my-python"),
        f"{name}_broken.py": "\n1 / 0",
    }
    return write(directory, files)


def test_entry_points(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(installed(tmp_path, "acme"))
    advisors = load_advisors()
    assert own(advisors) == ["my-one", "my-python", "my-yaml"]
    assert list(map(str, advisors.problems)) == [
        f"{tmp_path}/acme_broken.py:2: ZeroDivisionError: division by zero",
        "entry point d (mysqltop.advisors): ModuleNotFoundError: No module named 'acme_absent'",
    ]


@pytest.mark.parametrize("absolute", [True, False])
def test_entry_points_in_the_current_directory_are_ignored(tmp_path, monkeypatch, absolute):
    monkeypatch.chdir(installed(tmp_path, "planted"))
    monkeypatch.setattr(sys, "path", [str(tmp_path) if absolute else "", *sys.path])
    assert own(load_advisors()) == []


@pytest.mark.parametrize(
    ("text", "report"),
    [
        ("\ndef (", "2: SyntaxError"),
        ("\nimport absent_module", "2: ModuleNotFoundError"),
        ("import sys\nsys.exit(0)", "2: SystemExit"),
        ("x = 1", "1: it declares no advisor"),
        (python("x").replace("('x', )", ""), "1: it declares no advisor"),
        (python("No Spaces"), "3: the id"),
        (python(["a"]), "3: the id"),
        (python("general-log-on"), "3: the id general-log-on is taken by"),
        (python("x", "kind='other'"), "3: x: kind must"),
        (python("x", "thresholds={'a': '1'}"), "3: x: thresholds must"),
        (python("x", "sources=['SELECT 1']"), "3: x: sources must"),
        (python("x", "sources=[Source('s', Query('SELECT 1'))]"), "3: x: source s needs a tuple"),
        (python("x", "sources=[Source('status', (Query('SELECT 1'),))]"), "3: x: another source"),
        (python("x", "sources=[Source('s', (Query('DROP TABLE t'),))]"), "3: x: source s is not read-only"),
        (python("x", body="raise KeyError('\\x1b[2J\\n')"), "5: x: KeyError"),
        (b"\x89PNG\0\0\0IHDR", " not a text file"),
        (b"#" * (2 << 20), " larger than the limit"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_a_bad_plugin_is_reported_with_its_line_and_costs_only_itself(tmp_path, text, report):
    advisors = load_advisors([write(tmp_path, {"bad.py": text, "good.yaml": check("my-good")})])
    window = history(variables={"log_bin": "ON"}, seconds=0)
    assert "my-good" in [finding.id for finding in advisors.diagnose("db", {"db": window})]
    [problem] = map(str, advisors.problems)
    assert problem.startswith(f"{tmp_path}/bad.py:{report}")
    assert problem.isprintable()
    assert "s" not in [source.name for source in advisors.sources]


def test_what_is_no_plugin_directory_or_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    (tmp_path / "dangling.py").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(".")
    problems = load_advisors([tmp_path, tmp_path / "absent"]).problems
    assert sorted(Path(problem.file).name for problem in problems) == ["absent", "dangling.py", "pipe.yaml"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: re.sub(r"(?m)^ +", lambda m: "\t" * (len(m[0]) // 2), text).encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    body = "yield Finding(severity='info', title='Café')"
    write(tmp_path, {"a.yaml": save(check("a")), "b.py": save(python("b", body=body))})
    assert [f.title for f in examine(tmp_path, history(variables={"log_bin": "ON"}))] == ["Café", "Café"]


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE t SET a = 1",
        "SET GLOBAL read_only = 1",
        "CALL p()",
        "SELECT 1; DROP TABLE t",
        "SELECT 1 INTO OUTFILE '/tmp/x'",
        "SELECT 1.0INTO OUTFILE '/tmp/x'",
        "SELECT * FROM t FOR/**/UPDATE",
        "SELECT * FROM t LOCK IN SHARE MODE",
        "WITH c AS (SELECT 1) DELETE FROM t",
        "SELECT 1 /*!50000 INTO OUTFILE '/tmp/x' */",
        "SELECT 1 /*M! INTO OUTFILE '/tmp/x' */",
        "SELECT 'a\\' INTO OUTFILE '/tmp/x' -- '",
        "SELECT 1 --1 INTO @a",
        "SELECT 'unclosed",
        "select get_lock ('a', 9)",
        "SELECT SLEEP(9)",
        "SELECT @a := 1",
        "SELECT NEXT VALUE FOR s",
        "SELECT group_replication_set_as_primary('a')",
    ],
)
def test_statements_that_may_do_more_than_read(sql):
    assert why_not_read_only(sql)


def test_statements_that_only_read():
    plain = [
        "SELECT 'DROP; INTO', `update`, last_update, REPLACE(a, 'x', '') FROM t;",
        "/* it's mine */ (SELECT /*+ MAX_EXECUTION_TIME(9) */ 1) -- ; delete",
        "WITH c AS (SELECT 1) SELECT * FROM c",
        "show global status like 'Com_update'",
    ]
    sources = (*ON_REQUEST, *(source for advisor in checks().values() for source in advisor.sources))
    for sql in (*plain, *(query.sql for source in sources for query in source.queries)):
        assert why_not_read_only(sql) is None, sql


def test_the_testing_api_fails_loudly(tmp_path):
    write(tmp_path, {"bad.py": python("x", body="return 1 / 0"), "good.yaml": check("a")})
    for name, thresholds, message in (
        ("bad.py", {}, r"bad\.py:5"),
        ("good.yaml", {"x": 1}, "named x"),
        ("no", {}, "no"),
    ):
        with pytest.raises(PluginError, match=message):
            examine(tmp_path / name, history(), thresholds=thresholds)


def test_a_plugin_can_be_tested_on_a_recording(tmp_path):
    rewind, pipeline = Rewind(), Pipeline(Advisors())
    for snapshot in history(variables={"log_bin": "ON"}, seconds=20).snapshots:
        rewind.append(pipeline.add(snapshot.frame.tick))
    rewind.save(tmp_path / "past.mysqltop")
    write(tmp_path, {"a.yaml": check("a")})
    assert [f.id for f in examine(tmp_path / "a.yaml", recorded(tmp_path / "past.mysqltop"))] == ["a"]


def test_the_command_lists_and_explains(tmp_path, home, capsys):
    write(tmp_path, {"a.yaml": check("my-own") + "- id: broken\n"})
    assert main(["advisors", "--plugins", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert re.search(r"^my-own +config +Café\.$", out, re.MULTILINE)
    assert f"{tmp_path}/a.yaml:6: broken: a check needs `when`" in err
    assert main(["advisors", "--strict", "--plugins", str(tmp_path)]) == 2

    write(home, {".config/mysqltop/config.yaml": example("config.yaml")})
    capsys.readouterr()
    assert main(["advisors", "--strict", "connections-near-limit"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert "When Threads_connected > share * max_connections" in out
    assert "share = 0.9 for all servers" in out
    assert main(["advisors", "general-log"]) == 2
    assert "did you mean general-log-on?" in capsys.readouterr().err


def test_the_catalogue_is_current(capsys):
    assert main(["advisors", "--markdown"]) == 0
    current = capsys.readouterr().out == (DOCS / "advisors.md").read_text()
    assert current, "run: mysqltop advisors --markdown > docs/advisors.md"


def examples():
    """The guide's files: each block that starts with a comment that names one."""
    text = "".join((DOCS / page).read_text() for page in ("plugins.md", "howto/check.md", "configuration.md"))
    blocks = re.findall(r"```\w+\n *# (\S+\.(?:py|yaml))\n(.*?) *```", text, re.DOTALL)
    return {name: textwrap.dedent(code) for name, code in blocks}


def example(name):
    return examples()[name]


@pytest.mark.slow
def test_the_guide_s_own_tests_pass(tmp_path):
    write(tmp_path, examples())
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "my-plugins"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "2 passed" in result.stdout, result.stdout


async def test_the_guide_s_plugins_work_on_a_real_server(tmp_path, mysql84):
    advisors = load_advisors([write(tmp_path, examples()) / "my-plugins"])
    mysql84.sql("SET GLOBAL lock_wait_timeout = 31536000")
    mysql84.sql("CREATE TABLE jobs (id INT PRIMARY KEY, queue VARCHAR(9), done BOOL)")
    mysql84.sql("INSERT INTO jobs SELECT n, 'mail', FALSE FROM numbers")
    async with watch(mysql84, advisors=advisors) as watching:
        assert (await watching.finding("job-backlog")).title == "1,000 jobs wait in the mail queue"
        mysql84.sql((await watching.finding("ddl-waits-for-ever")).fix[0].sql)
        await watching.cleared("ddl-waits-for-ever")
    assert advisors.problems == []
