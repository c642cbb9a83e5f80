"""Copying by the terminal's OSC 52, which also works over ssh."""

from mysqltop.actions.inspection import Inspection
from mysqltop.errors import UsageError
from mysqltop.export.findings import finding_document
from mysqltop.export.text import finding_lines
from mysqltop.model.error_log import Entry
from mysqltop.model.tables import SpareIndex
from mysqltop.text import one_line, printable
from mysqltop.tui.app import Console
from mysqltop.tui.dialogs import Choice
from mysqltop.tui.selection import (
    finding_in_view,
    plan_in_view,
    selected_session,
    selected_statement,
    unavailable_in_view,
)


def _texts(console: Console) -> dict[str, str]:
    """What can be copied here, by its name."""
    texts = {}
    if found := finding_in_view(console):
        server, finding = found
        for number, fix in enumerate((fix for fix in finding.fix if fix.sql), 1):
            texts["Fix" if number == 1 else f"Fix {number}"] = f"{fix.sql};"
        texts["Finding"] = "\n".join([server, *finding_lines(finding_document(finding), server)])
        if finding.statement:
            texts["Culprit's statement"] = finding.statement
    session = selected_session(console)
    row = console.panel_state.selected
    statement = session.last_statement if session else getattr(row, "text", None)
    if isinstance(console.panel_state.subject, Inspection):
        statement = console.panel_state.subject.statement
    elif chosen := selected_statement(console):
        statement = chosen.sample or chosen.text
    elif isinstance(row, SpareIndex):
        statement = f"{row.drop};"
    elif isinstance(row, Entry) and row.message:
        texts["Log entry"] = row.message
    if isinstance(statement, str) and statement:
        texts = {"Statement": statement, **texts}
    if planned := plan_in_view(console):
        texts = {"Index advice": "\n".join(f"{fix.sql};" for fix in planned[1]), **texts}
    if remedies := dict.fromkeys(
        f"{missing.sql};" for missing in unavailable_in_view(console) if missing.sql
    ):
        texts["Remedy"] = "\n".join(remedies)
    return texts


async def copy(console: Console) -> None:
    texts = _texts(console)
    if not texts:
        raise UsageError("Select a session or a finding to copy from.")
    name: str | None = next(iter(texts))
    if len(texts) > 1:
        labels = {name: one_line(f"{name}: {text}", 68) for name, text in texts.items()}
        name = await console.ask(Choice("Copy", labels))
    if name:
        # It will be pasted into another terminal, which must not be driven by it either.
        console.copy_to_clipboard(printable(texts[name]))
        console.show_notice(f"{name} sent to the terminal's clipboard.", "ok")
