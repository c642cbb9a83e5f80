"""A snapshot as Markdown, for a ticket."""

import re
from collections.abc import Iterable, Iterator, Sequence

from mysqltop.advice.folding import relation
from mysqltop.export import outline
from mysqltop.export.document import Document
from mysqltop.export.findings import own_evidence
from mysqltop.text import one_line, printable

_ALWAYS_MARKUP = (
    r"[\\`\[#]|^[-+=>*]"
    r"|<(?![=>]* )|&(?=#?\w+;)"  # A tag or an entity.
    r"|:(?=//)|(?<=www)\.|(?<!\w)@(?=\w)|@(?=[\w.-]*\.[A-Za-z])"  # A link, a mention or a mail address.
    r"|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, an underscore is text.
)
# These are markup only in pairs.
_PAIRED = {"*": r"(?<! )\*|\*(?! )", "~": "~", "$": r"\$"}
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def escaped(text: object) -> str:
    """Return one line in which nothing is markup, a link or a mention. Give it the whole line."""
    line = one_line(str(text))
    paired = (pattern for mark, pattern in _PAIRED.items() if line.count(mark) > 1)
    line = re.sub("|".join((_ALWAYS_MARKUP, *paired)), lambda match: "\\" + match[0], line)
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def table_block(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return "" if value is None else escaped(one_line(str(value), 300)).replace("|", "\\|")

    lines = [map(cell, columns), ["---"] * len(columns), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
        items.append(f"{indent}- " + escaped(f"{lead}: {each['title']}"))
        items += (f"{indent}  - {escaped(line)}" for line in each["evidence"])
    if items:
        yield "\n".join(items)
    for fix in finding["fix"]:
        risk = f" Risk: {fix['risk']}" if fix["risk"] else ""
        yield f"**Fix:** {escaped(outline.advice(fix, server) + risk)}"
        if fix["sql"]:
            yield code_block(fix["sql"] + ";")


def table_blocks(table: outline.Table) -> Iterator[str]:
    yield f"### {table.title}"
    yield table_block(table.columns, table.rows)
    if table.left_out:
        yield f"And {table.left_out:,} more."


def _server(server: Document) -> Iterator[str]:
    yield f"## {escaped(outline.headline(server))}"
    notes = [f for f in server["findings"] if f["kind"] == "config" and f["severity"] == "info"]
    yield f"**{escaped(outline.verdict(server))}**"
    for cause in server["affected_by"]:
        yield next(_finding(cause["finding"], server["name"]))
        yield escaped(f"See {cause['server']}: {cause['title']}")
    for finding in server["findings"]:
        if finding not in notes:
            yield from _finding(finding, server["name"])
    if line := outline.not_judged(server):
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
