"""How to declare a topic: its sources, its section of the snapshot, what is exported, and its panel."""

import logging
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import update_wrapper
from pathlib import PurePath
from typing import Any, Generic, Self, TypeVar, get_type_hints, overload

from mysqltop.model.section import Section, Unavailable
from mysqltop.readings import Frame, State
from mysqltop.sources.source import Source
from mysqltop.text import one_line

S = TypeVar("S", bound=Section)
T = TypeVar("T")

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Or Python would print each traceback over the console.
_logged: set[tuple[str, str]] = set()


class BaseSnapshot:
    """A snapshot without its named sections, so that the modules which build those need not import it."""

    frame: Frame
    """The readings that the sections are built from."""
    name: str
    """The server's name, as the user gave it."""
    state: State
    """up, stalled (connected, but it does not answer) or down."""
    wall: float
    """When the sample was taken, in Unix time."""
    clock: float
    """Seconds, close to `wall`, on a clock that never jumps."""

    def __init__(self, frame: Frame) -> None:
        tick = frame.tick
        self.frame, self.name, self.state = frame, tick.server, tick.state
        self.wall, self.clock = tick.wall, tick.clock
        self._derived: dict[object, Any] = {}
        self._errors: dict[str, Unavailable] = {}

    def derive(self, build: Callable[[Self], T]) -> T:
        """Return `build(self)`, which is worked out only once for this snapshot."""
        derived = self._derived
        if build not in derived:
            derived[build] = build(self)
        return derived[build]  # type: ignore[no-any-return]


def report_error(snapshot: BaseSnapshot, subject: str, error: BaseException) -> Unavailable:
    """Log an exception that building `subject` raised, and return it as the reason why that is unknown."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    place = f"{type(error).__name__} at {PurePath(frame.f_code.co_filename).name}:{line}"
    # It will recur at every tick of every server.
    if (subject, place) not in _logged:
        _logged.add((subject, place))
        _log.error("%s: cannot work out %s", snapshot.name, subject, exc_info=error)
    reason = f"internal error in {subject} ({place}: {one_line(str(error), 80)})"
    unknown = snapshot._errors[subject] = Unavailable(reason, "--debug-log FILE keeps the traceback")
    return unknown


def internal_errors(snapshot: BaseSnapshot) -> Mapping[str, Unavailable]:
    """Return, by name, the sections that were asked for and raised an exception."""
    return snapshot._errors


@dataclass(frozen=True)
class Panel:
    """A view of the console, drawn by the module of the same name in tui/panels/."""

    name: str
    """Also the name of the command that opens it. Advisors point to it by this name."""
    title: str
    key: str | None
    about: str
    modes: tuple[str, ...] = ()
    """Its ways of showing things, which one key goes through."""


def whole(section: Section) -> Section:
    """Export all the fields of a section."""
    return section


class Topic(Generic[S]):
    """A function that builds one section, with all that is declared about it. `@topic` makes one.

    Call it with a snapshot for the section, which is built once. If the function raises, the section is
    `missing`, with the reason.
    """

    def __init__(
        self,
        name: str,
        read: Callable[[Any], S],
        sources: Sequence[Source],
        export: Mapping[str, str | Callable[[S], object]] | None,
        panel: Panel | None,
        label: str | None,
        doctor: bool,
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
            raise ValueError(f"the topic's name {name!r} must be up to 64 lower-case letters, digits and _")
        section = get_type_hints(read).get("return")
        if not (isinstance(section, type) and issubclass(section, Section)):
            raise TypeError(f"{read.__name__} must be annotated as returning a subclass of Section")
        try:
            section()
        except TypeError:
            raise TypeError(f"each field of {section.__name__} needs a default") from None
        update_wrapper(self, read)
        self.name, self.sources, self.panel, self.doctor = name, tuple(sources), panel, doctor
        self.label = label or name.replace("_", " ")
        self.section: type[S] = section  # type: ignore[assignment]
        self.export = {name: whole} if export is None else dict(export)
        self.file, self.line = read.__code__.co_filename, read.__code__.co_firstlineno
        self.read = read
        self._is_attribute = False

    def __call__(self, snapshot: BaseSnapshot) -> S:
        section: S = getattr(snapshot, self.name) if self._is_attribute else snapshot.derive(self._build)
        return section

    def __set_name__(self, owner: type, name: str) -> None:
        self._is_attribute = issubclass(owner, BaseSnapshot)

    @overload
    def __get__(self, snapshot: None, owner: type) -> Self: ...
    @overload
    def __get__(self, snapshot: BaseSnapshot, owner: type) -> S: ...
    def __get__(self, snapshot: BaseSnapshot | None, owner: type) -> Self | S:
        """Act as a cached property of Snapshot."""
        if snapshot is None or not self._is_attribute:
            return self
        section = vars(snapshot)[self.name] = self._build(snapshot)
        return section

    def _build(self, snapshot: BaseSnapshot) -> S:
        try:
            section = self.read(snapshot)
            if not isinstance(section, self.section):
                raise TypeError(f"it returned {type(section).__name__}, not {self.section.__name__}")
        except (Exception, SystemExit) as error:
            return self.section(missing=report_error(snapshot, self.label, error))
        return section


def topic(
    name: str,
    *,
    sources: Sequence[Source] = (),
    export: Mapping[str, str | Callable[[Any], object]] | None = None,
    panel: Panel | None = None,
    label: str | None = None,
    doctor: bool = True,
) -> Callable[[Callable[[Any], S]], Topic[S]]:
    """Declare a topic, on the pure function that builds its section from a snapshot.

    YAML checks reach the section's fields as `name.field`. Its `sources` are sampled and recorded.
    `export` maps keys of a server's JSON to a field's name or to a function of the section; without it,
    the whole section is exported as `name`. `doctor` reports what is unavailable, under `label`: turn that
    off for what many healthy servers lack. Only a built-in topic has a `panel`.
    """
    return lambda read: Topic(name, read, sources, export, panel, label, doctor)
