"""Servers that many tests use in turn, put back as they were after each."""

import contextlib

import pymysql

from mysqltop.sandbox import SandboxError, shop, wait_for
from mysqltop.text import sql_name

_SYSTEM_SCHEMAS = {"mysql", "sys", "information_schema", "performance_schema"}
_WRITES = ("Com_insert", "Com_update", "Com_delete", "Com_replace", "Com_load", "Com_truncate")
_DDL = ("Com_create", "Com_alter", "Com_drop", "Com_rename")
_BEYOND_REPAIR = ("Com_change_master", "Com_change_repl", "Com_install", "Com_uninstall")
_MOVING = ("gtid_executed", "gtid_purged", "gtid_owned", "gtid_binlog", "gtid_current", "innodb_monitor")
_SETUP_TABLES = {"setup_instruments": ("enabled", "timed"), "setup_consumers": ("enabled",)}


class Baseline:
    """A server's state when it was new."""

    def __init__(self, server):
        self.server = server
        self.variables = self._variables()
        self.metrics = self._metrics()
        self.setup = {table: self._setup(table) for table in _SETUP_TABLES}
        self.accounts = self._accounts()
        self._analyze()
        self.commands = self._commands()

    def _analyze(self):
        """Or FLUSH TABLES could bring back the empty tables' statistics, and with them other plans."""
        for (table,) in self.server.sql("SHOW TABLES FROM shop"):
            self.server.sql(f"ANALYZE LOCAL TABLE {sql_name('shop', table)}")

    def _variables(self):
        return {
            name: v for name, v in self.server.sql("SHOW GLOBAL VARIABLES") if not name.startswith(_MOVING)
        }

    def _metrics(self):
        enabled = "enabled = 1" if self.server.version == "mariadb" else "status = 'enabled'"
        return set(self.server.sql(f"SELECT name FROM information_schema.innodb_metrics WHERE {enabled}"))

    def _setup(self, table):
        return set(
            self.server.sql(f"SELECT {', '.join(_SETUP_TABLES[table])}, name FROM performance_schema.{table}")
        )

    def _accounts(self):
        return set(self.server.sql("SELECT user, host FROM mysql.user"))

    def _commands(self):
        return dict(self.server.sql(r"SHOW GLOBAL STATUS LIKE 'Com\_%'"))

    def restore(self):
        """Whether the server could be made as good as new."""
        server = self.server
        if not server.running or server.frozen or server.options:
            return False
        try:
            server.close_sessions()
            server.admin.close()
            self._end_other_sessions()
            ran = [name for name, count in self._commands().items() if count != self.commands[name]]
            if any(name.startswith(_BEYOND_REPAIR) for name in ran):
                return False
            self._restore_settings()
            if any(name.startswith(_WRITES + _DDL) for name in ran):
                self._restore_data()
            self.commands = self._commands()
            return self._variables() == self.variables
        except (pymysql.Error, SandboxError, UnicodeDecodeError):  # A test may leave invalid UTF-8 running.
            return False

    def _end_other_sessions(self):
        def none_left():
            others = [
                row["id"]
                for row in self.server.records("SHOW PROCESSLIST")
                if row["id"] != self.server.admin.id and row["user"] not in ("system user", "event_scheduler")
            ]
            for id in others:
                with contextlib.suppress(pymysql.Error):
                    self.server.sql(f"KILL {id}")
            return not others

        wait_for(none_left, 10, every=0.01)
        for format_id, length, _, data in self.server.sql("XA RECOVER"):
            with contextlib.suppress(pymysql.Error):  # MariaDB reports the rollback as an error.
                self.server.sql("XA ROLLBACK %s, %s, %s", [data[:length], data[length:], format_id])

    def _restore_settings(self):
        server = self.server
        for name, value in self._variables().items():
            if value != (old := self.variables.get(name, value)):
                server.sql(
                    f"SET GLOBAL {name} = " + (old if old.replace(".", "", 1).isdigit() else repr(old))
                )
        metrics = self._metrics()
        for (name,) in metrics - self.metrics:
            server.sql("SET GLOBAL innodb_monitor_disable = %s", [name])
            server.sql("SET GLOBAL innodb_monitor_reset_all = %s", [name])
        for (name,) in self.metrics - metrics:
            server.sql("SET GLOBAL innodb_monitor_enable = %s", [name])
        for table, columns in _SETUP_TABLES.items():
            changed = {}
            for *values, name in self.setup[table] - self._setup(table):
                changed.setdefault(tuple(values), []).append(name)
            for values, names in changed.items():
                settings = ", ".join(f"{c} = '{v}'" for c, v in zip(columns, values, strict=True) if v)
                server.sql(f"UPDATE performance_schema.{table} SET {settings} WHERE name IN %s", [names])

    def _restore_data(self):
        server = self.server
        for account in self._accounts() - self.accounts:
            server.sql("DROP USER %s@%s", account)
        server.sql("SET lock_wait_timeout = 5, foreign_key_checks = 0")
        for (schema,) in server.sql("SHOW DATABASES"):
            if schema not in _SYSTEM_SCHEMAS:
                server.sql(f"DROP DATABASE {sql_name(schema)}")
        for statement in shop.SCHEMA:
            server.sql(statement)
        self._analyze()
        server.admin.close()


class SharedServers:
    """One server of each version, started when first asked for."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._idle = {}

    @contextlib.contextmanager
    def borrow(self, version):
        idle = self._idle.setdefault(version, [])
        baseline = idle.pop() if idle else Baseline(self._sandbox.start(version))
        try:
            yield baseline.server
        finally:
            if baseline.restore():
                idle.append(baseline)
            else:
                baseline.server.stop()
