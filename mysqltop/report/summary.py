"""Word the opening of a review: what happened, the chain of causes, and what to change."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from mysqltop import units
from mysqltop.advice.finding import Fix
from mysqltop.parsing.sql_summary import verb_of
from mysqltop.report.charts import CHARTED, format_value
from mysqltop.report.types import Episode, Impact
from mysqltop.store.observation import SessionDetails
from mysqltop.text import one_line

ShowTime = Callable[[float], str]

NOTICEABLE = 1.25
"""A metric that changes by less than this factor is said to have stayed as it was."""
FEW_ERRORS = 10
MAX_LINKS = 6
_FIRST_AID_SQL = ("KILL", "XA ", "START ", "STOP ")
_FIRST_AID_TEXT = re.compile(r"^(Wait|Look for the holder|Let [\w ]+ finish\.$)|press B|KILL \d")
_LOCKING = re.compile(r"\bFOR (UPDATE|SHARE)\b|\bLOCK IN SHARE MODE\b", re.IGNORECASE)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "…")) else f"{text}."


def paragraphs(episode: Episode, time: ShowTime) -> list[tuple[str, str]]:
    """Return the few sentences that tell an episode, each under its label."""
    told = {
        "What happened": _what_happened(episode, time),
        "Effect": effect(episode, time),
        "Cause": _cause(episode, time),
        "End": ending(episode, time),
    }
    return [(label, text) for label, text in told.items() if text]


def _what_happened(episode: Episode, time: ShowTime) -> str:
    what = {"critical": "a critical incident", "warning": "an incident", "info": "a minor event"}
    length = units.duration(episode.seconds)
    span = f"for at least {length} from {time(episode.start)}"
    if episode.end and not episode.unseen:
        span = f"for {length}, from {time(episode.start)} to {time(episode.end)}"
    return (
        f"{episode.server} had {what[episode.severity]} {span}. "
        f"At {time(episode.worst)}: {_sentence(episode.title)}"
    )


def _change(name: str, old: float | None, new: float, show: Callable[[float], str], unit: str = "") -> str:
    if old is None:
        return f"{name} was {show(new)}{unit}"
    if max(old, new) <= NOTICEABLE * min(old, new) or show(old) == show(new):
        return f"{name} stayed at about {show(new)}{unit}"
    return f"{name} {'rose' if new > old else 'fell'} from {show(old)} to {show(new)}{unit}"


def _rate(value: float) -> str:
    return f"{value:.2g}" if value < 10 else units.count(round(value))


def _traffic(impact: Impact, seconds: float) -> Iterator[str]:
    before, during = impact.before, impact.during
    if during.seconds < seconds / 2:
        yield f"Only {units.duration(during.seconds)} of it was sampled."
    if during.latency is None:
        yield "No statement ended." if during.active_sessions else "No client ran a statement."
        return
    latency = _change("Mean latency", before.latency if before else None, during.latency, units.latency)
    old_calls, old_errors = (before.calls_per_second, before.errors_per_second) if before else (None, None)
    if impact.basis == "logged":
        calls = _change("their number", old_calls, during.calls_per_second, _rate, " a second")
        yield f"The log holds only slow statements. {latency}, and {calls}."
        return
    calls = _change("throughput", old_calls, during.calls_per_second, _rate, " statements a second")
    if during.errors_per_second is None:
        yield f"{latency} (estimated from samples), and {calls}. Errors were not counted."
    elif (failed := round(during.errors_per_second * during.seconds)) >= FEW_ERRORS:
        errors = _change("the error rate", old_errors, during.errors_per_second, _rate, " a second")
        yield f"{latency}, {calls}, and {errors}."
    else:
        how_many = units.plural(failed, "statement") if failed else "no statement"
        yield f"{latency}, {calls}, and {how_many} failed."
    if before is None:
        yield "There is no earlier, healthy time to compare with."


def effect(episode: Episode, time: ShowTime) -> str:
    sentences = []
    if peak := episode.peak:
        title, unit = CHARTED[peak.metric]
        title = "Sessions waiting for a lock" if peak.metric == "lock_waiters" else title
        sentences.append(f"{title} peaked at {format_value(peak.value, unit)}, at {time(peak.time)}.")
    if episode.impact:
        sentences += _traffic(episode.impact, episode.seconds)
    else:
        sentences.append("Latency, throughput and errors are not known: no statements were counted then.")
    return " ".join(sentences)


def locking_statement(culprit: SessionDetails) -> str | None:
    """Return the first statement of a blocker's transaction that takes row locks."""
    return next((t for t in culprit.transaction if verb_of(t) == "write" or _LOCKING.search(t)), None)


def _culprit(episode: Episode) -> str | None:
    if not episode.culprits:
        return None
    first, others = episode.culprits[0], len(episode.sessions) - 1
    who = f"Session {first.session}" + (f" of {first.account}" if first.account else "")
    who += f", one of {others + 1:,}," if others else ""
    if statement := locking_statement(first):
        return f"{who} kept open a transaction that had run {one_line(statement, 200)}"
    if first.state == "idle in transaction":
        last = f" after {one_line(first.statement, 200)}" if first.statement else ""
        return f"{who} left a transaction open{last}"
    statement = first.statement or episode.statement
    return f"{who} ran {one_line(statement, 200)}" if statement else None


def _cause(episode: Episode, time: ShowTime) -> str:
    sentences = []
    if trigger := episode.trigger:
        later = units.duration(max(round(episode.detected - trigger.time), 0))
        sentences.append(f"It was found {later} after a change at {time(trigger.time)}: {trigger.text}")
    if culprit := _culprit(episode):
        sentences.append(culprit)
    if not sentences:
        if not episode.cause_known:
            sentences.append("None was found")
        elif episode.statement:
            sentences.append(f"The statement was {one_line(episode.statement, 200)}")
        # The title has named any other cause, and the first line of evidence is the most telling.
        sentences += episode.evidence[:1]
    return " ".join(map(_sentence, sentences))


def ending(episode: Episode, time: ShowTime) -> str:
    if episode.end is None:
        return "It was still going on when the record ends."
    if episode.unseen:
        return f"It went out of sight at {time(episode.end)}, and may have gone on."
    if (event := episode.ended_by) is None:
        return f"It was over at {time(episode.end)}. No action, change or restart was seen to end it."
    if event.kind == "session":
        return f"It was over at {time(episode.end)}, when {event.text}."
    return _sentence(f"It was over at {time(episode.end)}, after this at {time(event.time)}: {event.text}")


def chain_of_causes(episode: Episode, time: ShowTime) -> list[str]:
    """Return the links from the first known cause to the last consequence."""
    links = [f"{episode.trigger.text} (at {time(episode.trigger.time)})"] if episode.trigger else []
    links += [*filter(None, [_culprit(episode)]), episode.title]
    effects = [each for each in episode.consequences if each.kind == "incident"]
    for each in effects[:MAX_LINKS]:
        links.append(each.title + ("" if each.server == episode.server else f" (on {each.server})"))
    return links + ([f"And {len(effects) - MAX_LINKS:,} more"] if effects[MAX_LINKS:] else [])


def lasting_fixes(episode: Episode) -> list[Fix]:
    """Return the advice that still holds once it is over, which a KILL does not."""
    fixes = [
        Fix(
            f"Have {each.account or 'the application'} commit or roll back before it waits for anything"
            " else. A lower wait_timeout for its connections limits the harm of a transaction left open."
        )
        for each in episode.culprits[:1]
        if each.state == "idle in transaction"
    ]
    is_first_aid = False
    for fix in (
        *episode.fix,
        *(f for each in episode.consequences if each.kind == "config" for f in each.fix),
    ):
        if not (fix.follows and is_first_aid):
            is_first_aid = (fix.sql or "").startswith(_FIRST_AID_SQL) or bool(
                _FIRST_AID_TEXT.search(fix.text)
            )
        if not is_first_aid:
            fixes.append(fix)
    return fixes


def transaction_script(culprit: SessionDetails) -> str:
    """Return a transaction's statements, one a line, with repeats counted."""
    runs = ((text, len(list(run))) for text, run in groupby(culprit.transaction))
    lines = [one_line(text) + (f";  -- {count} times" if count > 1 else ";") for text, count in runs]
    is_whole = verb_of(culprit.transaction[0]) == "begin"
    return "\n".join(
        lines if is_whole else ["-- It may have begun earlier than the server's history.", *lines]
    )
