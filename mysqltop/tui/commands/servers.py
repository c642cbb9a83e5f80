"""Switching between servers, and changing which are watched."""

from dataclasses import replace

from mysqltop import units
from mysqltop.connect.target import Target
from mysqltop.errors import UsageError
from mysqltop.model.discovery import undiscovered
from mysqltop.model.topology import tree_of
from mysqltop.monitor import Monitor
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Checklist, Confirm, Prompt
from mysqltop.tui.drawing.lines import Line, strong


def _monitor(console: Console) -> Monitor:
    if console.monitor is None:
        raise UsageError("A recording's servers cannot be changed.")
    console.playhead.go_live()
    return console.monitor


def switch(console: Console, steps: int) -> None:
    names = [node.name for node in tree_of(console.view.ties)]
    if len(names) < 2:
        raise UsageError("Only one server is watched.")
    following = names[(names.index(console.server) + steps) % len(names)]
    console.navigator.switch(following)
    if console.panel_state.panel.name == "fleet":
        console.panel_state.hold(following)


async def add(console: Console) -> None:
    monitor = _monitor(console)
    text = await console.ask(Prompt("Watch", example="host[:port], mysql://user@host, a socket, or @name"))
    if not text or not text.strip():
        return
    for target in console.logins.resolve(text.strip()):
        if not (target.password or target.password_command or text.strip().startswith("@")):
            password = await console.ask(Prompt(f"Password for {target.name}", example="none", secret=True))
            if password is None:
                return
            target = replace(target, password=password)
        monitor.add(target)
    console.navigator.go("fleet", fleet=True)


async def remove(console: Console) -> None:
    monitor, server = _monitor(console), console.server
    if len(monitor.targets) < 2:
        raise UsageError("This is the only server.")
    lines: list[Line] = [["Stop watching ", strong(server), "? Nothing changes on the server."]]
    if await console.ask(Confirm("Remove a server", lines, console.role_styles, "remove")):
        await monitor.remove(server)
        console.navigator.go("fleet", fleet=True)


async def discover(console: Console) -> None:
    """Offer to watch the servers that ours know of. No login is sent until the user agrees."""
    monitor = _monitor(console)
    found: dict[str, Target] = {}
    labels = {}
    for candidate in undiscovered(console.view.windows):
        target = console.logins.derive(monitor.targets[candidate.learnt_from], candidate.host, candidate.port)
        if target.name not in monitor.targets:
            found[target.name] = target
            labels[target.name] = f"{candidate.address}  {candidate.how}"
    if not found:
        raise UsageError("The watched servers know of no others.")
    chosen = await console.ask(Checklist("Servers found", labels, selected=labels))
    if not chosen:
        return
    lines: list[Line] = ["Each is sent the login of the server that named it.", ""]
    lines += [[strong(found[name].address), f"  as {found[name].user}"] for name in chosen]
    title = f"Log in to {units.plural(len(chosen), 'server')}?"
    if await console.ask(Confirm(title, lines, console.role_styles, "log in")):
        for name in chosen:
            monitor.add(found[name])
        console.navigator.go("fleet", fleet=True)


async def accept_as_normal(console: Console) -> None:
    """Make the last seconds the baseline, so that a new level of load or latency is no longer raised."""
    monitor, server = _monitor(console), console.server
    lines: list[Line] = [
        ["Take the last seconds of ", strong(server), " as its baseline?"],
        "The old baseline is forgotten. Nothing changes on the server.",
    ]
    if await console.ask(Confirm("Accept as normal", lines, console.role_styles, "accept")):
        monitor.accept_as_normal(server)
        console.show_notice("The present load is now the baseline.")
