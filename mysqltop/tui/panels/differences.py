"""Variables that differ between the servers."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from mysqltop.model.compare import Difference, compare_variables
from mysqltop.store.diagnoses import unread_windows
from mysqltop.tui.drawing.lines import Line, dim, wrap
from mysqltop.tui.drawing.parts import entries
from mysqltop.tui.drawing.table import Column, Table
from mysqltop.tui.page import Page, View

GLOSSARY = {
    "important": "Leaves out what must differ (ids, paths, ports) and what only some versions have.",
    "!": "The difference can break replication, lose data or change results.",
}
MIN_VALUE_WIDTH = 18


def _shown(value: str | None) -> str:
    return "(absent)" if value is None else value or "(empty)"


def _servers_by_value(difference: Difference) -> dict[str, list[str]]:
    servers = defaultdict(list)
    for server, value in difference.values.items():
        servers[_shown(value)].append(server)
    return dict(sorted(servers.items(), key=lambda pair: len(pair[1])))


def _summary(difference: Difference) -> str:
    return "; ".join(
        f"{value} on {servers[0] if len(servers) == 1 else len(servers)}"
        for value, servers in _servers_by_value(difference).items()
    )


def _value_column(server: str) -> Column[Difference]:
    return Column(server, lambda difference: _shown(difference.values.get(server)), limit=0)


def draw(view: View) -> Page:
    if len(view.moment) < 2:
        return Page(
            [dim("There is one server, and so nothing to compare.")], hints=("add-server", "discover")
        )

    if unread := len(unread_windows(view.moment)):
        return Page([dim(f"Reading this moment: {len(view.moment) - unread} of {len(view.moment)} servers.")])

    def detail(difference: Difference) -> Sequence[Line]:
        values = [
            (value[:30], ", ".join(servers)) for value, servers in _servers_by_value(difference).items()
        ]
        why = wrap(difference.why, view.width, "warning", limit=2) if difference.why else []
        return [*why, *entries(values[:4], view.width, limit=1)]

    side_by_side = len(view.moment) * MIN_VALUE_WIDTH <= view.width - 32
    columns: list[Column[Difference]] = [
        Column("!", lambda difference: "!" if difference.why else None, role=lambda _: "warning strong"),
        Column("Variable", attrgetter("name"), limit=44),
        *(map(_value_column, view.moment) if side_by_side else [Column("Values", _summary, limit=0)]),
    ]
    rows = compare_variables(view.windows, everything=view.mode == "all")
    return Page(table=Table(columns, rows, attrgetter("name"), detail=detail, empty="The servers agree."))
