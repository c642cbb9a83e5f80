"""A snapshot as Markdown, for a ticket."""

import re
from collections.abc import Iterator

from mysqltop.advice.folding import relation
from mysqltop.export import outline
from mysqltop.export.document import Document
from mysqltop.export.findings import has_incident, not_judged_line, own_evidence
from mysqltop.text import one_line, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$@!]|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def escaped(text: object) -> str:
    """One line in which nothing is markup, a link or a mention."""
    line = _MARKUP.sub(lambda match: "\\" + match[0], one_line(str(text)))
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def code_block(text: str, language: str = "sql") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _finding(finding: Document, server: str) -> Iterator[str]:
    yield f"### {finding['severity'].capitalize()}: {escaped(finding['title'])}"
    if finding["statement"]:
        yield code_block(finding["statement"])
    items = [f"- {escaped(line)}" for line in own_evidence(finding)]
    for each in finding["consequences"]:
        indent, lead = "  " * (each["depth"] - 1), relation(each["kind"], each["server"], server)
        items.append(f"{indent}- **{escaped(lead)}:** {escaped(each['title'])}")
        items += (f"{indent}  - {escaped(line)}" for line in each["evidence"])
    if items:
        yield "\n".join(items)
    for fix in finding["fix"]:
        risk = f" *Risk:* {escaped(fix['risk'])}" if fix["risk"] else ""
        yield f"**Fix:** {escaped(outline.advice(fix, server))}{risk}"
        if fix["sql"]:
            yield code_block(fix["sql"] + ";")


def table_blocks(table: outline.Table) -> Iterator[str]:
    rows = [table.columns, ["---"] * len(table.columns)]
    rows += [
        ["" if cell is None else escaped(one_line(str(cell), 300)) for cell in row] for row in table.rows
    ]
    yield f"### {table.title}"
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if table.left_out:
        yield f"And {table.left_out:,} more."


def _server(server: Document) -> Iterator[str]:
    yield f"## {escaped(outline.headline(server))}"
    notes = [f for f in server["findings"] if f["kind"] == "config" and f["severity"] == "info"]
    if server["state"] == "up" and not has_incident(server):
        yield outline.no_incident(server)
    for cause in server["affected_by"]:
        yield next(_finding(cause["finding"], server["name"]))
        yield f"See {escaped(cause['server'])}: {escaped(cause['title'])}"
    for finding in server["findings"]:
        if finding not in notes:
            yield from _finding(finding, server["name"])
    if line := not_judged_line(server["not_judged"]):
        yield escaped(line)
    if outline.has_metrics(server):
        yield from table_blocks(outline.Table("Key metrics", ("metric", "value"), outline.vitals(server)))
        for table in outline.tables(server):
            yield from table_blocks(table)
    if notes:
        yield "### Notes on the configuration"
        yield "\n".join(f"- {escaped(note['title'])}" for note in notes)


def as_markdown(document: Document) -> str:
    return "\n\n".join(block for server in document["servers"] for block in _server(server)) + "\n"
