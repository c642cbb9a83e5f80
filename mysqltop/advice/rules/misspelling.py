"""Find the variables and counters in YAML checks that look like misspellings of real ones.

Only a near miss counts, since any other unknown name may be a plugin's or a fork's.
tests/advice/capture_known_names.py writes the list of real names.
"""

import json
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from importlib.resources import files

from mysqltop.advice.advisor import Advisor
from mysqltop.advice.problem import Problem
from mysqltop.advice.variables import spellings

MAX_UNMATCHED = 3
"""Letters of both names that have no match: a wrong or a swapped letter counts 2, a missing one 1."""
# Families of names that the supported servers have only in part, or only with a plugin.
_PLUGIN_PREFIXES = (
    *("audit_log", "aurora_", "clone_", "group_replication_", "ndb_", "rds_", "rocksdb_", "rpl_semi_sync_"),
    *("server_audit", "spider_", "thread_pool_", "tokudb_", "validate_password", "wsrep_"),
)


def known_names() -> frozenset[str]:
    return frozenset(json.loads(files(__package__).joinpath("known_names.json").read_bytes()))


def misspellings(advisors: Iterable[Advisor]) -> Iterator[Problem]:
    known = known_names()
    by_lower_case = {name.lower(): name for name in sorted(known)}
    for advisor in advisors:
        for name in advisor.bare_names():
            if not known.isdisjoint(spellings(name)) or name.lower().startswith(_PLUGIN_PREFIXES):
                continue
            cutoff = max(1 - (MAX_UNMATCHED + 0.5) / (2 * len(name)), 0.8)
            for meant in get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff):
                reader = "status" if name[0].isupper() else "variable"
                yield Problem(
                    advisor.file,
                    advisor.line,
                    f"{advisor.id}: no known server has {name}; did you mean {by_lower_case[meant]}?"
                    f" If yours has it, write {reader}({name})",
                )
