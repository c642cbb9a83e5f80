"""All that was ever released in `mysqltop.api` is still there, and can be called as it was."""

import dataclasses
import inspect
from pathlib import Path

import pytest

from mysqltop.api import Query, Snapshot, Source, Unavailable, aliases
from mysqltop.api.host import Host
from mysqltop.api.testing import history
from tests.api import surface

RELEASED = Path(__file__).with_name("released.txt").read_text().splitlines()
ADVICE = "released, so it must keep working. If it is renamed, add its old name to mysqltop/api/aliases.py"


def former_names(owner):
    bases = getattr(owner, "__mro__", ())
    return {old: new for base in bases for old, new in aliases.MEMBERS.get(base, {}).items()}


def has(owner, name):
    name = former_names(owner).get(name, name)
    return name in surface.members(owner) or (owner is Snapshot and hasattr(history(seconds=0).now, name))


def takes_former_keywords(value):
    return isinstance(value, aliases.RenamableStruct) or hasattr(value.__init__, "__wrapped__")


def break_in_call(value, old):
    """Why a call that was written for the `old` parameters could fail now, or None."""
    new = surface.parameters(value)
    if new is None:
        return "it cannot be called"
    renamed = former_names(value) if takes_former_keywords(value) else {}
    old = [renamed.get(name.rstrip("="), name.rstrip("=")) + "=" * name.endswith("=") for name in old]
    was, now = ([name.rstrip("=") for name in each] for each in (old, new))
    positional = was[: was.index("*")] if "*" in was else was
    if now[: len(positional)] != positional or not set(was) - {"*"} <= set(now):
        return f"its parameters are now {new}"
    if required := [name for name in new if name[0] != "*" and name[-1] != "=" and name not in old]:
        return f"it now requires {required}"
    return None


def break_in(line, exported):
    """Why what the line describes no longer works, or None."""
    export, path, parameters = surface.parse(line)
    if export not in exported:
        return "it is not exported"
    value = exported[export]
    owners = surface.reached(value)
    for name in path:
        if not (owners := [owner for owner in owners if has(owner, name)]):
            return f"{name} is gone"
        present = former_names(owners[0]).get(name, name)
        value = getattr(owners[0], present, None)
        owners = [each for owner in owners for each in surface.reached(owner, present)]
    return None if parameters is None else break_in_call(value, parameters)


def test_all_that_was_released_is_there():
    assert RELEASED
    exported = surface.exports()
    broken = [f"{line}: {why}" for line in RELEASED if (why := break_in(line, exported))]
    assert not broken, "\n".join([f"This was {ADVICE}", *broken])


@pytest.mark.parametrize(
    "line",
    [
        "mysqltop.api:Gone",
        "mysqltop.api:Snapshot.gone",
        "mysqltop.api:Frame.tick.gone",
        "mysqltop.api:units.gone(value)",
        "mysqltop.api:Window.now()",
        "mysqltop.api:Window.held(seconds, condition)",
        "mysqltop.api:Window.held(condition)",
        "mysqltop.api:Window.held(condition, seconds=)",
        "mysqltop.api:Finding(*, severity, title, gone=)",
    ],
)
def test_each_kind_of_break_is_noticed(line):
    assert break_in(line, surface.exports())


def test_a_former_name_is_the_present_object():
    exported = surface.exports()
    for module, renamed in aliases.NAMES.items():
        for old, new in renamed.items():
            assert exported[f"{module}:{old}"] is exported[f"{module}:{new}"]


def test_former_keywords_and_attributes_reach_the_present_fields():
    source = Source("s", (Query("SELECT 1"),), sooner=bool, at_least_apart=3)
    assert (source.trigger, source.min_interval) == (source.sooner, source.at_least_apart) == (bool, 3)
    assert dataclasses.replace(source, at_least_apart=5).min_interval == 5

    why = {"disks": Unavailable("hidden")}
    assert Host(gaps=why) == Host(unavailable=why)
    assert Host(unavailable=why).gaps == why
    assert inspect.ismethod(history(seconds=0).now.shed)
    with pytest.raises(TypeError, match="gap"):
        Host(gap=why)
