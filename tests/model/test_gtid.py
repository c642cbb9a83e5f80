"""GTID arithmetic, against Python's sets and against a server's own functions."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.model.gtid import parse_position, parse_set

A, B = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "ffffffff-0000-11e1-9e33-c80aa9429562"

gtids = st.frozensets(
    st.tuples(st.sampled_from([A, B]), st.sampled_from(["", "a", "_b1"]), st.integers(1, 14))
)


def text_of(members):
    return ",\n".join(
        ":".join(filter(None, (uuid, tag, str(number)))) for uuid, tag, number in sorted(members)
    )


def members_of(found):
    return {
        (*origin, number)
        for origin, spans in found.spans.items()
        for first, last in spans
        for number in range(first, last + 1)
    }


@given(gtids, gtids)
def test_operations_agree_with_sets(left, right):
    one, other = parse_set(text_of(left)), parse_set(text_of(right))
    assert one - other == parse_set(text_of(left - right))
    assert one | other == parse_set(text_of(left | right))
    assert one & other == parse_set(text_of(left & right))
    assert one.count == len(left)
    assert parse_set(str(one)) == one
    highest = {(uuid, tag): number for uuid, tag, number in sorted(right)}
    assert members_of(one.beyond(other)) == {g for g in left if g[2] > highest.get(g[:2], 99)}
    assert members_of(other.gaps()) == {(*o, n) for o, top in highest.items() for n in range(1, top)} - right


@given(st.text(alphabet=":-,\n 019a_٣") | st.text())
def test_any_text_parses_or_is_unknown(text):
    for candidate in (text, f"{A}:{text}"):
        found = parse_set(candidate)
        assert found is None or parse_set(str(found)) == found
    position = parse_position(text)
    assert position is None or parse_position(str(position)) == position


@pytest.mark.parametrize(
    "text", [None, "0-1-5", f"{A}:0", f"{A}:5-3", f"{A}:1-", f"{A}:1,3e11fa", f"{A}:{'9' * 9999}"]
)
def test_what_is_no_set_is_unknown_rather_than_empty(text):
    assert parse_set(text) is None


def test_a_tag_applies_until_the_next_tag_or_uuid():
    found = parse_set(f"{A.upper()}:1-3:Batch:1-2:9:z:4,\n{B}:7")
    assert str(found) == f"{A}:1-3:batch:1-2:9:z:4,{B}:7"
    assert found.count == 8


def test_tens_of_thousands_of_gaps_and_the_largest_number():
    odd = parse_set(A + "".join(f":{number}" for number in range(1, 100_000, 2)))
    everything = parse_set(f"{A}:1-{2**63 - 2}")
    assert odd.gaps().count == 49_999
    assert (everything - odd).count == 2**63 - 2 - 50_000
    assert (everything - odd) | odd == everything


def test_mariadb_domains_are_counted_apart():
    received, applied = parse_position("0-1-20,\n1-2-5,7-9-3"), parse_position("0-3-15,1-2-5,2-1-99")
    assert received.beyond(applied) == {0: (16, 20), 7: (1, 3)}
    assert str(parse_position("0-1-20,0-2-8") - parse_position("0-1-25,0-2-7")) == "0-2-8"


def test_subtraction_is_spelt_as_the_server_spells_it(mysql84):
    chance = random.Random(1)
    for _ in range(40):
        left, right = (
            text_of(
                {
                    (chance.choice([A, B]), chance.choice(["", "a", "t_2"]), chance.randint(1, 12))
                    for _ in range(30)
                }
            )
            for _ in range(2)
        )
        theirs = mysql84.value("SELECT GTID_SUBTRACT(%s, %s)", [left, right])
        assert str(parse_set(left) - parse_set(right)) == theirs.replace("\n", "")
