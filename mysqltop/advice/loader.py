"""Finding plugins: the built-in ones, the user's, and those of installed packages."""

import importlib
import itertools
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, TypeGuard

from mysqltop.advice.advisor import Advisor
from mysqltop.advice.confine import IMPORT_SECONDS, confinement
from mysqltop.advice.edges import edge_problems
from mysqltop.advice.engine import Advisors
from mysqltop.advice.entry_points import GROUP, installed_plugins
from mysqltop.advice.problem import PLUGIN_FAILURES, Problem, problem_from
from mysqltop.advice.rules.reader import read_checks
from mysqltop.advice.settings import AdviceSettings
from mysqltop.advice.validation import why_invalid_advisor, why_invalid_topic
from mysqltop.config.files import FileError, read_text
from mysqltop.model.topic import Topic
from mysqltop.model.topics import builtin_sources, builtin_topics
from mysqltop.sources.schema import ON_REQUEST

__all__ = ["Advisors", "load_advisors"]

_BUILT_IN_PACKAGE = "mysqltop.plugins"
BUILT_IN = Path(importlib.import_module(_BUILT_IN_PACKAGE).__path__[0])
MAX_ENTRIES = 5000
"""Files and directories under one plugin directory. More than that, and it is some other directory."""

Loaded = Advisor | Topic[Any] | Problem
_Found = Loaded | Path
"""A path is a file of checks, which is read once every plugin's topics are known."""

_IGNORED = re.compile(r"[_.#]|test_|conftest\.py")
_package_numbers = itertools.count()


def load_advisors(
    directories: Iterable[Path | str] = (), settings: AdviceSettings | None = None, user: bool = True
) -> Advisors:
    """The built-in advisors and those in `directories`; with `user`, also the user's and installed ones."""
    found = list(_read_directory(BUILT_IN, _BUILT_IN_PACKAGE))
    seen = {os.path.realpath(BUILT_IN)}
    for directory in (*(_user_directory() if user else ()), *directories):
        # An unset shell variable gives an empty name, which must not mean the current directory.
        if directory and (real := os.path.realpath(Path(directory).expanduser())) not in seen:
            seen.add(real)
            found += _read_path(Path(directory).expanduser())
    if user:
        found += _read_installed()
    advisors = admit(_with_checks(found), settings)
    advisors.problems += edge_problems(advisors.by_id)
    return advisors


def admit(loaded: Iterable[Loaded], settings: AdviceSettings | None = None) -> Advisors:
    """The advisors and topics that are valid. Of two with one id or name, the first stays."""
    advisors: dict[str, Advisor] = {}
    sources = {source.name: source for source in (*builtin_sources(), *ON_REQUEST)}
    topics: list[Topic[Any]] = []
    problems = []
    for item in loaded:
        if isinstance(item, Problem):
            problems.append(item)
        elif isinstance(item, Topic):
            if reason := why_invalid_topic(item, (*builtin_topics(), *topics), sources):
                problems.append(Problem(item.file, item.line, reason))
            elif item not in topics:
                topics.append(item)
                sources.update((source.name, source) for source in item.sources)
        elif isinstance(item.id, str) and advisors.get(item.id) is item:
            continue  # One plugin imported it from another.
        elif reason := why_invalid_advisor(item, advisors, sources):
            problems.append(Problem(item.file, item.line, reason))
        else:
            advisors[item.id] = item
            sources.update((source.name, source) for source in item.sources)
    return Advisors(advisors.values(), settings, problems, topics)


def read_path(path: Path) -> Iterator[Loaded]:
    """The plugins in a directory, or in one file, that is not on the import path."""
    return _with_checks(_read_path(path))


def _with_checks(found: Iterable[_Found]) -> Iterator[Loaded]:
    found = list(found)
    topics = [item for item in found if isinstance(item, Topic)]
    for item in found:
        if not isinstance(item, Path):
            yield item
            continue
        try:
            # The tests compile every built-in check, so start-up need not.
            yield from read_checks(
                read_text(item, errors="replace"), str(item), item.is_relative_to(BUILT_IN), topics
            )
        except PLUGIN_FAILURES as error:
            yield _problem(error, item)


def _problem(error: BaseException, path: Path) -> Problem:
    if isinstance(error, FileError):
        return Problem(error.path, error.line, error.reason)
    return problem_from(error, str(path))


def _read_path(path: Path) -> Iterator[_Found]:
    path = path.absolute()
    root = path.parent if os.path.isfile(path) else path  # noqa: PTH113 (it never raises)
    # A package of their own lets plugins import their helpers relatively, and shadows no other module.
    package = ModuleType(f"_mysqltop_plugins_{next(_package_numbers)}")
    package.__path__ = [str(root)]
    sys.modules[package.__name__] = package
    if root == path:
        return _read_directory(root, package.__name__)
    return _read_file(path, root, package.__name__)


def _user_directory() -> list[Path]:
    from mysqltop.config.paths import config_dir

    directory = config_dir() / "plugins"
    # A relative XDG_CONFIG_HOME or HOME would point into the current directory.
    return [directory] if directory.is_absolute() and os.path.lexists(directory) else []


def _read_directory(root: Path, package: str) -> Iterator[_Found]:
    errors: list[OSError] = []
    files: list[Path] = []
    entries = 0
    for directory, subdirectories, names in os.walk(root, onerror=errors.append, followlinks=True):
        subdirectories[:] = sorted(name for name in subdirectories if not _IGNORED.match(name))
        if (entries := entries + len(names) + len(subdirectories)) > MAX_ENTRIES:
            yield Problem(str(root), None, f"not read: it holds more than {MAX_ENTRIES:,} files")
            return
        files += (Path(directory, name) for name in sorted(names) if not _IGNORED.match(name))
    for error in errors:
        yield Problem(str(error.filename), None, f"cannot read plugins here: {error.strerror}")
    # Links can lead to one file by several paths.
    for path in {os.path.realpath(path): path for path in files}.values():
        yield from _read_file(path, root, package)


def _read_file(path: Path, root: Path, package: str) -> Iterator[_Found]:
    suffix = path.suffix.lower()
    if suffix not in (".py", ".yaml", ".yml"):
        return
    try:
        if path.exists() and not path.is_file():
            yield Problem(str(path), None, "not a regular file")
        elif suffix == ".py":
            with nullcontext() if root == BUILT_IN else confinement(IMPORT_SECONDS):
                module = _import(path, root, package)
            yield from _declared_in(module, path)
        else:
            yield path
    except PLUGIN_FAILURES as error:
        yield _problem(error, path)


def _import(path: Path, root: Path, package: str) -> ModuleType:
    *folders, stem = path.relative_to(root).with_suffix("").parts
    parent = ".".join((package, *folders))
    name = f"{parent}.{stem}"
    if name in sys.modules or not package.startswith("_mysqltop_plugins_"):
        return importlib.import_module(name)
    # Run from its text, so that any file name will do, and no cached bytecode goes stale.
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(path), parent
    try:
        exec(compile(read_text(path), str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _is_plugin(value: object) -> TypeGuard[Advisor | Topic[Any]]:
    return isinstance(value, Advisor) or (isinstance(value, Topic) and value not in builtin_topics())


def _declared_in(module: ModuleType, path: Path) -> Iterator[Loaded]:
    found = list(filter(_is_plugin, vars(module).values()))
    yield from found
    if not found:
        hint = 'decorate a function with @advisor("its-id"), or start the name of a helper file with _'
        yield Problem(str(path), 1, f"it declares no advisor: {hint}")


def _read_installed() -> Iterator[_Found]:
    for entry in installed_plugins():
        if isinstance(entry, Problem):
            yield entry
            continue
        place = f"entry point {entry.name} ({GROUP})"
        try:
            with confinement(IMPORT_SECONDS):
                target = entry.load()
            yield from _offered(target, place)
        except PLUGIN_FAILURES as error:
            frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
            own = (
                each.f_code.co_filename for each in frames if each.f_globals.get("__name__") == entry.module
            )
            yield problem_from(error, next(own, place))


def _offered(target: object, place: str) -> Iterator[_Found]:
    """An entry point names an advisor, a module of them, or a package that is laid out like plugins/."""
    if _is_plugin(target):
        yield target
    elif not isinstance(target, ModuleType):
        yield Problem(place, None, "it must name an advisor, a module or a package")
    elif folders := getattr(target, "__path__", None):
        yield from filter(_is_plugin, vars(target).values())
        for folder in folders:
            yield from _read_directory(Path(folder), target.__name__)
    else:
        yield from _declared_in(target, Path(target.__file__ or place))
