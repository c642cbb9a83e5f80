"""Replaying a recorded case through today's advisors, under the gauntlet's rules 1 and 3."""

from functools import cached_property

from mysqltop.pipeline import Pipeline
from mysqltop.store.recording.reader import Recording
from tests.gauntlet import rules
from tests.gauntlet.case import read_case, recording_of


def _play(path, advisors):
    pipeline = Pipeline(advisors)
    played = []
    for tick in Recording(path).ticks():
        pipeline.add(tick)
        played.append((tick.clock, dict(pipeline.moment)))
    return played


class Replay:
    def __init__(self, path):
        self.case = case = read_case(path)
        advisors = case.incident_advisors()
        at_loading = len(advisors.problems)
        self.moments = _play(recording_of(path), advisors)
        """Each with its clock."""
        late = recording_of(path, late=True)
        self.late = _play(late, advisors)[-1][1] if late.exists() else None
        """What a first snapshot in mid-incident gives."""
        self._broken = advisors.problems[at_loading:]

    def between(self, start, end):
        return [(clock, moment) for clock, moment in self.moments if start <= clock <= end]

    @property
    def mended(self):
        """The clock at which the first fix was begun."""
        return min(expected.mended or self.moments[-1][0] for expected in self.case.expectations)

    @cached_property
    def seconds(self):
        """From the trouble beginning until it was rightly diagnosed, or None."""
        case = self.case
        if case.expectations:
            for clock, moment in self.between(case.began, self.mended):
                if not rules.fault(moment, case.expectations):
                    return clock - case.began
        return None

    @cached_property
    def fault(self):
        """The first rule that is broken, or None."""
        if self._broken:
            return f"an advisor is broken: {self._broken[0]}"
        if not self.case.expectations:
            return self.false_alarm(self.moments[-1][0]) or rules.unseen(self.moments[-1][1])
        early = self.case.baseline and self.false_alarm(self.case.began)
        return early or self._misdiagnosis() or self._still_raised() or self._missed_late()

    def false_alarm(self, until):
        for clock, moment in self.between(0, until):
            if alarm := rules.false_alarm(moment, self.case.also):
                return f"{alarm} at {clock - self.case.began:+.0f} s"
        return None

    def _misdiagnosis(self):
        case = self.case
        during = self.between(case.held, self.mended)
        for _, moment in during:
            if blame := rules.wrong_blame(moment, case.expectations):
                return f"rule 1: {blame}"
        faults = [rules.fault(moment, case.expectations) for _, moment in during]
        # A slowdown is there until it is fixed. Other incidents may come and go, as deadlocks do.
        if all(faults) or (case.baseline and faults[-1]):
            return f"rule 1: {faults[-1]}"
        if case.baseline and self.seconds > rules.SLOWDOWN_WITHIN:
            return f"rule 1: diagnosed after {self.seconds:.0f} s"
        return None

    def _still_raised(self):
        case = self.case
        moments = (moment for _, moment in reversed(self.between(case.held, self.mended)))
        right = next(moment for moment in moments if not rules.fault(moment, case.expectations))
        findings = [rules.match(right, expected) for expected in case.expectations]
        for expected in case.expectations:
            finding = findings.pop(0)
            if expected.mended:
                after = self.between(
                    expected.mended, expected.mended + expected.fix_took + expected.clears_within
                )
                if not any(rules.dropped(moment, expected, finding, findings) for _, moment in after):
                    return f"rule 3: {finding.id} is still raised {expected.clears_within:g} s after the fix"
        return None

    def _missed_late(self):
        return self.late and rules.late_fault(self.late, self.case.expectations)

    @cached_property
    def verdict(self):
        """Whether the first finding that blames anyone names the culprit: right, wrong or missed."""
        case = self.case
        for clock, moment in self.between(0, case.began + rules.SLOWDOWN_WITHIN):
            if blaming := rules.blaming(moment):
                right = clock >= case.began and rules.names_culprit(blaming[0], case.expectations[0])
                return "right" if right else "wrong"
        return "missed"

    def story(self, whole=False):
        """When each incident was raised, changed and dropped. `whole` adds all that each finding says."""
        lines, before = [], {}

        def tell(when, finding):
            sessions = f" {list(finding.sessions)}" if finding.sessions else ""
            lines.append(f"{when:>9} {finding.severity} {finding.id}:{finding.key}{sessions} {finding.title}")
            lines.extend(f"{'':12}{line}" for line in rules.all_text(finding).splitlines()[1:] if whole)

        fixes = [expected.mended for expected in self.case.expectations if expected.mended]
        for clock, moment in self.moments:
            when = f"{clock - self.case.began:+.1f} s"
            while fixes and fixes[0] < clock:
                lines.append(f"{fixes.pop(0) - self.case.began:+7.1f} s (the fix is applied)")
            now = {(name, found.id, found.key): found for name, found in rules.incidents(moment)}
            for identity, finding in now.items():
                if identity not in before or before[identity].severity != finding.severity:
                    tell(when, finding)
            lines += [f"{when:>9} ended {id}:{key}" for _, id, key in before.keys() - now.keys()]
            before = now
        for _, finding in rules.incidents(self.late or {}):
            tell("snapshot", finding)
        return "\n".join(lines)
