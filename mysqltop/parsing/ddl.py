"""Which statements can report their progress as they rebuild a table or build an index."""

import re

_DDL = re.compile(
    r"\s*+(?:/\*.*?\*/\s*+)*+(?:ALTER\s+(?:\w+\s+){0,2}TABLE|CREATE\s+(?:\w+\s+){0,3}INDEX|OPTIMIZE)\b",
    re.IGNORECASE | re.DOTALL,
)


def is_ddl(statement: str) -> bool:
    return _DDL.match(statement) is not None
