"""The privileges that sampling uses: what each buys, on which servers, and how to try it harmlessly."""

from collections.abc import Iterable
from dataclasses import dataclass

from mysqltop.model.dialect import Family
from mysqltop.sources.source import PERFORMANCE_SCHEMA, PROCESS, Source
from mysqltop.text import sql_string

FAMILIES: dict[Family, str] = {"5.7": "MySQL 5.7", "8": "MySQL 8.0 and later", "mariadb": "MariaDB"}
_MYSQL: tuple[Family, ...] = ("5.7", "8")
# Comments that only these servers execute, so that one GRANT suits all.
_ONLY_ON: dict[tuple[Family, ...], str] = {("8",): "/*!80000 , {} */", ("mariadb",): "/*M!100509 , {} */"}


@dataclass(frozen=True)
class Privilege:
    grant: str
    """As written after GRANT."""
    shows: str
    probes: tuple[str, ...] = ()
    """Cheap statements that are denied without it. Much is read only during an incident, which is too
    late to learn that it cannot be."""
    families: tuple[Family, ...] = tuple(FAMILIES)
    optional: bool = False


PRIVILEGES = (
    Privilege(
        PROCESS,
        "other accounts' sessions, transactions, InnoDB status and metrics",
        ("SELECT 1 FROM information_schema.innodb_metrics LIMIT 1",),
    ),
    Privilege(
        "REPLICATION CLIENT ON *.*",
        "replication channels and the binary log's position",
        ("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"),
    ),
    Privilege("SLAVE MONITOR ON *.*", "replication channels", ("SHOW ALL SLAVES STATUS",), ("mariadb",)),
    Privilege(
        "XA_RECOVER_ADMIN ON *.*", "the prepared XA transaction that holds a lock", ("XA RECOVER",), ("8",)
    ),
    Privilege(
        PERFORMANCE_SCHEMA,
        "lock holders, last statements, digests, memory and replication workers",
        tuple(f"SELECT 1 FROM performance_schema.{table} LIMIT 0" for table in ("threads", "metadata_locks")),
    ),
    Privilege(
        "REPLICATION SLAVE ON *.*",
        "replicas' ports, for discovery; it also lets the account read the binary log",
        families=_MYSQL,
        optional=True,
    ),
    Privilege("REPLICATION MASTER ADMIN ON *.*", "replicas' ports, for discovery", (), ("mariadb",), True),
    Privilege("REFERENCES ON *.*", "table definitions, for index advice and table checks", optional=True),
    Privilege(
        "SELECT ON mysql.user", "checks on accounts; it also shows their password hashes", (), _MYSQL, True
    ),
    Privilege(
        "SELECT ON mysql.global_priv",
        "checks on accounts; it also shows their password hashes",
        families=("mariadb",),
        optional=True,
    ),
)


def privileges_for(sources: Iterable[Source], family: Family | None = None) -> list[Privilege]:
    """List the privileges that we need, and those that plugins and a heartbeat table add."""
    known = {privilege.grant: privilege for privilege in PRIVILEGES}
    for source in sources:
        for grant in (grant for query in source.queries for grant in query.grants):
            known.setdefault(grant, Privilege(grant, source.about or source.name))
    return [privilege for privilege in known.values() if family is None or family in privilege.families]


def sql_account(account: str) -> str:
    user, _, host = account.rpartition("@")
    return f"{sql_string(user)}@{sql_string(host)}"


def grant_statements(privileges: Iterable[Privilege], account: str, any_server: bool) -> list[str]:
    """One GRANT for each object."""
    by_object: dict[str, str] = {}
    for privilege in privileges:
        name, _, on = privilege.grant.partition(" ON ")
        form = _ONLY_ON.get(privilege.families) if any_server else None
        addition = " " + form.format(name) if form else f", {name}"
        by_object[on] = by_object[on] + addition if on in by_object else name
    return [f"GRANT {names} ON {on} TO {sql_account(account)}" for on, names in by_object.items()]
