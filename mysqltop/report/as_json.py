"""A report as JSON, for a script."""

import json

import msgspec

from mysqltop.export.plain import iso_time
from mysqltop.report.types import Report, Time


def _iso(value: object) -> str | None:
    if not isinstance(value, Time):
        raise NotImplementedError(type(value).__name__)
    return iso_time(value)


def as_json(report: Report) -> str:
    # ASCII alone, so that nothing in it can drive a terminal.
    return json.dumps(msgspec.to_builtins(report, enc_hook=_iso)).replace("\x7f", "\\u007f") + "\n"
