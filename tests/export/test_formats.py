import csv
import io
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from mysqltop.api import Finding, Fix
from mysqltop.api.testing import history
from mysqltop.export.csv_table import cell, sections
from mysqltop.export.formats import FORMATS, render
from mysqltop.export.markdown import code_block, escaped, table_block
from mysqltop.model.vitals import read_vitals
from mysqltop.text import one_line
from mysqltop.timeline import Diagnosis
from tests.support.watching import watch

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "\x1b]0;title\x07\x9b31m <script>x</script> ``` | [link](http://example.invalid) \r\n# head"
markup = st.text("ab1 \n\r\t=+-@`*_[]()<>|#&;!~.\\\x1b")


async def test_a_hostile_statement_stays_text_in_every_format(mysql84, lock_wait):
    _, waiter, _ = lock_wait(mysql84, f"UPDATE orders SET note = LEFT('{HOSTILE}', 1) WHERE id = 7")
    async with watch(mysql84) as watching:
        await watching.until(lambda now: now.locks.waits)
        moment = watching.monitor.moment
    output = {format: render(moment, format) for format in FORMATS}

    for text in output.values():
        assert not set(text) & set("\x1b\x07\x9b\r")
    document = json.loads(output["json"])
    assert yaml.safe_load(output["yaml"]) == document
    assert any(HOSTILE in (session["statement"] or "") for session in document["servers"][0]["sessions"])
    assert "<script>" in output["text"]
    html = MARKDOWN.render(output["markdown"])
    assert "&lt;script&gt;" in html
    assert "<script>" not in html and "<a " not in html
    assert str(waiter.id) in [row["id"] for row in csv.DictReader(io.StringIO(output["csv"]))]
    assert "script" not in output["openmetrics"]
    families = {family.name: family for family in text_string_to_metric_families(output["openmetrics"])}
    assert families["mysqltop_lock_waiting_sessions"].samples[0].value == 1

    for section in sections():
        rows = list(csv.reader(io.StringIO(render(moment, "csv", section))))
        assert len({len(row) for row in rows}) <= 1


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_statement_for_another_server_says_where_to_run_it(format):
    fixes = (Fix("End it.", "KILL 8", server="db3"), Fix("Or this.", "KILL 9", server="db1"))
    finding = Finding(id="slow-member", severity="warning", title="A member is slow", fix=fixes)
    output = render({"db1": Diagnosis(history(name="db1"), (finding,))}, format)
    assert "End it. On db3." in output
    assert "On db1" not in output


async def test_lock_waits_that_cannot_be_seen_are_not_counted_as_none(mysql84, lock_wait):
    lock_wait(mysql84)
    async with watch(mysql84.create_user("blind")) as watching:
        now = await watching.snapshot(lambda now: "row" in now.locks.unavailable)
        metrics = render(watching.monitor.moment, "openmetrics")
    assert "mysqltop_up" in metrics and "mysqltop_lock_wait" not in metrics
    assert "lock_waiters" not in read_vitals(now)


@given(markup)
def test_a_cell_is_never_a_formula(text):
    assert not cell(text).lstrip().startswith(("=", "+", "-", "@"))


@pytest.mark.parametrize(("value", "text"), [(-3, "-3"), (None, ""), (True, "true"), ([1, 2], "[1, 2]")])
def test_cells_that_are_not_text(value, text):
    assert cell(value) == text


@given(markup.filter(str.strip))
def test_escaped_text_renders_as_itself(text):
    _, inline, _ = MARKDOWN.parse(escaped(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", one_line(text))]


@pytest.mark.parametrize(
    "text",
    ["by_buyer of app@localhost", "SELECT * FROM t WHERE a < 1 AND b >= 2 * c", "COUNT(*) & more, 5$ or ~3!"],
)
def test_what_cannot_be_markup_gets_no_backslash(text):
    assert escaped(text) == text


@given(markup.filter(str.strip))
def test_a_table_cell_renders_as_itself(text):
    *_, inline = (token for token in MARKDOWN.parse(table_block(["a"], [[text]])) if token.type == "inline")
    assert [(token.type, token.content) for token in inline.children] == [("text", one_line(text))]


def test_a_number_is_escaped_only_where_it_would_begin_a_list():
    texts = ("4.1", "1.3M", "1. one", "12) twelve", "7.")
    assert [*map(escaped, texts)] == ["4.1", "1.3M", r"1\. one", r"12\) twelve", r"7\."]


@given(markup)
def test_nothing_ends_a_code_block_early(text):
    assert [token.type for token in MARKDOWN.parse(code_block(text))] == ["fence"]
