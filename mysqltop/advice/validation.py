"""Validate the declarations of advisors, topics and sources before they are run."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mysqltop.advice.advisor import Advisor
from mysqltop.advice.read_only import why_not_read_only
from mysqltop.model.topic import Topic
from mysqltop.model.topics import RESERVED_KEYS
from mysqltop.sources.source import Query, Source

_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


def why_invalid_advisor(
    advisor: Advisor, advisors: Mapping[str, Advisor], sources: Mapping[str, Source]
) -> str | None:
    """Why the advisor cannot join these, or None. Plugins are not type-checked, so nothing is assumed."""
    if not isinstance(advisor.id, str) or not _ID.fullmatch(advisor.id):
        return f"the id {advisor.id!r} must be up to 64 lower-case letters, digits and hyphens"
    if first := advisors.get(advisor.id):
        return f"the id {advisor.id} is taken by {first.file}:{first.line}"
    if advisor.kind not in ("incident", "config"):
        return f"{advisor.id}: kind must be incident or config"
    if not isinstance(advisor.panel, str | None):
        return f"{advisor.id}: panel must be a name"
    if not isinstance(advisor.thresholds, Mapping) or not all(
        isinstance(name, str) and isinstance(value, int | float) and math.isfinite(value)
        for name, value in advisor.thresholds.items()
    ):
        return f"{advisor.id}: thresholds must map names to numbers"
    if not isinstance(advisor.needs_seconds, int | float) or not 0 <= advisor.needs_seconds <= 300:
        return f"{advisor.id}: needs_seconds must be a number from 0 to 300"
    for ids in (advisor.explains, advisor.explained_by):
        if not isinstance(ids, tuple | list) or not all(isinstance(id, str) for id in ids):
            return f"{advisor.id}: explains and explained_by must be tuples of ids"
    for source in advisor.sources:
        if reason := _why_invalid_source(source, sources):
            return f"{advisor.id}: {reason}"
    return None


def why_invalid_topic(
    topic: Topic[Any], topics: Sequence[Topic[Any]], sources: Mapping[str, Source]
) -> str | None:
    """Why a plugin's topic cannot join these, or None."""
    if topic in topics:
        return None  # One plugin imported it from another.
    if any(topic.name == other.name or topic.label == other.label for other in topics):
        return f"another topic is already named {topic.name}"
    if topic.panel:
        return f"topic {topic.name}: a plugin cannot add a panel"
    for key, pick in topic.export.items():
        if key in RESERVED_KEYS or any(key in other.export for other in topics):
            return f"topic {topic.name}: the key {key} is already in the export"
        if not (callable(pick) or hasattr(topic.section, str(pick))):
            return f"topic {topic.name} has no field named {pick} to export"
    reasons = (_why_invalid_source(source, sources) for source in topic.sources)
    return next((f"topic {topic.name}: {reason}" for reason in reasons if reason), None)


def _why_invalid_source(source: object, known: Mapping[str, Source]) -> str | None:
    if not isinstance(source, Source) or not isinstance(source.name, str) or not source.name:
        return "sources must be named Source objects"
    if source.name in known:
        return None if known[source.name] == source else f"another source is already named {source.name}"
    queries = source.queries
    if not isinstance(queries, tuple | list) or not queries:
        return f"source {source.name} needs a tuple of queries"
    if not isinstance(source.every, int | float) or not isinstance(source.order, int):
        return f"source {source.name}: `every` and `order` must be numbers"
    for query in queries:
        if not isinstance(query, Query) or not isinstance(query.sql, str):
            return f"source {source.name}: each query must be a Query"
        if reason := why_not_read_only(query.sql):
            return f"source {source.name} is not read-only: {reason}"
        signals = (source.when, source.trigger, query.applies, query.arguments)
        if not all(signal is None or callable(signal) for signal in signals):
            return f"source {source.name}: `when`, `trigger`, `applies` and `arguments` must be functions"
    return None
