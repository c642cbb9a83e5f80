"""Running a finding's fix, and telling whether it worked."""

from mysqltop.actions.explain import read_tables_again
from mysqltop.actions.inspection import Inspection
from mysqltop.actions.offer import fix_offer, runs_by_key
from mysqltop.actions.run import note
from mysqltop.advice.finding import Finding, Fix
from mysqltop.errors import UsageError
from mysqltop.model.snapshot import Snapshot
from mysqltop.monitor import Monitor
from mysqltop.text import one_line
from mysqltop.timeline import Moment
from mysqltop.tui.actions.confirmation import WIDTH, confirm_and_run, labelled, live_monitor, live_snapshot
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice
from mysqltop.tui.drawing.lines import wrap
from mysqltop.tui.selection import finding_in_view, plan_in_view

VERDICT_SECONDS = 30


def _runnable(console: Console) -> tuple[Moment, str, Finding, list[Fix]]:
    live_monitor(console, console.server)
    found = finding_in_view(console)
    if found is None:
        raise UsageError("There is no finding to fix.")
    server, finding = found
    fixes = [fix for fix in finding.fix if runs_by_key(fix)]
    if not fixes:
        raise UsageError("No key runs this finding's fixes: they need your judgement.")
    return console.playhead.moment, server, finding, fixes


async def _report_outcome(console: Console, monitor: Monitor, seen: Snapshot, finding: Finding) -> None:
    def ended(moment: Moment) -> bool:
        diagnosis = moment.get(seen.name)
        if diagnosis is None or diagnosis.now.state != "up":
            return False
        # After a failover the finding is out of sight, which is not to say that it has ended.
        if diagnosis.now.frame.tick.is_failover_from(seen.frame.tick):
            return False
        present = (each for root in diagnosis.findings for each in root.chain)
        return all((each.id, each.key) != (finding.id, finding.key) for each in present)

    try:
        await monitor.until(ended, VERDICT_SECONDS)
        verdict, role = f"It worked: {finding.id} has ended", "ok"
    except TimeoutError:
        verdict = f"The fix ran, but {finding.id} was not seen to end in {VERDICT_SECONDS} s"
        role = "warning"
    console.show_notice(f"{verdict}.", role)
    note(monitor, seen.name, verdict)


async def _run(console: Console, seen: Moment, server: str, finding: Finding, fix: Fix) -> None:
    """Confirm and run a fix. Its guards compare with `seen`, the moment at which the key was pressed."""
    target = fix.server or server
    monitor, now = live_monitor(console, target), live_snapshot(console, target)
    offer = fix_offer(seen[target].now if target in seen else now, fix)
    position = finding.fix.index(fix)
    first = finding.fix[position - 1].text if fix.follows and position else None
    about = [
        *labelled("first", first, "warning"),
        *wrap(fix.text, WIDTH),
        *labelled("risk", fix.risk, "warning"),
    ]
    outcomes = await confirm_and_run(console, offer, "Run this", about)
    if not outcomes or outcomes[0].result != "done" or outcomes[0].reason:
        return
    if fix.restart:
        console.show_notice(f"{outcomes[0]}. It takes effect at the next restart.", "ok")
    else:
        await _report_outcome(console, monitor, seen[server].now, finding)


async def _follow_advice(console: Console, found: Inspection, fixes: list[Fix]) -> None:
    """Run the first statement of a plan's advice that a key may run, and advise again."""
    now = live_snapshot(console, found.server)
    fix = next(filter(runs_by_key, fixes), None)
    if fix is None:
        raise UsageError(f"No key runs this advice: {console.keys['copy']} copies it.")
    about = [*wrap(fix.text, WIDTH), *labelled("risk", fix.risk, "warning")]
    outcomes = await confirm_and_run(console, fix_offer(now, fix), "Run this", about)
    if outcomes and outcomes[0].result == "done":
        await read_tables_again(live_monitor(console, found.server), found)


async def run_safest(console: Console) -> None:
    if planned := plan_in_view(console):
        await _follow_advice(console, *planned)
        return
    seen, server, finding, fixes = _runnable(console)
    await _run(console, seen, server, finding, fixes[0])


async def choose(console: Console) -> None:
    seen, server, finding, fixes = _runnable(console)
    labels = {str(index): one_line(f"{fix.text}  {fix.sql}", 200) for index, fix in enumerate(fixes)}
    if (chosen := await console.ask(Choice("Which fix? The safest comes first", labels))) is not None:
        await _run(console, seen, server, finding, fixes[int(chosen)])
