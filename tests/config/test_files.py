import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.config.files import FileError, decode, read_text
from mysqltop.config.yaml_reader import load_yaml, parse_yaml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_editors_save_it(encoding, newline):
    assert decode(f"a: é€{newline}b{newline}".encode(encoding)) == "a: é€\nb\n"


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("cp1252", "f:2: .*save the file as UTF-8"),
        *((name, "f: not a text file in UTF-8") for name in ("utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_an_encoding_that_the_file_does_not_declare_is_not_guessed(tmp_path, encoding, message):
    (tmp_path / "f").write_bytes("a: 1\nb: é€\n".encode(encoding))
    with pytest.raises(FileError, match=message):
        read_text(tmp_path / "f")


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "big").write_text("x" * 11)
    for path, cause in (("absent", "No such file"), ("", "Is a directory"), ("big", "limit of 10B")):
        with pytest.raises(FileError, match=cause):
            read_text(tmp_path / path, limit=10)


def test_every_value_knows_its_line(tmp_path):
    (tmp_path / "f").write_text("---\n# note\na:\n\tb: 1\t\n\tc:\n\t\t- x\n\t\t- on: 010\n---\n")
    document = load_yaml(tmp_path / "f")
    assert document.data == {"a": {"b": 1, "c": ["x", {"on": 10}]}}
    assert [document.at(*keys).line for keys in (["a"], ["a", "b"], ["a", "c", 1], ["a", "c", 9])] == [
        3,
        4,
        7,
        5,
    ]
    assert document.at("a", "c", 1, "on").text() == "010"
    assert str(document.error("wrong", "a", "b")).endswith("f:4: wrong")


def test_no_break_spaces_from_a_web_page_count_only_within_a_value():
    text = "a:~x~y\nb:\n~~-~1".replace("~", "\xa0")
    assert parse_yaml(text, "f").data == {"a": "x\xa0y", "b": [1]}


def test_anchors_and_merges():
    assert parse_yaml("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}", "f").data["b"] == {"p": 1, "q": 3}


WORDS = st.text("ab: #'\"-é1", max_size=6)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@given(DATA, st.booleans())
def test_what_yaml_writes_is_read_back(data, flow):
    assert parse_yaml(yaml.safe_dump(data, default_flow_style=flow), "f").data == data


@given(st.text("a1:-[]{},&*!|>'\"#%?< \t\n\x1b", max_size=25))
def test_any_text_is_data_or_one_line(text):
    try:
        assert parse_yaml(text, "f").file == "f"
    except FileError as error:
        assert "\n" not in str(error)


def multiplied(form):
    levels = (f"l{n + 1}: &l{n + 1} " + form % ", ".join([f"*l{n}"] * 9) for n in range(12))
    return "l0: &l0 {a: 1}\n" + "\n".join(levels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "f:3: a is already set on line 1"),
        ("a: 1\nb: 'hunter2\nc: 1\nd: 1", "f:2: not valid YAML"),
        ("a: 1\nb: *hunter2", "f:2: not valid YAML"),
        ("a: 1\nb: @hunter2", "f:2: not valid YAML"),
        ("a: 1\nb: !hunter2", "f:2: tags are not supported"),
        ("a: !!python/name:os.getcwd", "f:1: tags are not supported"),
        ("a:\n\tb: 1\n  c: 2", "f:3: .*indented with tabs and some with spaces"),
        ("a: 1\n---\nb: 1", "f:3: a second document"),
        ("a: 1\nb: \x1b", "f:2: a control character"),
        ("[" * 51 + "]" * 51, "nested deeper than the limit"),
        ("[" * 100_000, "nest"),
        ("a: &a [*a]", "nested deeper than the limit"),
        ("a: &a {<<: *a}", "nested deeper than the limit"),
        (multiplied("[%s]"), "more values than the limit"),
        (multiplied("{<<: [%s]}"), "more values than the limit"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(FileError, match=message) as mistake:
        parse_yaml(text, "f")
    assert "hunter2" not in str(mistake.value)
