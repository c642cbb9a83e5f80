"""What a diagnosis must be like to pass. Each function returns what is wrong, or None."""

from mysqltop.advice.finding import SEVERITY_RANK


def alarms(moment):
    """Every incident above `info`, with its server."""
    return [
        (name, finding)
        for name, diagnosis in moment.items()
        for finding in diagnosis.findings
        if finding.kind == "incident" and finding.severity != "info"
    ]


def culprits(expected):
    return set(expected.sessions() if callable(expected.sessions) else expected.sessions)


def all_text(finding):
    fixes = [part for fix in finding.fix for part in (fix.text, fix.sql, fix.risk)]
    return "\n".join(filter(None, [finding.title, finding.statement, *finding.evidence, *fixes]))


def fault_of(finding, expected):
    if SEVERITY_RANK[finding.severity] < SEVERITY_RANK[expected.severity] or (
        expected.severity == "info" and finding.severity != "info"
    ):
        return f"is {finding.severity}, not {expected.severity}"
    if set(finding.sessions) != culprits(expected):
        return f"names {sorted(finding.sessions)}, not {sorted(culprits(expected))}"
    text = all_text(finding).lower()
    if absent := [word for word in expected.words if str(word).lower() not in text]:
        return f"does not say {absent}"
    return None if finding.fix else "offers no fix"


def candidates(moment, expected):
    diagnosis = moment.get(expected.on.name)
    return [finding for finding in diagnosis.findings if finding.id == expected.finding] if diagnosis else []


def match(moment, expected):
    return next((f for f in candidates(moment, expected) if not fault_of(f, expected)), None)


def wrong_blame(moment, expectations):
    """Naming an innocent session fails at once, even if a later tick gets it right."""
    guilty = set().union(*map(culprits, expectations))
    for expected in expectations:
        for finding in candidates(moment, expected):
            if finding.severity != "info" and set(finding.sessions) - guilty:
                return f"{finding.id} names {sorted(finding.sessions)}, not {sorted(guilty)}"
    return None


def fault(moment, expectations):
    """The expected findings are right, and one cause has made one finding."""
    for expected in expectations:
        if not match(moment, expected):
            near = candidates(moment, expected)
            return f"{expected.finding} {fault_of(near[0], expected) if near else 'is not raised'}"
    allowed = {id for expected in expectations for id in (expected.finding, *expected.also)}
    if stray := sorted({finding.id for _, finding in alarms(moment)} - allowed):
        return f"also raises {', '.join(stray)}"
    return None


def dropped(moment, expected, finding, unmended):
    """It is gone, or left as a note about the recent past, and has not just moved on to another culprit."""
    if moment[expected.on.name].now.state != "up":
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
