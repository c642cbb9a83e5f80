"""Searching the past for a statement or a session."""

import asyncio
from itertools import chain

from mysqltop.errors import UsageError
from mysqltop.store.recording.past import StoredPast
from mysqltop.store.search import Hit
from mysqltop.store.search import search as search_past
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Prompt
from mysqltop.tui.drawing.table import Link

PROGRESS_SECONDS = 0.25


async def _nearest(console: Console, past: StoredPast, text: str) -> Hit | None:
    """The next match, or else the last before this moment. A key stops the search, with None."""
    start = reached = console.playhead.position
    servers = None if console.panel_state.panel.whole_fleet else [console.server]
    view, wanted = console.view, True

    def carry_on(clock: float) -> bool:
        nonlocal reached
        reached = clock
        return wanted

    hits = chain(
        search_past(past, text, start, servers=servers, carry_on=carry_on),
        search_past(past, text, start + 1e-3, servers=servers, carry_on=carry_on, backwards=True),
    )
    searching = asyncio.ensure_future(asyncio.to_thread(lambda: next(hits, None)))
    try:
        while not searching.done():
            console.show_notice(
                f"Searching {view.time(reached + view.now.wall - view.now.clock)}… any key stops"
            )
            await asyncio.wait([searching], timeout=PROGRESS_SECONDS)
            if not console.notice:
                return None
    finally:
        wanted = False
    if hit := searching.result():
        return hit
    raise UsageError(f"No session or statement matches “{text}”.")


async def search(console: Console) -> None:
    playhead = console.playhead
    example = "part of a statement, an account, or a session's id"
    text = (await console.ask(Prompt("Search", console.last_search, example=example)) or "").strip()
    if not text or not isinstance(playhead.past, StoredPast):
        return
    console.last_search = text
    if hit := await _nearest(console, playhead.past, text):
        playhead.playing = False
        playhead.seek(hit.clock)
        console.navigator.follow(Link("sessions", hit.session, hit.server, "all"))
        console.show_notice(
            f"Session {hit.session} at {console.view.time(hit.wall)}: {(hit.statement or '')[:500]}"
        )
