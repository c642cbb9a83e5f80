"""The types of `snapshot.statements`, and what can be read from a statement's text."""

from mysqltop.model.statements import Digest, Statements
from mysqltop.parsing.sql_summary import Table, tables_of, verb_of
from mysqltop.parsing.sql_text import normalize

__all__ = ["Digest", "Statements", "Table", "normalize", "tables_of", "verb_of"]
