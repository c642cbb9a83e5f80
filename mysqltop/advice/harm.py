"""Order a server's findings by the harm that they do, for a health check."""

from mysqltop.advice.finding import SEVERITY_RANK, Finding

CHECKS_BY_RISK = {
    "data": "force-recovery redo-disabled restore-settings-left-on doublewrite-off replica-skips-errors"
    " replica-idempotent commit-not-durable myisam-tables replica-writable binlog-errors-ignored xa-off"
    " page-checksums-off flush-method-no-fsync default-engine-unsafe binlog-not-synced binlog-off"
    " replica-not-crash-safe replica-super-writable semisync-degraded statement-binlog sql-mode-lax"
    " gtid-not-strict binlog-checksum-off",
    "security": "passwordless-account anonymous-account all-privileges-from-any-host end-of-life"
    " file-access-unrestricted local-infile-on plaintext-allowed old-tls",
    "availability": "auto-increment-near-limit connections-refused hosts-blocked primary-read-only"
    " memory-overcommitted connections-near-limit open-files-near-limit prepared-near-limit"
    " tablespace-capped binlog-never-expires cluster-ddl-blocks",
    "": "",
    "visibility": "performance-schema-off slow-log-blind warnings-hidden deadlocks-unlogged",
}
"""Worst first. The checks that are not listed, which are mostly about speed, take the unnamed place."""

_RISK = {id: risk for risk, ids in CHECKS_BY_RISK.items() for id in ids.split() or [""]}
_PLACE = {id: place for place, id in enumerate(_RISK)}


def risk_of(id: str) -> str:
    """Return what a check says is at risk, such as "data"; empty if it is not listed."""
    return _RISK.get(id, "")


def by_harm(finding: Finding) -> tuple[int, bool, int]:
    """Sort by severity; then incidents by their victims, before checks by what they risk."""
    is_check = finding.kind != "incident"
    place = _PLACE.get(finding.id, _PLACE[""]) if is_check else -len(finding.victims)
    return -SEVERITY_RANK[finding.worst_severity], is_check, place
