"""Recognise DDL: that which can report its progress, and that which can affect other statements."""

import re

_DDL = re.compile(
    r"\s*+(?:/\*.*?\*/\s*+)*+(?:ALTER\s+(?:\w+\s+){0,2}TABLE|CREATE\s+(?:\w+\s+){0,3}INDEX|OPTIMIZE)\b",
    re.IGNORECASE | re.DOTALL,
)


def is_ddl(statement: str) -> bool:
    return _DDL.match(statement) is not None


CHANGE_PATTERN = (
    "ALTER|RENAME|GRANT|REVOKE|ANALYZE|OPTIMIZE"
    "|(CREATE|DROP)( OR REPLACE| UNIQUE| FULLTEXT)? (INDEX|TRIGGER|VIEW|PROCEDURE|FUNCTION)"
    "|CREATE (DEFINER|ALGORITHM)|DROP (TABLE|SCHEMA|USER|SYSTEM_USER)"
)
"""How a statement that can change other statements' plans or rights begins, for Python and for REGEXP."""
CHANGE_COUNTERS = {
    "Com_alter_table": "ALTER TABLE",
    "Com_create_index": "CREATE INDEX",
    "Com_drop_index": "DROP INDEX",
    "Com_rename_table": "RENAME TABLE",
    "Com_drop_table": "DROP TABLE",
    "Com_create_trigger": "CREATE TRIGGER",
    "Com_drop_trigger": "DROP TRIGGER",
    "Com_create_view": "CREATE VIEW",
    "Com_create_procedure": "CREATE PROCEDURE",
    "Com_analyze": "ANALYZE TABLE",
    "Com_optimize": "OPTIMIZE TABLE",
    "Com_grant": "GRANT",
    "Com_revoke": "REVOKE",
    "Com_revoke_all": "REVOKE ALL",
    "Com_drop_user": "DROP USER",
}
_CHANGE = re.compile(rf"\s*+(?:/\*.*?\*/\s*+)*+(?:{CHANGE_PATTERN})\b", re.IGNORECASE | re.DOTALL)


def is_change(statement: str) -> bool:
    return _CHANGE.match(statement) is not None
