"""What a diagnosis must be like to pass. Each function returns what is wrong, or None."""

import re

from msgspec.structs import replace

from mysqltop.advice.finding import SEVERITY_RANK

SHOWN_WITHIN = 3.0
"""Seconds from a condition holding."""
SLOWDOWN_WITHIN = 15.0
"""Seconds from a slowdown beginning."""


def incidents(moment):
    """Every incident, with its server."""
    return [
        (name, finding)
        for name, diagnosis in moment.items()
        for finding in diagnosis.findings
        if finding.kind == "incident"
    ]


def alarms(moment):
    """Every incident above `info`, with its server."""
    return [(name, finding) for name, finding in incidents(moment) if finding.severity != "info"]


def blaming(moment):
    """The incidents above `info` that name a cause, worst first."""
    return [finding for _, finding in alarms(moment) if finding.id != "slowdown"]


def false_alarm(moment, allowed=()):
    """What is raised on a healthy server."""
    return next((f"false alarm: {found.id}" for _, found in alarms(moment) if found.id not in allowed), None)


def unseen(moment):
    """A healthy server that does not answer would pass for the wrong reason."""
    return None if all(each.now.state == "up" for each in moment.values()) else "a server was not seen"


def _has_any(text, parts):
    """Whether one of the parts is in the text, whatever its backticks, blanks and case."""

    def squeezed(words):
        return re.sub(r"[`\s]", "", words or "").lower()

    return any(squeezed(part) in squeezed(text) for part in parts)


def _blames_another_statement(finding, expected):
    return expected.statement and finding.statement and not _has_any(finding.statement, expected.statement)


def names_culprit(finding, expected):
    """Whether it names a slowdown's statement or, if there is none, its client or its kind of cause."""
    if set(finding.sessions) - set(expected.sessions):
        return False
    if expected.statement:
        return _has_any(finding.statement, expected.statement)
    return _has_any(finding.title, expected.client) if expected.client else finding.id == expected.finding


def all_text(finding):
    fixes = [part for fix in finding.fix for part in (fix.text, fix.sql, fix.risk)]
    return "\n".join(filter(None, [finding.title, finding.statement, *finding.evidence, *fixes]))


def fault_of(finding, expected):
    if SEVERITY_RANK[finding.severity] < SEVERITY_RANK[expected.severity] or (
        expected.severity == "info" and finding.severity != "info"
    ):
        return f"is {finding.severity}, not {expected.severity}"
    named, guilty = set(finding.sessions), set(expected.sessions)
    if named != guilty and not (expected.sessions_optional and named < guilty):
        return f"names {sorted(named)}, not {sorted(guilty)}"
    if expected.statement and not _has_any(finding.statement, expected.statement):
        return f"has the statement {finding.statement!r}, not {expected.statement[0]!r}"
    if expected.client and not _has_any(finding.title, expected.client):
        return f"has none of {list(expected.client)} in its title"
    text = all_text(finding).lower()
    if absent := [word for word in expected.words if str(word).lower() not in text]:
        return f"does not say {absent}"
    return None if finding.fix else "offers no fix"


def candidates(moment, expected):
    diagnosis = moment.get(expected.server)
    ids = (expected.finding, *expected.or_finding)
    return [finding for finding in diagnosis.findings if finding.id in ids] if diagnosis else []


def match(moment, expected):
    return next((f for f in candidates(moment, expected) if not fault_of(f, expected)), None)


def wrong_blame(moment, expectations):
    """Naming an innocent session or statement fails at once, even if a later tick gets it right."""
    guilty = {session for expected in expectations for session in expected.sessions}
    for expected in expectations:
        for finding in candidates(moment, expected):
            if finding.severity != "info" and set(finding.sessions) - guilty:
                return f"{finding.id} names {sorted(finding.sessions)}, not {sorted(guilty)}"
        for _, finding in alarms(moment):
            if _blames_another_statement(finding, expected):
                return f"{finding.id} blames {finding.statement!r}"
    return None


def fault(moment, expectations):
    """The expected findings are right, and one cause has made one finding."""
    for expected in expectations:
        if not match(moment, expected):
            near = candidates(moment, expected)
            return f"{expected.finding} {fault_of(near[0], expected) if near else 'is not raised'}"
    allowed = {
        id for expected in expectations for id in (expected.finding, *expected.or_finding, *expected.also)
    }
    if stray := sorted({finding.id for _, finding in alarms(moment)} - allowed):
        return f"also raises {', '.join(stray)}"
    return None


def late_fault(moment, expectations):
    """A first snapshot names the culprit. It has not seen the change, so it need not tell what that was."""
    either = ("statement-slower", "load-spike")
    loose = [
        replace(each, words=(), client=(), or_finding=either if each.finding in either else each.or_finding)
        for each in expectations
    ]
    missed = fault(moment, loose)
    return missed and f"in a first snapshot, {missed}"


def dropped(moment, expected, finding, unmended):
    """It is gone, or left as a note about the recent past, and has not just moved on to another culprit."""
    if moment[expected.server].now.state != "up":
        return False
    rightly = {(other.id, other.key) for other in unmended}
    left = [other for other in candidates(moment, expected) if (other.id, other.key) not in rightly]
    if finding.severity == "info":
        return all(other.key != finding.key for other in left)
    return all(other.severity == "info" for other in left)


def describe(moment):
    """The state of every server, for the report of a failure."""
    lines = []
    for name, diagnosis in moment.items():
        lines.append(f"{name} is {diagnosis.now.state}")
        lines += [f"  source {s} failed: {why.message}" for s, why in diagnosis.now.frame.failures.items()]
        for finding in diagnosis.findings:
            if finding.kind == "incident":
                lines.append(f"  {finding.severity} {finding.id}:{finding.key} {list(finding.sessions)}")
                lines += ["    " + line for line in all_text(finding).splitlines()]
    return "\n".join(lines)
