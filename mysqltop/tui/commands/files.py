"""Writing what is on screen, or the recent past, to a new file."""

import asyncio
import os
import re
from dataclasses import replace
from pathlib import Path

from mysqltop import units
from mysqltop.errors import UsageError
from mysqltop.store.diagnoses import unread_windows
from mysqltop.store.directory import SUFFIX
from mysqltop.store.rewind import Rewind
from mysqltop.timeline import show_time
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice, Prompt
from mysqltop.tui.drawing.lines import plain
from mysqltop.tui.panel_state import MIN_ROWS
from mysqltop.tui.playback import SEEK_REST

FORMATS = {
    "screen": ("txt", "This screen, as text"),
    "panel": ("txt", "This panel with all its rows, as text"),
    "text": ("txt", "Snapshot as text"),
    "markdown": ("md", "Snapshot as Markdown, for a ticket"),
    "json": ("json", "Snapshot as JSON"),
    "yaml": ("yaml", "Snapshot as YAML"),
    "csv": ("csv", "Sessions as CSV"),
    "openmetrics": ("prom", "Snapshot as OpenMetrics"),
}


async def _ask_path(console: Console, label: str, subject: str, suffix: str) -> Path | None:
    time = show_time(console.view.now.wall, console.preferences.utc, "%Y-%m-%d %H%M%S")
    name = re.sub(r"[^\w.]+", "-", f"mysqltop {subject[-40:]} {time}")
    text = await console.ask(Prompt(label, f"{name}.{suffix}"))
    if not text or not text.strip():
        return None
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111 (Path.expanduser raises on ~nobody-known)


async def save(console: Console) -> None:
    past = console.playhead.past
    if console.monitor is None or not isinstance(past, Rewind):
        raise UsageError("This is a recording already.")
    subject = console.server if len(past.servers) == 1 else "fleet"
    if path := await _ask_path(console, "Save the recent past as", subject, SUFFIX[1:]):
        console.show_notice(f"Saving {path}…")
        ticks = await asyncio.to_thread(past.save, path)
        console.show_notice(f"Saved {units.plural(ticks, 'sample')} to {path}")


def _whole_panel(console: Console) -> str:
    state = replace(console.panel_state, cursor=None, top=0, _widest={})
    height = len(state.page.lines) + len(state.rows) + MIN_ROWS
    lines = state.lines(
        max(console.size.width, 200), height, console.preferences.columns.get(state.table_name)
    )
    return "\n".join([console.text.partition("\n")[0], *(plain(line).rstrip() for line in lines)])


async def export(console: Console) -> None:
    console.playhead.require_whole_moment()
    # Taken before the questions, so that the file holds what the user saw when pressing the key.
    moment, server, whole_fleet = (
        console.playhead.moment,
        console.server,
        console.panel_state.panel.whole_fleet,
    )
    texts = {"screen": console.text, "panel": _whole_panel(console)}
    format = await console.ask(Choice("Export", {name: about for name, (_, about) in FORMATS.items()}))
    if format is None:
        return
    path = await _ask_path(console, "Export to", "fleet" if whole_fleet else server, FORMATS[format][0])
    if path is None:
        return
    if format not in texts:
        from mysqltop.export.formats import render

        shown = moment if whole_fleet else {server: moment[server]}
        for window in unread_windows(shown):
            window.read()
            await asyncio.sleep(SEEK_REST)
        texts[format] = render(shown, format, plugin_topics=console.playhead.advisors.topics)
    # Statements hold customers' data, so the file is the user's alone; and none is ever overwritten.
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(texts[format].rstrip("\n").encode(errors="replace") + b"\n")
    console.show_notice(f"Exported to {path}")
