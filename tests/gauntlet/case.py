"""A recorded case: a recording of a staged incident, and beside it what mysqltop must make of it.

NAME@VERSION.json             the expectation
NAME@VERSION.mysqltop         the recording, which `mysqltop replay` opens
NAME@VERSION.late.mysqltop    the samples of a first snapshot in mid-incident, if that must find it too
"""

import functools
from pathlib import Path

import msgspec
from msgspec import Struct

from mysqltop.advice.engine import Advisors
from mysqltop.advice.finding import Severity
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from tests.gauntlet.harm import Harm

RECORDINGS = Path(__file__).parent / "recordings"
# These describe the machine, which `make test` shares with whatever else runs there.
OF_THE_MACHINE = frozenset({"swapping", "disk-saturated", "disk-full", "memory-limit", "cpu-starved"})


class Expectation(Struct, kw_only=True, omit_defaults=True):
    """An `Expected`, with everything that needs a live server filled in."""

    server: str
    finding: str
    or_finding: tuple[str, ...] = ()
    severity: Severity
    sessions: tuple[int, ...] = ()
    sessions_optional: bool = False
    statement: tuple[str, ...] = ()
    client: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    clears_within: float
    mended: float | None = None
    """The clock at which its fix was begun, or None if it was not fixed."""
    fix_took: float = 0.0


class Case(Struct, kw_only=True, omit_defaults=True):
    name: str
    version: str
    topic: str
    """For a generated case, its kind of cause."""
    about: str
    baseline: bool = False
    thresholds: dict[str, dict[str, float]] = {}
    mute: frozenset[str] = frozenset()
    began: float = 0.0
    """The clock at which the trouble began."""
    held: float = 0.0
    """The clock from which it had to be diagnosed."""
    expectations: list[Expectation] = []
    """None for a healthy server."""
    also: tuple[str, ...] = ()
    """What may be raised on a healthy server."""
    harm: Harm | None = None

    @property
    def stem(self):
        return f"{self.name}@{self.version}"

    def advisors(self):
        return load_advisors(settings=AdviceSettings(self.thresholds, self.mute), user=False)

    def incident_advisors(self):
        """Load only the advisors that the rules judge, which makes a replay twice as quick."""
        return Advisors(_incident_advisors(), AdviceSettings(self.thresholds, self.mute))


@functools.cache
def _incident_advisors():
    return [advisor for advisor in load_advisors(user=False).all if advisor.kind == "incident"]


def recording_of(path, late=False):
    """The recording that goes with the expectation at `path`."""
    return path.with_suffix(".late.mysqltop" if late else ".mysqltop")


def read_case(path):
    return msgspec.json.decode(path.read_bytes(), type=Case)


def cases_in(directory):
    """The paths of the expectations."""
    return sorted(directory.glob("*@*.json"))
