"""Findings in the snapshot document, and what its text formats read from there."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from mysqltop import units
from mysqltop.advice.finding import Finding
from mysqltop.advice.harm import by_harm
from mysqltop.export.plain import fields

_NAME = ("server", "id", "key")
_FIELDS = (
    "id",
    "key",
    "kind",
    "severity",
    "since",
    "title",
    "evidence",
    "sessions",
    "victims",
    "statement",
    "fix",
)


def finding_document(finding: Finding) -> dict[str, Any]:
    """A finding with its consequences."""
    consequences = [
        finding_document(each)
        | {"server": each.server, "depth": depth, "caused_by": fields(each.caused_by or finding.ref, *_NAME)}
        for depth, each in finding.outline()
    ]
    return fields(finding, *_FIELDS) | {"severity": finding.worst_severity, "consequences": consequences}


def findings_document(findings: Sequence[Finding], exported: Container[str]) -> dict[str, Any]:
    """A server's `findings`, and under `affected_by` those that another exported server's explain."""
    listed, affected_by = [], []
    for finding in sorted(findings, key=by_harm):
        if (root := finding.root_cause) and root.server in exported:
            affected_by.append(
                fields(root, *_NAME, "severity", "title") | {"finding": finding_document(finding)}
            )
        else:
            listed.append(finding_document(finding))
    return {"findings": listed, "affected_by": affected_by}


def own_evidence(finding: Mapping[str, Any]) -> Sequence[str]:
    """An exported finding's evidence, without the last lines, which name its consequences."""
    evidence: Sequence[str] = finding["evidence"]
    return evidence[: len(evidence) - len(finding["consequences"])]


def not_judged_line(needs: Mapping[str, float]) -> str:
    """A sentence on the advisors that lack history, or "" if none does."""
    if not needs:
        return ""
    ids = sorted(needs, key=lambda id: (needs[id], id))
    named = ", ".join(ids[:3]) + (f" and {len(ids) - 3} more" if len(ids) > 3 else "")
    return f"Not judged yet: {named}. That takes up to {units.duration(needs[ids[-1]])} of watching."
