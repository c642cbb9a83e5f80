"""A section that raised an exception is a finding, so that the advisors' silence about it is no all-clear."""

from mysqltop.advice.finding import Finding, Fix
from mysqltop.model.snapshot import Snapshot
from mysqltop.model.topic import internal_errors

INTERNAL_ERROR = "internal-error"


def internal_error_findings(snapshot: Snapshot) -> list[Finding]:
    """Return one for each such section. Sections are built on demand, so ask after the advisors have run."""
    return [
        Finding(
            id=INTERNAL_ERROR,
            key=section,
            server=snapshot.name,
            kind="incident",
            severity="warning",
            title=f"Trouble with {section} cannot be seen, because of a bug in mysqltop or a plugin",
            evidence=(f"Cause: {unknown.reason}.", "Sampling and recording go on."),
            fix=(Fix("Run with --debug-log FILE, and report the traceback in it.", server=snapshot.name),),
        )
        for section, unknown in internal_errors(snapshot).items()
    ]
