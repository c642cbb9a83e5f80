import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.connect import answers
from mysqltop.connect.answers import MAX_PAYLOAD, Answer, Memo, Packets, ProtocolError
from mysqltop.errors import ServerError

LONGLONG, DOUBLE, VARCHAR = 8, 5, 253
EOF = b"\xfe\0\0\x02\0"


def packet(payload):
    return len(payload).to_bytes(3, "little") + b"\0" + payload


def cell(value):
    if value is None:
        return b"\xfb"
    data = value if isinstance(value, bytes) else str(value).encode()
    return (bytes([len(data)]) if len(data) < 251 else b"\xfc" + len(data).to_bytes(2, "little")) + data


def answer(columns, rows):
    definitions = [
        b"".join(map(cell, ("def", "", "", "", name, ""))) + b"\x0c" + bytes(6) + bytes([kind]) + bytes(5)
        for name, kind in columns.items()
    ]
    payloads = [bytes([len(columns)]), *definitions, EOF, *(b"".join(map(cell, row)) for row in rows), EOF]
    return b"".join(map(packet, payloads))


def or_null(values):
    return st.none() | values


ROWS = st.lists(
    st.tuples(
        or_null(st.text(max_size=300)),
        or_null(st.integers(-(2**70), 2**70)),
        or_null(st.floats(allow_nan=False)),
    ),
    max_size=6,
)


@given(st.lists(ROWS, min_size=1, max_size=3), st.integers(1, 200))
def test_rows_come_back_however_the_stream_is_cut(ticks, step):
    memo = Memo()
    for rows in ticks:
        data = answer({"Text": VARCHAR, "N": LONGLONG, "x": DOUBLE}, rows)
        reader = Answer(memo)
        *early, last = [reader.feed(data[at : at + step]) for at in range(0, len(data), step)]
        assert not any(early)
        assert last == (("text", "n", "x"), rows)


@given(st.data())
def test_a_damaged_answer_raises_nothing_but_a_server_error(draw):
    data = bytearray(answer({"a": VARCHAR, "b": LONGLONG}, [("x", 1), ("", None)]))
    for at in draw.draw(st.lists(st.integers(0, len(data) - 1), min_size=1, max_size=3)):
        data[at] = draw.draw(st.sampled_from([0, 1, 9, 0xFB, 0xFC, 0xFD, 0xFE, 0xFF]))
    try:
        result = Answer(Memo()).feed(bytes(data))
    except ServerError as error:
        assert "\n" not in str(error)
    else:
        assert result is None or all(len(row) == len(result.columns) for row in result.rows)


def test_remembered_rows_are_forgotten_when_a_column_changes_type():
    memo = Memo()
    assert Answer(memo).feed(answer({"a": VARCHAR}, [("1",)])).rows == [("1",)]
    assert Answer(memo).feed(answer({"a": LONGLONG}, [("1",)])).rows == [(1,)]


def test_rows_whose_32_bit_hashes_collide_are_told_apart(monkeypatch):
    def narrow(payload):
        return hash(payload) % 2**32 - 2**31 if payload.endswith(b".") else -1

    monkeypatch.setattr(answers, "hash", narrow, raising=False)
    monkeypatch.setattr(answers, "_hash", answers._wide_hash)
    memo = Memo()
    for rows in ([(1,), (2,)], [(3,), (1,)]):
        assert Answer(memo).feed(answer({"n": LONGLONG}, rows)).rows == rows


def test_only_the_last_answer_is_remembered():
    memo = Memo()
    for number in range(10):
        Answer(memo).feed(answer({"a": LONGLONG}, [(number,)]))
    assert memo.rows == [(9,)]


@given(st.lists(st.lists(st.integers(0, 9), max_size=8, unique=True), min_size=2, max_size=4))
def test_a_row_that_comes_again_is_the_same_object_wherever_it_has_moved(ticks):
    memo, before = Memo(), []
    for numbers in ticks:
        expected = [(number,) for number in numbers]
        rows = Answer(memo).feed(answer({"a": LONGLONG}, expected)).rows
        assert rows == expected
        assert all(old is new for old in before for new in rows if old == new)
        before = rows


def test_text_in_a_number_column_stays_text():
    assert Answer(Memo()).feed(answer({"a": LONGLONG}, [("n/a",), ("",)])).rows == [("n/a",), ("",)]


@pytest.mark.parametrize("beyond", [0, 1])
def test_a_payload_goes_on_over_packets(beyond):
    data = packet(b"x" * MAX_PAYLOAD) + packet(b"y" * beyond) + packet(b"z")
    assert [len(payload) for payload in Packets().feed(data)] == [MAX_PAYLOAD + beyond, 1]


def test_a_request_for_a_local_file_is_refused():
    with pytest.raises(ProtocolError, match="local file"):
        Answer(Memo()).feed(packet(b"\xfbdata.csv"))
