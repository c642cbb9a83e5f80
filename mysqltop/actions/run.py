"""Running what the user has confirmed: the only code that can change a server."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mysqltop.actions import guard, log
from mysqltop.actions.offer import Offer, Step
from mysqltop.connect.connection import Connection
from mysqltop.errors import ServerError, UsageError
from mysqltop.export.plain import iso_time
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import remove_passwords
from mysqltop.sampling import clock
from mysqltop.text import one_line
from mysqltop.timeline import Mark
from mysqltop.units import plural

DEADLINE = 30.0
GONE_WITHIN = 5.0
"""How long to wait for the target of a kill to go."""
RECHECK_AFTER = 0.5
"""A long list of kills reads the sessions again this often."""
_DEPRECATED = (1287, 1681)

Result = Literal["done", "sent", "skipped", "failed"]
"""A kill that the server has accepted is only `sent` until its target has gone."""


@dataclass(frozen=True)
class Outcome:
    step: Step
    result: Result
    reason: str = ""

    def __str__(self) -> str:
        # The result comes first, since a long statement is cut at the edge of the screen.
        word = {"done": "Done", "sent": "Sent", "skipped": "Not run", "failed": "Failed"}[self.result]
        return f"{word}{self.reason and ', ' + self.reason}: {one_line(remove_passwords(self.step.sql), 200)}"


def summary(outcomes: Sequence[Outcome]) -> str:
    if len(outcomes) == 1:
        return str(outcomes[0])
    left = [outcome for outcome in outcomes if outcome.result != "done"]
    done = f"{len(outcomes) - len(left)} of {plural(len(outcomes), 'statement')} done"
    notable = left or [outcome for outcome in outcomes if outcome.reason]
    return f"{done}. {notable[0]}" if notable else done


def check_allowed(monitor: Monitor, server: str) -> None:
    """Raise a UsageError unless statements may be run on this server."""
    target = monitor.targets.get(server)
    if target is None:
        raise UsageError(f"{server} is not being watched.")
    if target.read_only:
        raise UsageError(f"Nothing is run on {server}: it is marked read-only here.")
    if monitor.route(server).proxied:
        raise UsageError(f"Nothing is run: {guard.THROUGH_A_PROXY}.")


async def _run_steps(connection: Connection, offer: Offer, outcomes: list[Outcome]) -> None:
    """Guard and run each step, filling `outcomes` as it goes so that they survive a lost connection."""
    async with asyncio.timeout(DEADLINE):
        if reason := await guard.why_another_server(connection, offer.seen):
            outcomes += (Outcome(step, "skipped", reason) for step in offer.steps)
            return
    now = None
    for step in offer.steps:
        if step.session and (now is None or clock.now() - now.clock > RECHECK_AFTER):
            async with asyncio.timeout(DEADLINE):
                now = await guard.sessions_now(connection, offer.seen)
        if now and (reason := guard.why_moved_on(step, now)):
            outcomes.append(Outcome(step, "skipped", reason))
            continue
        outcomes.append(Outcome(step, "failed", "no answer came; it may still take effect"))
        try:
            async with asyncio.timeout(DEADLINE):
                await connection.query(step.sql)
        except ServerError as error:
            if connection.closed:
                raise
            outcomes[-1] = Outcome(step, "failed", remove_passwords(str(error)))
        else:
            unchecked = Outcome(step, "sent", "but its effect could not be checked")
            outcomes[-1] = unchecked if step.session else Outcome(step, "done")
            if not step.session and (warning := await _warning(connection)):
                outcomes[-1] = Outcome(step, "done", f"but the server warns: {warning}")


async def _warning(connection: Connection) -> str | None:
    """Return the last statement's warning, which may be all that tells that a value was cut or ignored."""
    with connection.tolerating_refusal():
        async with asyncio.timeout(DEADLINE):
            for level, code, message in (await connection.query("SHOW WARNINGS")).rows:
                if level != "Note" and code not in _DEPRECATED:
                    return one_line(remove_passwords(str(message)), 200)
    return None


async def _confirm_kills(connection: Connection, offer: Offer, outcomes: list[Outcome]) -> None:
    """Wait until the target of each kill that was sent has gone, and only then call it done."""
    deadline = clock.now() + GONE_WITHIN
    while sent := [index for index, outcome in enumerate(outcomes) if outcome.result == "sent"]:
        async with asyncio.timeout(DEADLINE):
            now = await guard.sessions_now(connection, offer.seen)
        for index in sent:
            step = outcomes[index].step
            left = guard.why_not_gone(step, now)
            outcomes[index] = Outcome(step, "sent", f"but {left}") if left else Outcome(step, "done")
        if clock.now() >= deadline:
            return


def note(monitor: Monitor, server: str, text: str, outcomes: Sequence[Outcome] = ()) -> None:
    """Put an action on the timeline and into the log."""
    wall = clock.wall()
    monitor.mark(Mark("action", server, wall, clock.now(), text))
    entries = [
        {
            "sql": remove_passwords(outcome.step.sql),
            "result": outcome.result,
            "reason": outcome.reason or None,
            "undo": outcome.step.undo and remove_passwords(outcome.step.undo),
        }
        for outcome in outcomes
    ]
    try:
        for entry in entries or [{"note": text}]:
            log.append({"time": iso_time(wall), "server": server, **entry})
    except OSError as error:
        raise UsageError(f"{text}. It could not be logged in {log.log_path()}: {error.strerror}") from None


async def perform(monitor: Monitor, offer: Offer) -> list[Outcome]:
    """Run the offer, and return an outcome for each step.

    A step whose server or session is no longer the one offered is skipped.
    """
    server = offer.seen.name
    check_allowed(monitor, server)
    outcomes: list[Outcome] = []
    reason = "mysqltop was quitting"
    try:
        async with monitor.connection(server) as connection:
            await _run_steps(connection, offer, outcomes)
            await _confirm_kills(connection, offer, outcomes)
    except (ServerError, TimeoutError) as error:
        reason = str(error) or "the server does not answer"
    finally:
        outcomes += (Outcome(step, "skipped", reason) for step in offer.steps[len(outcomes) :])
        if server in monitor.targets:
            monitor.hurry(server)
        note(monitor, server, summary(outcomes), outcomes)
    return outcomes
