import asyncio
import json
import re
import subprocess
from datetime import datetime
from html.parser import HTMLParser

import pytest

from mysqltop.cli import progress
from mysqltop.cli.main import main
from mysqltop.store.open import open_past
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import show_time
from tests.store.recorded import block_an_order
from tests.support.watching import watch

HOSTILE = '</code></td><script>document.title="x"</script><img src=x> | [a](http://b) ``` \x1b[2J é'


@pytest.fixture(scope="module")
def incident(module_sandbox, tmp_path_factory):
    """A recording of two servers, one of which has a setting changed and then a lock wait that ends."""
    server, bystander = module_sandbox.start("8.4"), module_sandbox.start("mariadb")
    path, rewind = tmp_path_factory.mktemp("incident") / "r", Rewind()

    async def stage():
        async with watch(server, bystander) as watching:
            watching.monitor.subscribe(rewind.append)
            await watching.ticks(3)
            server.sql("SET GLOBAL max_connections = 321")
            await watching.until(lambda now: now.server.max_connections == 321)
            culprit, victims = await asyncio.to_thread(block_an_order, server, HOSTILE)
            await watching.finding("row-lock-wait", lambda finding: len(finding.victims) == 3)
            await watching.until(lambda now: now.frame.age("blocker_history") == 0)
            culprit.run("ROLLBACK")
            await watching.cleared("row-lock-wait")
            watching.monitor.hurry(watching.name)
            await watching.ticks(8)
            return culprit.id, sorted(victim.id for victim in victims)

    with bystander.load("SELECT SLEEP(0.5), 'private'", pause=0):
        culprit, victims = asyncio.run(stage())
    rewind.save(path)
    names = [f"{each.host}:{each.port}" for each in (server, bystander)]
    server.stop()
    bystander.stop()
    return path, names, culprit, victims


@pytest.fixture
def report(incident, capsys):
    def report(*arguments, path=incident[0]):
        assert main(["report", str(path), *arguments]) == 0
        return capsys.readouterr().out

    return report


def lock_wait(printed):
    (episode,) = (each for each in json.loads(printed)["episodes"] if each["id"] == "row-lock-wait")
    return episode


def unix(iso):
    return datetime.fromisoformat(iso).timestamp()


def test_json_tells_the_whole_episode(incident, report):
    path, names, culprit, victims = incident
    printed = report("--format", "json")
    story, episode = json.loads(printed), lock_wait(printed)
    assert (story["schema"], story["samples"]) == (1, len(list(open_past(path).ticks())))
    assert (episode["server"], episode["sessions"], sorted(episode["victims"])) == (
        names[0],
        [culprit],
        victims,
    )
    assert story["start"] < episode["detected"] < episode["end"] < story["end"]
    assert episode["seconds"] == pytest.approx(unix(episode["end"]) - unix(episode["start"]), abs=0.01)
    assert HOSTILE in episode["culprits"][0]["statement"]
    assert f"KILL {culprit}" in [fix["sql"] for fix in episode["fix"]]
    assert any(
        re.match("max_connections changed from .* to 321", e["text"]) for e in episode["changed_before"]
    )
    assert printed.rstrip("\n").isprintable()


def test_the_busiest_statements_come_from_digests_or_else_from_sessions(incident, report):
    servers = {server["name"]: server for server in json.loads(report("--format", "json"))["servers"]}
    counted, sampled = (servers[name]["statements"][0] for name in incident[1])
    assert (counted["text"].startswith("UPDATE `orders`"), counted["calls"] >= 3) == (True, True)
    assert (sampled["text"], sampled["calls"]) == ("SELECT SLEEP(?), ?", None)
    assert {chart["name"]: chart["most"] for chart in servers[incident[1][0]]["charts"]}["lock_waiters"] == 3


def test_markdown_keeps_a_statement_as_text(incident, report):
    printed = report()
    assert f"KILL {incident[2]};" in printed
    assert "\x1b" not in printed
    prose = re.sub(r"^(`{3,})sql\n.*?^\1$", "", printed, flags=re.DOTALL | re.MULTILINE)
    assert "script" in prose
    assert not re.search(r"(?<!\\)[<\[`]", prose)
    for table in re.findall(r"(?:^\|.*\n)+", prose, flags=re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {f"#{value}" for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_in_a_real_browser(incident, report, tmp_path):
    (tmp_path / "report.html").write_text(report("--format", "html"))
    quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}", *quiet]
    command = [
        "chromium",
        *options,
        "--enable-logging=stderr",
        "--dump-dom",
        (tmp_path / "report.html").as_uri(),
    ]
    browser = subprocess.run(command, capture_output=True, text=True, check=True)
    page = Page(browser.stdout)
    assert "CONSOLE" not in browser.stderr
    assert not {"script", "img", "link"} & set(page.tags)
    assert page.tags.count("svg") >= 2
    assert page.links
    assert set(page.links) <= page.ids
    assert '<script>document.title="x"</script>' in page.text
    assert f"KILL {incident[2]};" in page.text


def test_a_part_of_the_recording_or_of_the_fleet(incident, report):
    episode = lock_wait(report("--format", "json"))
    before = json.loads(report("--format", "json", "--until", show_time(unix(episode["detected"]) - 1.5)))
    after = json.loads(report("--format", "json", "--server", incident[1][1]))
    assert "row-lock-wait" not in [each["id"] for each in before["episodes"] + after["episodes"]]
    assert [server["name"] for server in after["servers"]] == incident[1][1:]
    under_way = lock_wait(report("--format", "json", "--since", episode["detected"]))
    assert {**under_way, "changed_before": None} == {**episode, "changed_before": None}


def test_a_cut_shows_the_same_moment_and_overwrites_nothing(incident, report, tmp_path, capsys):
    detected = lock_wait(report("--format", "json"))["detected"]
    cut = ["cut", str(incident[0]), "-o", str(tmp_path / "cut"), "--server", incident[1][0]]
    assert main([*cut, "--until", detected]) == 0
    findings = []
    for source in (["--from", str(tmp_path / "cut")], ["--from", str(incident[0]), "--at", detected]):
        assert main(["snapshot", "--format", "json", *source]) == 0
        servers = json.loads(capsys.readouterr().out)["servers"]
        findings += [server["findings"] for server in servers if server["name"] == incident[1][0]]
    assert findings[0] == findings[1]
    assert findings[0][0]["id"] == "row-lock-wait"
    assert main(cut) == 2
    assert "already exists" in capsys.readouterr().err


def test_damage_is_told_and_progress_stays_off_stdout(incident, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_START", 0)
    (tmp_path / "r").write_bytes(incident[0].read_bytes()[:-5])
    assert main(["report", str(tmp_path / "r"), "--format", "json"]) == 0
    printed = capsys.readouterr()
    assert "cut short" in json.loads(printed.out)["damage"][0]
    assert re.search(r"diagnosing, \d+%\n.*cut short", printed.err, re.DOTALL)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--server", "db9"], "no server named db9"),
        (["--since", "1999-01-01", "--until", "1999-01-02"], "outside"),
    ],
)
def test_a_choice_that_selects_nothing_is_refused(incident, capsys, arguments, complaint):
    assert main(["report", str(incident[0]), *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_a_review_opens_with_what_happened_and_what_ended_it(incident, report):
    opening = report().partition("## Timeline")[0]
    assert re.findall(r"^\*\*(.*?)\.\*\*", opening, re.MULTILINE) == [
        "What happened",
        "Effect",
        "Cause",
        "End",
    ]
    assert "Sessions waiting for a lock peaked at 3" in opening
    assert f"when session {incident[2]} ended its transaction" in opening
    assert "commit or roll back" in opening and "KILL" not in opening


@pytest.mark.versions("5.7", "8.4")
async def test_a_blocker_is_shown_with_its_whole_transaction(server, tmp_path, capsys):
    rewind, blocker, victim = Rewind(), server.session(), server.session()
    statements = ["BEGIN", "UPDATE orders SET note = 'private' WHERE id = 7", "SELECT 1"]
    for statement in ("DELETE FROM orders WHERE id = -1", *statements):
        blocker.run(statement)
    victim.start("UPDATE orders SET note = 'later' WHERE id = 7")
    async with watch(server) as watching:
        watching.monitor.subscribe(rewind.append)
        await watching.finding("row-lock-wait")
        await watching.until(lambda now: now.frame.age("blocker_history") == 0)
    blocker.run("ROLLBACK")
    rewind.save(tmp_path / "r")

    def printed(*options):
        assert main(["report", str(tmp_path / "r"), *options]) == 0
        return capsys.readouterr().out

    assert lock_wait(printed("--format", "json"))["culprits"][0]["transaction"] == statements
    assert f"a transaction that had run {statements[1]}" in printed()
    redacted = printed("--redact")
    assert "private" not in redacted and "had run UPDATE orders SET note = ?" in redacted
