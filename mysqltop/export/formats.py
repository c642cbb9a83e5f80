"""Choosing an output format."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from mysqltop.errors import UsageError
from mysqltop.export.csv_table import CsvTable, sections
from mysqltop.export.document import Document, document
from mysqltop.export.markdown import as_markdown
from mysqltop.export.text import as_text
from mysqltop.model.topic import Topic
from mysqltop.timeline import Moment

FORMATS = ("text", "json", "yaml", "markdown", "csv", "openmetrics")


def _as_yaml(content: Document) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(content, Dumper=dumper, sort_keys=False, explicit_start=True, width=120)


def renderer(
    format: str, section: str | None = None, *, series: bool = False, plugin_topics: Sequence[Topic[Any]] = ()
) -> Callable[[Moment], str]:
    """What turns moments into text. In a `series`, the pieces can be written one after another."""
    if section is not None and format != "csv":
        raise UsageError("--section goes with --format csv")
    if section is not None and section not in (known := sections(plugin_topics)):
        raise UsageError(f"there is no section '{section}'; choose from {', '.join(known)}")
    if format == "openmetrics":
        from mysqltop.export.metrics import as_openmetrics

        return as_openmetrics
    between = "\n" if series else ""
    writers: dict[str, Callable[[Document], str]] = {
        "text": lambda content: as_text(content) + between,
        "markdown": lambda content: as_markdown(content) + between,
        # ASCII alone, so that no locale can mangle it and no terminal can obey it.
        "json": lambda content: json.dumps(content, indent=None if series else 2, allow_nan=False) + "\n",
        "yaml": _as_yaml,
        "csv": CsvTable(section),
    }
    write = writers[format]
    return lambda moment: write(document(moment, plugin_topics))


def render(
    moment: Moment, format: str, section: str | None = None, plugin_topics: Sequence[Topic[Any]] = ()
) -> str:
    return renderer(format, section, plugin_topics=plugin_topics)(moment)
