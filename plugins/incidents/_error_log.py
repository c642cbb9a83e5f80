"""Findings from the episodes of an error log file. Live incidents and logged ones have the same ids."""

from collections.abc import Iterator

from mysqltop.api import Finding, Fix, Severity, Window, one_line, units
from mysqltop.api.error_log import LogEpisode, read_log_episodes


def ongoing(window: Window, id: str) -> list[LogEpisode]:
    return [each for each in read_log_episodes(window.now).ongoing if each.id == id]


def log_evidence(episode: LogEpisode) -> tuple[str, ...]:
    lasted = "had not ended when the log did"
    if episode.seconds is not None:
        lasted = f"lasted {units.duration(episode.seconds) if episode.seconds > 1.5 else 'a moment'}"
    messages = (one_line(message, 600) for message in episode.messages)
    return (f"From the error log: it {lasted}.", *episode.remarks, *messages)


def log_finding(episode: LogEpisode, severity: Severity, *fixes: str) -> Finding:
    return Finding(
        severity=severity,
        key=episode.key,
        title=episode.title,
        evidence=log_evidence(episode),
        statement=episode.statement,
        fix=tuple(map(Fix, fixes)),
        since=episode.time,
        panel="errors",
    )


def log_findings(window: Window, id: str, severity: Severity, *fixes: str) -> Iterator[Finding]:
    return (log_finding(episode, severity, *fixes) for episode in ongoing(window, id))
