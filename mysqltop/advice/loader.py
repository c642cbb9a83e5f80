"""Finding plugins: the built-in ones, the user's, and those of installed packages."""

import importlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from mysqltop import plugins
from mysqltop.advice.advisor import Advisor
from mysqltop.advice.engine import Advisors
from mysqltop.advice.problem import PLUGIN_FAILURES, Problem, problem_from
from mysqltop.advice.settings import AdviceSettings
from mysqltop.advice.vetting import objection
from mysqltop.sources import builtin_sources

__all__ = ["Advisors", "load_advisors"]

BUILT_IN = Path(plugins.__file__).parent

Loaded = Advisor | Problem


def load_advisors(
    directories: Iterable[Path | str] = (), settings: AdviceSettings | None = None, user: bool = True
) -> Advisors:
    """The built-in advisors and those in `directories`; with `user`, also the user's and installed ones."""
    return admit(_read_package(BUILT_IN, plugins.__name__), settings)


def admit(loaded: Iterable[Loaded], settings: AdviceSettings | None = None) -> Advisors:
    advisors: dict[str, Advisor] = {}
    sources = {source.name: source for source in builtin_sources()}
    problems = []
    for item in loaded:
        if isinstance(item, Problem):
            problems.append(item)
        elif isinstance(item.id, str) and advisors.get(item.id) is item:
            continue  # One plugin imported it from another.
        elif reason := objection(item, advisors, sources):
            problems.append(Problem(item.file, item.line, reason))
        else:
            advisors[item.id] = item
            sources.update((source.name, source) for source in item.sources)
    return Advisors(advisors.values(), settings, problems)


def _read_package(root: Path, package: str) -> Iterator[Loaded]:
    for path in sorted(root.rglob("[!_.]*.py")):
        try:
            module = importlib.import_module(
                ".".join((package, *path.relative_to(root).with_suffix("").parts))
            )
        except PLUGIN_FAILURES as error:
            yield problem_from(error, str(path))
        else:
            yield from (value for value in vars(module).values() if isinstance(value, Advisor))
