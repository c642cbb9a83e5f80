"""What every action shares: it is refused off the live screen, and its exact statements are confirmed."""

from collections.abc import Sequence

from mysqltop import units
from mysqltop.actions.offer import Offer, Step
from mysqltop.actions.run import Outcome, check_allowed, perform, summary
from mysqltop.errors import UsageError
from mysqltop.model.sessions import Session
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.parsing.sql_text import remove_passwords
from mysqltop.text import one_line
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Confirm
from mysqltop.tui.drawing.lines import Line, clip, dim, strong, wrap

WIDTH = 70
DETAILED_STEPS = 3


def live_monitor(console: Console, server: str) -> Monitor:
    if console.monitor is None:
        raise UsageError("This is a recording: nothing can be run from it.")
    if not console.playhead.live:
        raise UsageError(f"This is the past: press {console.keys['live']} for the present first.")
    check_allowed(console.monitor, server)
    return console.monitor


def live_snapshot(console: Console, server: str) -> Snapshot:
    diagnosis = live_monitor(console, server).moment.get(server)
    if diagnosis is None or diagnosis.now.state != "up":
        raise UsageError(f"{server} does not answer, so nothing is sent to it.")
    return diagnosis.now


def labelled(label: str, text: str | None, role: str = "", limit: int | None = None) -> list[Line]:
    return wrap(text, WIDTH, role, dim(f"{label:<6}"), limit) if text else []


def _who(session: Session) -> str:
    return f"{session.account}, {session.activity} for {units.duration(session.seconds)}"


def _in_detail(step: Step) -> list[Line]:
    lines = wrap(f"{remove_passwords(step.sql)};", WIDTH, "strong")
    if session := step.session:
        lines += labelled("who", _who(session))
        lines += labelled("ran" if session.idle else "runs", one_line(session.last_statement or ""), limit=3)
    return lines + labelled("undo", step.undo and remove_passwords(step.undo))


def _in_brief(step: Step) -> list[Line]:
    if (session := step.session) is None:
        return _in_detail(step)
    about = (
        f"{session.user} {units.duration(session.seconds)} {one_line(session.last_statement or 'idle', 80)}"
    )
    return [clip([strong(f"{step.sql}; "), about], WIDTH)]


async def confirm(console: Console, offer: Offer, title: str, about: Sequence[Line] = ()) -> bool:
    describe = _in_detail if len(offer.steps) <= DETAILED_STEPS else _in_brief
    lines = [*about, *([""] if about else []), *(line for step in offer.steps for line in describe(step))]
    verb = "run it" if len(offer.steps) == 1 else f"run all {len(offer.steps):,}"
    return bool(
        await console.ask(Confirm(f"{title} on {offer.seen.name}?", lines, console.role_styles, verb))
    )


async def confirm_and_run(
    console: Console, offer: Offer, title: str, about: Sequence[Line] = ()
) -> list[Outcome]:
    """Confirm the statements, run them and return their outcomes: none if the user declined."""
    if not await confirm(console, offer, title, about):
        return []
    monitor = live_monitor(console, offer.seen.name)
    console.show_notice("Checking, then running…")
    outcomes = await perform(monitor, offer)
    all_done = all(outcome.result == "done" and not outcome.reason for outcome in outcomes)
    console.show_notice(summary(outcomes), "ok" if all_done else "warning")
    return outcomes
