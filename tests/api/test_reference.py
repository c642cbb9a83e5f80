"""The reference is current, and describes each of its members with its unit."""

import re
from pathlib import Path

from tests.api import reference

ENTRIES = {value: names.split() for chapter in reference.CORE.values() for value, names in chapter.items()}
MEMBERS = {
    f"{owner.__name__}.{name}": reference.member(owner, name) for owner in ENTRIES for name in ENTRIES[owner]
}
UNIT = re.compile(r"\b(seconds?|bytes|fraction|number of|ids?|unix time|own unit)\b", re.IGNORECASE)


def test_the_page_is_current():
    page = Path(__file__).parents[2] / "docs/api.md"
    assert page.read_text() == reference.markdown(), "run `make docs`"


def test_everything_is_described():
    assert not [
        value for value in ENTRIES if not value.__doc__ or value.__doc__.startswith(f"{value.__name__}(")
    ]
    assert not [name for name, (_, _, text) in MEMBERS.items() if not text]


def test_each_number_has_its_unit():
    numbers = {name: text for name, (_, kind, text) in MEMBERS.items() if re.match(r"int|float", kind)}
    assert numbers
    assert not [name for name, text in numbers.items() if not UNIT.search(text)]
