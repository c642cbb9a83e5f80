import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.parsing.sql_lexer import is_cut, scan, tokens, without


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("`a``b` . c", [("name", "`a``b` . c")]),
        ("SELECT .5", [("name", "SELECT"), ("literal", ".5")]),
        ("_utf8 'it''s' x'0f'", [("string", "_utf8 'it''s'"), ("string", "x'0f'")]),
        ("1--1 -- '", [("literal", "1"), ("literal", "1"), ("comment", "-- '")]),
        ("/*!5 a*/", [("hint", "/*!5"), ("name", "a")]),
        ("1st $t$ ' $t$", [("name", "1st"), ("literal", "$t$ ' $t$")]),
    ],
)
def test_kinds_of_token(sql, expected):
    assert [(token.lastgroup, token[0]) for token in scan(sql)] == expected


@pytest.mark.parametrize("opening", ["'", '"', "`", "/*"])
def test_what_is_never_closed_is_cut_and_is_not_blanked(opening):
    (token,) = scan(f"{opening} a")
    assert is_cut(token)
    assert without(token[0], "string", "quoted name", "comment") == token[0]


def test_hints_and_comments_are_no_tokens():
    found = tokens("SELECT /*+ BKA(t) */ `a b`.c, /* x */ (1)")
    assert [token.text for token in found] == ["SELECT", "`a b`.c", ",", "(", "1", ")"]
    assert found[1].parts == ("a b", "c")


@given(st.text("a1 .'\"`\\$(,", max_size=30))
def test_tokens_hold_all_of_the_text_in_its_places(sql):
    found = tokens(sql)
    assert all(sql.startswith(token.text, token.start) for token in found)
    assert "".join(token.text for token in found).replace(" ", "") == sql.replace(" ", "")
