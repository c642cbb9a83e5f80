import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop import units
from mysqltop.text import one_line, printable, sql_name, sql_string


@given(st.text(st.characters(max_codepoint=0x2100) | st.sampled_from("\x1b\x9b\r\ud800")))
def test_no_control_character_gets_through(text):
    assert {c for c in printable(text) if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}
    line = one_line(text, 20)
    assert len(line) <= 20
    assert len(line.splitlines()) <= 1


@pytest.mark.parametrize("text", ["it's", "back\\", "\\'; DROP TABLE t; --", "a`b", "é\n"])
def test_quoted_text_comes_back_as_it_was(mysql84, text):
    name = text.strip()
    assert mysql84.records(f"SELECT {sql_string(text)} AS {sql_name(name)}") == [{name.lower(): text}]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (units.count, 999, "999"),
        (units.count, 999.7, "1k"),
        (units.count, 8100, "8.1k"),
        (units.count, 2**64, "18.4E"),
        (units.size, 0, "0B"),
        (units.size, 12025908428, "11.2G"),
        (units.size, -2048, "-2K"),
        (units.duration, 0, "0s"),
        (units.duration, 0.012, "12ms"),
        (units.duration, 0.3, "0.3s"),
        (units.duration, 94, "94s"),
        (units.duration, 320, "5m20s"),
        (units.duration, 187200, "2d04h"),
        (units.percent, 0.34, "34%"),
    ],
)
def test_short_forms(show, value, text):
    assert show(value) == text
    assert show(None) == "?"
