"""A snapshot as plain text, for a terminal or a mail from cron."""

from collections.abc import Iterator
from itertools import islice

from mysqltop.advice.folding import relation
from mysqltop.export import outline
from mysqltop.export.document import Document
from mysqltop.export.findings import own_evidence
from mysqltop.text import one_line

WIDEST_CELL = 100
_INDENT = " " * 9


def finding_lines(finding: Document, server: str) -> Iterator[str]:
    yield f"{finding['severity'].upper():<9}{one_line(finding['title'])}  [{finding['id']}]"
    if finding["statement"]:
        yield f"{_INDENT}statement: {one_line(finding['statement'], 300)}"
    for line in own_evidence(finding):
        yield _INDENT + one_line(line)
    for fix in finding["fix"]:
        yield f"{_INDENT}fix: {one_line(outline.advice(fix, server))}"
        if fix["sql"]:
            yield f"{_INDENT}     {one_line(fix['sql'])};"
        if fix["risk"]:
            yield f"{_INDENT}     risk: {one_line(fix['risk'])}"
    for each in finding["consequences"]:
        indent, lead = _INDENT + "  " * (each["depth"] - 1), relation(each["kind"], each["server"], server)
        yield indent + one_line(f"{lead}: {each['title']}") + f"  [{each['id']}]"
        yield from (f"{indent}  {one_line(line)}" for line in each["evidence"])


def table_lines(table: outline.Table) -> Iterator[str]:
    rows = [[name.upper() for name in table.columns]]
    rows += [
        ["-" if cell is None else one_line(str(cell), WIDEST_CELL) for cell in row] for row in table.rows
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    yield table.title
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if table.left_out:
        yield f"  and {table.left_out:,} more; --format json or csv has them all"


def _server(server: Document) -> Iterator[str]:
    yield one_line(outline.headline(server))
    yield ""
    yield outline.verdict(server)
    if server["findings"] or server["affected_by"]:
        yield ""
    for cause in server["affected_by"]:
        yield next(finding_lines(cause["finding"], server["name"]))
        yield _INDENT + one_line(f"see {cause['server']}: {cause['title']}") + f"  [{cause['id']}]"
    for finding in server["findings"]:
        is_note = finding["kind"] == "config" and finding["severity"] == "info"
        yield from islice(finding_lines(finding, server["name"]), 1 if is_note else None)
    if line := outline.not_judged(server):
        yield one_line(line)
    if outline.has_metrics(server):
        yield ""
        for label, values in outline.vitals(server):
            yield f"{label:<17}{one_line(values)}"
        for table in outline.tables(server):
            yield from table_lines(table)


def as_text(document: Document) -> str:
    return "\n".join("\n".join(_server(server)) + "\n" for server in document["servers"])
