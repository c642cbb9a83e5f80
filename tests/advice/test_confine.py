"""A plugin that prints or loops costs only itself."""

import signal

import pytest

from mysqltop.advice import confine, loader
from mysqltop.advice.loader import load_advisors
from mysqltop.api.testing import history
from mysqltop.export.document import document
from mysqltop.timeline import Diagnosis

PLUGIN = """\
import time
from mysqltop.api import *

def act(where):
    if where == {where!r}:
{body}

class Mine(Section, frozen=True):
    pass

@topic("mine")
def read_mine(snapshot) -> Mine:
    act("topic")
    return Mine()

@advisor("mine", sources=[Source("mine", (Query("SELECT 1"),), when=lambda frame: act("source"))])
def mine(window, context):
    act("advisor")
    yield Finding(severity="info", title="mine")

act("import")
"""
LOOPS = {
    "spins": "while True: pass",
    "sleeps": "while True: time.sleep(9)",
    "swallows": "while True:\n    try:\n        time.sleep(9)\n    except:\n        pass",
}
PLACES = ("import", "advisor", "source", "topic")


def run(tmp_path, where, body):
    """Run each kind of plugin code twice, and give all that is said to have gone wrong."""
    indented = "\n".join(" " * 8 + line for line in body.splitlines())
    (tmp_path / "mine.py").write_text(PLUGIN.format(where=where, body=indented))
    advisors = load_advisors([tmp_path], user=False)
    for window in (history(variables={"innodb_doublewrite": "OFF"}) for _ in range(2)):
        findings = advisors.diagnose("db", {"db": window})
        assert any(finding.kind == "config" for finding in findings)
        for source in (each for each in advisors.sources if each.name == "mine"):
            try:
                source.when(window.now.frame)
            except confine.PluginStopped:
                assert where == "source"
        [server] = document({"db": Diagnosis(window, findings)}, advisors.topics)["servers"]
    return [*map(str, advisors.problems), *filter(None, [server["unavailable"].get("mine")])]


@pytest.mark.parametrize("where", PLACES)
def test_what_a_plugin_prints_goes_to_stderr(tmp_path, capsys, where):
    assert run(tmp_path, where, "print('hello')") == []
    out, err = capsys.readouterr()
    assert not out and "hello" in err


@pytest.mark.parametrize(
    ("where", "loop"),
    [*((where, "spins") for where in PLACES), ("advisor", "sleeps"), ("advisor", "swallows")],
)
@pytest.mark.slow
def test_a_plugin_that_loops_is_stopped_once_and_named(tmp_path, monkeypatch, capsys, where, loop):
    if where == "import":
        monkeypatch.setattr(loader, "IMPORT_SECONDS", 0.75)
    monkeypatch.setattr(confine, "CALL_SECONDS", 0.75)
    handler = signal.getsignal(signal.SIGALRM)
    [problem] = run(tmp_path, where, f"print('began')\n{LOOPS[loop]}")
    assert "mine" in problem and "still running after 0.75 s" in problem
    assert capsys.readouterr().err.count("began") == 1
    assert signal.getsignal(signal.SIGALRM) is handler
