"""Running every advisor over a server's window."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from mysqltop.advice.advisor import Advisor, Context
from mysqltop.advice.confine import PluginStopped, confined, is_built_in
from mysqltop.advice.finding import Finding
from mysqltop.advice.folding import fold
from mysqltop.advice.internal_errors import internal_error_findings
from mysqltop.advice.problem import PLUGIN_FAILURES, Problem, problem_from
from mysqltop.advice.providers import SKIPPED_CHECKS, for_provider
from mysqltop.advice.rules.scope import SPAN
from mysqltop.advice.settings import AdviceSettings
from mysqltop.advice.slow_window import PERIOD, slow_window
from mysqltop.errors import suggestion
from mysqltop.model.provider import provider_of
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import Topic
from mysqltop.model.window import Window
from mysqltop.readings import Frame
from mysqltop.sources.schema import ON_REQUEST
from mysqltop.sources.source import Source

MAX_FINDINGS = 100
"""From one advisor about one server at one tick."""

T = TypeVar("T")
Failures = dict[tuple[str, bool], Problem]
"""The first problem of each plugin that has failed, by its name and by whether it was stopped."""
_Tuned = tuple[Advisor, Mapping[str, float]]


class _Plan(NamedTuple):
    """The advisors that run for one server, each with its thresholds."""

    every_tick: list[_Tuned]
    slow: list[_Tuned]
    unreachable: list[_Tuned]
    mute: frozenset[str]
    need_history: dict[str, float]
    """Seconds, by id. What a slow advisor sees can be one period old."""


class Advisors:
    def __init__(
        self,
        advisors: Iterable[Advisor] = (),
        settings: AdviceSettings | None = None,
        problems: Iterable[Problem] = (),
        topics: Iterable[Topic[Any]] = (),
    ) -> None:
        self.all = tuple(advisors)
        self.by_id = {advisor.id: advisor for advisor in self.all}
        self.settings = settings or AdviceSettings()
        self.topics = tuple(topics)
        """Those that plugins declare."""
        for topic in self.topics:
            if not is_built_in(topic.read):
                topic.read = confined(topic.read)
        declared = (*(a.sources for a in self.all), *(topic.sources for topic in self.topics))
        self.sources: tuple[Source, ...] = tuple(
            {
                s.name: self._confine(s) for sources in declared for s in sources if s not in ON_REQUEST
            }.values()
        )
        """Those that are to be sampled."""
        self.problems = [*problems, *dict.fromkeys(_unknown_names(self.settings, self.by_id))]
        """It grows when an advisor fails for the first time."""
        self.on_problem: Callable[[str], object] = lambda text: None
        """Is told of each problem that arises while they run."""
        self.failures: Failures = {}
        self._examine = {
            each.id: partial(_answer, each) if is_built_in(each.examine) else confined(partial(_answer, each))
            for each in self.all
        }
        self._plans: dict[str | None, _Plan] = {}
        self._slow_sources = {"variables", *(s.name for a in self.all if a.slow for s in a.sources)}
        self._remembered: WeakKeyDictionary[Snapshot, tuple[list[float], list[Finding]]] = WeakKeyDictionary()

    def diagnose(self, name: str, windows: Mapping[str, Window]) -> tuple[Finding, ...]:
        """What is wrong with server `name`: folded, worst first, and a function of `windows` alone."""
        window, plan = windows[name], self._plan(name)
        if window.now.state != "up":
            return fold(self._run(plan.unreachable, plan.mute, name, window, windows))
        findings = self._run(plan.every_tick, plan.mute, name, window, windows)
        # Both kinds of advisor may have met the same broken section.
        slow = [each for each in self._run_slow(plan, name, window) if each not in findings]
        return fold(findings + slow)

    def not_judged(self, name: str, window: Window, found: Iterable[Finding]) -> dict[str, float]:
        """The advisors that are silent for want of history, by id, with the seconds that each needs."""
        waiting = self._plan(name).need_history
        frame = window.now.frame
        if not waiting or window.now.state != "up" or (frame.tick.imported and "status" not in frame.latest):
            return {}
        watched = window.now.clock - window.ago(max(waiting.values())).clock + 0.1
        raised = {each.id for root in found for each in root.chain} | SKIPPED_CHECKS[
            provider_of(window.now.frame)
        ]
        return {id: seconds for id, seconds in waiting.items() if watched < seconds and id not in raised}

    def adopt(self, failures: Failures) -> None:
        """Note failures, which a copy of these advisors may have met in another process."""
        for failure, problem in list(failures.items()):
            if failure not in self.failures:
                self.failures[failure] = problem
                self.problems.append(problem)
                self.on_problem(str(problem))

    def _plan(self, name: str) -> _Plan:
        key = name if name in self.settings.servers else None
        if key not in self._plans:
            settings = self.settings.for_server(name)
            tuned: list[_Tuned] = [
                (advisor, {**advisor.thresholds, **settings.thresholds.get(advisor.id, {})})
                for advisor in self.all
                if advisor.id not in settings.mute
            ]
            self._plans[key] = _Plan(
                every_tick=[each for each in tuned if not each[0].slow],
                slow=[each for each in tuned if each[0].slow],
                unreachable=[each for each in tuned if each[0].when_unreachable],
                mute=settings.mute,
                need_history={
                    each.id: min(each.needs_seconds + PERIOD * each.slow, SPAN)
                    for each, _ in tuned
                    if each.needs_seconds
                },
            )
        return self._plans[key]

    def _run_slow(self, plan: _Plan, name: str, window: Window) -> list[Finding]:
        if not plan.slow:
            return []
        thinned = slow_window(window, self._slow_sources)
        # Clocks, not the snapshots themselves, which would keep one another alive for ever.
        clocks = [snapshot.clock for snapshot in thinned.snapshots]
        known = self._remembered.get(thinned.now)
        if known is None or known[0] != clocks:
            known = clocks, self._run(plan.slow, plan.mute, name, thinned, {name: thinned})
            self._remembered[thinned.now] = known
        return known[1]

    def _run(
        self,
        advisors: Sequence[_Tuned],
        mute: frozenset[str],
        name: str,
        window: Window,
        peers: Mapping[str, Window],
    ) -> list[Finding]:
        findings: list[Finding] = []
        skipped = SKIPPED_CHECKS[provider_of(window.now.frame)]
        for advisor, thresholds in advisors:
            if advisor.id in skipped:
                continue
            try:
                if raw := self._examine[advisor.id](window, Context(thresholds, peers)):
                    by_key = {each.key: each for each in (_complete(one, advisor, name) for one in raw[::-1])}
                    findings += (
                        _fitted(each, peers)
                        for key, each in by_key.items()
                        if f"{advisor.id}:{key}" not in mute
                    )
            except PLUGIN_FAILURES as error:
                self._report(error, advisor.file, advisor.line, advisor.id)
        return findings + internal_error_findings(window.now)

    def _report(self, error: BaseException, file: str, line: int | None, subject: str) -> None:
        """Note a plugin's first failure, and that it was stopped."""
        if (failure := (subject, isinstance(error, PluginStopped))) not in self.failures:
            self.adopt({failure: problem_from(error, file, line, subject)})

    def _confine(self, source: Source) -> Source:
        """The source with a plugin's functions confined, and their failures reported."""

        def guard(function: Callable[[Frame], T] | None) -> Callable[[Frame], T] | None:
            if function is None or is_built_in(function):
                return function
            run, code = confined(function), getattr(function, "__code__", None)

            def call(frame: Frame) -> T:
                try:
                    return run(frame)
                except PLUGIN_FAILURES as error:
                    self._report(error, code.co_filename if code else "", None, f"source {source.name}")
                    raise

            return call

        queries = tuple(
            dataclasses.replace(query, applies=guard(query.applies), arguments=guard(query.arguments))
            for query in source.queries
        )
        return dataclasses.replace(
            source, queries=queries, when=guard(source.when), trigger=guard(source.trigger)
        )


def _answer(advisor: Advisor, window: Window, context: Context) -> list[Finding]:
    answer = advisor.examine(window, context)
    return [] if answer is None else list(islice(answer, MAX_FINDINGS))


def _complete(finding: object, advisor: Advisor, server: str) -> Finding:
    if not isinstance(finding, Finding):
        raise TypeError(f"an advisor must yield Finding objects, not {type(finding).__name__}")
    # Structs take any value, and a wrong one would break the screen or the export, far from its cause.
    checked = msgspec.convert(msgspec.to_builtins(finding), Finding)
    if checked.since is not None and not 0 <= checked.since < math.inf:
        raise ValueError("`since` must be a Unix time")

    def related(*ids: str) -> tuple[str, ...]:
        return tuple(id for id in ids if id not in checked.unrelated)

    return replace(
        checked,
        server=server,
        explains=related(*advisor.explains, *checked.explains),
        explained_by=related(*advisor.explained_by, *checked.explained_by),
        consequences=(),
        caused_by=None,
        root_cause=None,
        id=advisor.id,
        kind=advisor.kind,
        panel=checked.panel or advisor.panel,
        fix=tuple(fix if fix.server else fix.on(server) for fix in checked.fix),
    )


def _fitted(finding: Finding, peers: Mapping[str, Window]) -> Finding:
    """The finding with each fix in the terms of its own server's provider."""
    fixes = (
        for_provider(fix, peers[fix.server].now.frame) if fix.server and fix.server in peers else fix
        for fix in finding.fix
    )
    return replace(finding, fix=tuple(fixes))


def _unknown_names(
    settings: AdviceSettings, known: Mapping[str, Advisor], file: str = ""
) -> Iterator[Problem]:
    file = file or settings.file
    for id in sorted({*settings.thresholds, *(entry.partition(":")[0] for entry in settings.mute)}):
        if id not in known:
            yield Problem(file, settings.line, f"there is no advisor named {id}{suggestion(id, known)}")
            continue
        for name in settings.thresholds.get(id, {}):
            if name not in known[id].thresholds:
                offered = ", ".join(known[id].thresholds) or "none"
                yield Problem(file, settings.line, f"{id} has no threshold named {name}; it has {offered}")
    for server in settings.servers.values():
        yield from _unknown_names(server, known, file)
