"""Turning on the counters and instruments that a panel lacks, and off again on leaving."""

from functools import partial

from mysqltop.actions.offer import Offer, Step, enable_offer
from mysqltop.actions.run import perform, summary
from mysqltop.errors import UsageError
from mysqltop.tui.actions.confirmation import WIDTH, confirm, confirm_and_run, labelled, live_snapshot
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Confirm
from mysqltop.tui.drawing.lines import wrap
from mysqltop.tui.selection import unavailable_in_view


async def _offer_to_undo(console: Console, offer: Offer) -> None:
    monitor, server = console.monitor, offer.seen.name
    diagnosis = monitor.moment.get(server) if monitor else None
    # A restart has turned them off already.
    if (
        monitor is None
        or diagnosis is None
        or diagnosis.now.frame.tick.started != offer.seen.frame.tick.started
    ):
        return
    if not await confirm(console, offer, "Stop counting again", wrap("You turned these on here.", WIDTH)):
        return
    outcomes = await perform(monitor, offer)
    if any(outcome.result != "done" for outcome in outcomes):
        await console.ask(
            Confirm("Some are still on", wrap(summary(outcomes), WIDTH), console.role_styles, "quit")
        )


async def enable(console: Console) -> None:
    unavailable = [missing for missing in unavailable_in_view(console) if missing.sql and missing.undo]
    offer = enable_offer(live_snapshot(console, console.server), unavailable)
    if not offer.steps:
        raise UsageError("This panel lacks nothing that can be turned on.")
    costs = dict.fromkeys(missing.cost for missing in unavailable)
    about = [line for cost in costs for line in labelled("cost", cost)]
    outcomes = await confirm_and_run(console, offer, "Start counting", about)
    undo = [Step(each.step.undo) for each in reversed(outcomes) if each.result == "done" and each.step.undo]
    if undo:
        console.before_quit.append(partial(_offer_to_undo, console, Offer(offer.seen, tuple(undo))))
