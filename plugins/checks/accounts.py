"""Accounts that anybody can use or that can do anything, and client hosts that the server has shut out."""

import re
from collections.abc import Iterator
from typing import Any

from mysqltop.api import Context, Finding, Fix, Frame, Query, Source, Window, advisor, sql_string, units
from mysqltop.api.checks import PERFORMANCE_SCHEMA, has_performance_schema, is_mariadb, variable_evidence

MAX_LISTED = 20
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
_ACCOUNT_CHANGES = (
    "Com_create_user",
    "Com_alter_user",
    "Com_drop_user",
    "Com_set_password",
    "Com_grant",
    "Com_revoke",
    "Com_revoke_all",
    "Com_rename_user",
)
_ADMINISTRATOR = re.compile(r"(?:^|[\W_])(?:root|admin|dba|backup)|(?:root|admin|dba|backup)$", re.IGNORECASE)


def _may_read_accounts(frame: Frame) -> bool:
    return bool(frame.records("account_access"))


def _accounts_changed(frame: Frame) -> bool:
    return any(frame.rate(name) for name in _ACCOUNT_CHANGES)


# Asking first spares a monitoring account a denied statement in the audit log every few minutes.
ACCESS = Source(
    "account_access",
    (
        Query(
            "SELECT 1 AS allowed FROM information_schema.columns WHERE table_schema = 'mysql'"
            " AND table_name = 'user' AND column_name = 'authentication_string'"
            " AND privileges LIKE '%select%'",
            applies=lambda frame: not is_mariadb(frame),
        ),
        Query(
            "SELECT 1 AS allowed FROM information_schema.columns WHERE table_schema = 'mysql'"
            " AND table_name = 'global_priv' AND column_name = 'Priv' AND privileges LIKE '%select%'",
            applies=is_mariadb,
        ),
    ),
    about="Whether the account list may be read",
    every=600,
    order=80,
    safe_columns=frozenset({"allowed"}),
)

# The server tests each credential for emptiness, so that no hash ever leaves it.
_PASSWORD_PLUGINS = (
    "('', 'mysql_native_password', 'mysql_old_password', 'sha256_password', 'caching_sha2_password')"
)
OPEN_ACCOUNTS = Source(
    "open_accounts",
    (
        Query(
            "SELECT user, host, no_password FROM (SELECT user, host,"
            f" COALESCE(authentication_string, '') = '' AND plugin IN {_PASSWORD_PLUGINS} AS no_password"
            " FROM mysql.user WHERE account_locked = 'N') a WHERE user = '' OR no_password LIMIT 200",
            applies=lambda frame: not is_mariadb(frame),
        ),
        Query(
            "SELECT user, host, no_password FROM (SELECT user, host,"
            " COALESCE(JSON_VALUE(priv, '$.authentication_string'), '') = ''"
            f" AND COALESCE(JSON_VALUE(priv, '$.plugin'), '') IN {_PASSWORD_PLUGINS} AS no_password"
            " FROM mysql.global_priv WHERE COALESCE(JSON_EXTRACT(priv, '$.is_role'), '') NOT LIKE 'true'"
            " AND COALESCE(JSON_EXTRACT(priv, '$.account_locked'), '') NOT LIKE 'true')"
            " a WHERE user = '' OR no_password LIMIT 200",
            applies=is_mariadb,
        ),
    ),
    about="Accounts without a name or a password",
    every=300,
    when=_may_read_accounts,
    trigger=_accounts_changed,
    order=81,
    safe_columns=frozenset({"user", "host", "no_password"}),
)

_STATIC_PRIVILEGES = (
    "select insert update delete create drop alter reload shutdown process file super create_user"
)
_ALL_ON_MARIADB = (1 << 29) - 1 - (1 << 10)
"""The bits of the privileges that every version has, without GRANT OPTION."""
UNLIMITED_ACCOUNTS = Source(
    "unlimited_accounts",
    (
        Query(
            "SELECT user, host FROM mysql.user WHERE host = '%' AND account_locked = 'N'"
            + "".join(f" AND {name}_priv = 'Y'" for name in _STATIC_PRIVILEGES.split())
            + " LIMIT 200",
            grants=("SELECT ON mysql.user",),
            applies=lambda frame: not is_mariadb(frame),
        ),
        Query(
            "SELECT user, host FROM mysql.global_priv WHERE host = '%'"
            f" AND CAST(JSON_VALUE(priv, '$.access') AS UNSIGNED) & {_ALL_ON_MARIADB} = {_ALL_ON_MARIADB}"
            " AND COALESCE(JSON_EXTRACT(priv, '$.account_locked'), '') NOT LIKE 'true' LIMIT 200",
            grants=("SELECT ON mysql.global_priv",),
            applies=is_mariadb,
        ),
    ),
    about="Accounts with all privileges from any host",
    every=300,
    when=_may_read_accounts,
    trigger=_accounts_changed,
    order=81,
    safe_columns=frozenset({"user", "host"}),
)


def _account(row: dict[str, Any]) -> str:
    return f"{sql_string(str(row['user']))}@{sql_string(str(row['host']))}"


def _listing(rows: list[dict[str, Any]]) -> tuple[str, ...]:
    more = [f"and {len(rows) - MAX_LISTED} more"] if len(rows) > MAX_LISTED else []
    return (*map(_account, rows[:MAX_LISTED]), *more)


def _reach_network(rows: list[dict[str, Any]], frame: Frame) -> bool:
    return not frame.enabled("skip_networking") and any(row["host"] not in _LOCAL_HOSTS for row in rows)


@advisor("anonymous-account", kind="config", panel="users", sources=[ACCESS, OPEN_ACCOUNTS], slow=True)
def anonymous_account(window: Window, context: Context) -> Iterator[Finding]:
    """An account with an empty name matches any user name, and can win over a user's own account.

    It is checked only if the monitoring account may read mysql.user (on MariaDB, mysql.global_priv).
    """
    frame = window.now.frame
    if rows := [row for row in frame.records(OPEN_ACCOUNTS.name) if row["user"] == ""]:
        yield Finding(
            severity="warning" if _reach_network(rows, frame) else "info",
            title=f"Any user name is let in, by {units.plural(len(rows), 'anonymous account')}",
            evidence=(
                *_listing(rows),
                "An account with an empty name can also win over a user's own account.",
            ),
            fix=(
                Fix(
                    "Remove them. No restart is needed.",
                    f"DROP USER {', '.join(map(_account, rows))}",
                    risk="Clients that rely on them are locked out, and their grants are lost.",
                    manual=True,
                ),
            ),
        )


@advisor("passwordless-account", kind="config", panel="users", sources=[ACCESS, OPEN_ACCOUNTS], slow=True)
def passwordless_account(window: Window, context: Context) -> Iterator[Finding]:
    """An unlocked account uses a password plugin and has no password. Roles and socket logins do not count.

    It is checked only if the monitoring account may read mysql.user (on MariaDB, mysql.global_priv).
    No password hash is ever fetched.
    """
    now = window.now
    rows = [row for row in now.frame.records(OPEN_ACCOUNTS.name) if row["no_password"] and row["user"] != ""]
    if not rows:
        return
    fixes = [Fix("Give each a password, with ALTER USER. No restart is needed.")]
    # Locking our own account, or root, could leave nobody who can log in.
    spare = [r for r in rows if r["user"] != "root" and f"{r['user']}@{r['host']}" != now.server.account]
    if spare:
        names = ", ".join(map(_account, spare))
        fixes.append(
            Fix(
                "Or lock those that nobody needs.",
                f"ALTER USER {names} ACCOUNT LOCK",
                risk="Their clients can no longer log in.",
                undo=f"ALTER USER {names} ACCOUNT UNLOCK",
                manual=True,
            )
        )
    yield Finding(
        severity="warning" if _reach_network(rows, now.frame) else "info",
        title=f"{units.plural(len(rows), 'account')} can log in without a password",
        evidence=(*_listing(rows), "Whoever can reach the server from a matching host has their privileges."),
        fix=tuple(fixes),
    )


@advisor(
    "all-privileges-from-any-host",
    kind="config",
    panel="users",
    sources=[ACCESS, UNLIMITED_ACCOUNTS],
    slow=True,
)
def all_privileges_from_any_host(window: Window, context: Context) -> Iterator[Finding]:
    """An application's account has ALL ON *.*, and may log in from any host.

    An account that is named for administration (root, admin, dba, backup) is not an application's. Privileges
    that come through a role are not seen. It is checked only if the monitoring account may read mysql.user
    (on MariaDB, mysql.global_priv).
    """
    frame = window.now.frame
    rows = [
        row for row in frame.records(UNLIMITED_ACCOUNTS.name) if not _ADMINISTRATOR.search(str(row["user"]))
    ]
    if not rows:
        return
    others = f" and {units.plural(len(rows) - 1, 'other account')} have" if len(rows) > 1 else " has"
    yield Finding(
        severity="warning" if _reach_network(rows, frame) else "info",
        title=f"{_account(rows[0])}{others} ALL PRIVILEGES, from any host",
        evidence=(
            *(_listing(rows) if len(rows) > 1 else ()),
            "One leaked password or SQL injection can read and drop every schema, and stop the server.",
            "With SUPER it also writes despite read_only, and takes the connection kept for administrators.",
        ),
        fix=(
            Fix(
                "Make an account for the application's own hosts, with SELECT, INSERT, UPDATE and DELETE"
                " on its own schemas. Move the application to it, and lock the old one.",
                risk="Migrations need more privileges: give them an account of their own.",
            ),
        ),
    )


def _hosts_can_be_blocked(frame: Frame) -> bool:
    """Whether any host can have been blocked.

    The host cache is not used without name resolution, and it takes that many failures to block a host.
    """
    limit = frame.setting("max_connect_errors")
    return (
        limit is not None
        and (frame.status("Aborted_connects") or 0) >= limit
        and not frame.enabled("skip_name_resolve")
        and has_performance_schema(frame)
    )


BLOCKED_HOSTS = Source(
    "blocked_hosts",
    (
        Query(
            "SELECT ip, sum_connect_errors AS errors, count_host_blocked_errors AS refused"
            " FROM performance_schema.host_cache WHERE sum_connect_errors >= @@global.max_connect_errors"
            " ORDER BY count_host_blocked_errors DESC LIMIT 200",
            grants=(PERFORMANCE_SCHEMA,),
        ),
    ),
    about="Client hosts that are blocked after too many broken handshakes",
    every=15,
    when=_hosts_can_be_blocked,
    order=82,
    safe_columns=frozenset({"ip", "errors", "refused"}),
)


@advisor("hosts-blocked", kind="config", panel="users", sources=[BLOCKED_HOSTS], slow=True)
def hosts_blocked(window: Window, context: Context) -> Iterator[Finding]:
    """A client host broke off max_connect_errors handshakes in a row, so all its connections are refused.

    The usual cause is a health check that opens the port and hangs up. It needs performance_schema.
    """
    now = window.now
    if not (rows := now.frame.records(BLOCKED_HOSTS.name)):
        return
    flush = now.server.dialect.unblock_hosts_sql
    others = f" and {units.plural(len(rows) - 1, 'other host')}" if len(rows) > 1 else ""
    yield Finding(
        severity="warning",
        title=f"Connections from {rows[0]['ip']}{others} are refused after broken handshakes"
        " (max_connect_errors)",
        evidence=(
            *(
                f"{r['ip']}: {r['errors']} broken handshakes, {r['refused']} refused since"
                for r in rows[:MAX_LISTED]
            ),
            *variable_evidence(now.frame, "max_connect_errors"),
            "A host stays blocked until the host cache is emptied.",
        ),
        fix=(
            Fix(
                "Empty the host cache. No restart is needed.", flush, risk="Host names are looked up afresh."
            ),
            Fix("Make health checks log in, or the hosts are soon blocked again."),
        ),
    )
