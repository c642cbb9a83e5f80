"""Applying the advice on a real server, and counting the rows that a statement examines before and after."""

import contextlib
from typing import NamedTuple

import pymysql

from mysqltop.advice.indexes.advice import PlanRow, ServerTraits
from mysqltop.advice.indexes.adviser import Case, advise
from mysqltop.model.definitions import build_definitions
from mysqltop.parsing.sql_summary import Table
from mysqltop.sources import definitions
from mysqltop.text import sql_string


class Verdict(NamedTuple):
    statement: str
    applied: list
    before: int
    after: int
    unused: list
    """Proposed indexes that are not in the plan afterwards."""

    @property
    def tenfold(self):
        return self.after * 10 <= self.before


class Bench:
    """A session on a server's `app` schema."""

    def __init__(self, server, schema=()):
        self.session = server.session("root", None)
        self.run = self.session.run
        for statement in (*schema, "USE app"):
            self.run(statement)
        version = self.session.value("SELECT VERSION()")
        self.traits = ServerTraits("MariaDB" in version, tuple(map(int, version.split("-")[0].split("."))))
        self.run("SET GLOBAL log_output = 'TABLE', GLOBAL slow_query_log = ON")
        self.run("SET SESSION sql_log_bin = 0 /*!80003 , information_schema_stats_expiry = 0 */")
        if self.traits.mariadb:
            self.run("SET SESSION slow_query_log = ON")
        self.read_tables()

    def read_tables(self):
        tables = [Table("app", name) for (name,) in self.run("SHOW TABLES")]
        values = {
            name: ", ".join(map(sql_string, [value] if isinstance(value, str) else value))
            for name, value in definitions.arguments_for(tables).items()
        }

        def answer(*alternatives):
            try:
                return self.session.records(alternatives[0].format_map(values))
            except pymysql.OperationalError:
                return answer(*alternatives[1:])

        self.tables = build_definitions(
            answer(definitions.COLUMNS), answer(*definitions.INDEXES), answer(definitions.SIZES)
        )

    @contextlib.contextmanager
    def changed(self, statements, undoing):
        """Run statements and read the definitions again, and the same with `undoing` afterwards."""
        try:
            for statement in statements:
                self.run(statement)
            self.read_tables()
            yield
        finally:
            for statement in undoing:
                self.run(statement)
            self.read_tables()

    def digest_text(self, statement):
        """The text as performance_schema normalizes it."""
        self.run("TRUNCATE performance_schema.events_statements_summary_by_digest")
        self.run(f"EXPLAIN {statement}")
        return self.session.value(
            "SELECT SUBSTRING(digest_text, 9) FROM performance_schema.events_statements_summary_by_digest"
            " WHERE digest_text LIKE 'EXPLAIN %'"
        )

    def plan(self, statement):
        return self.session.records(f"EXPLAIN FORMAT=TRADITIONAL {statement}")

    def advice(self, statement, *, planned=False, **known):
        if planned:
            known["plan"] = tuple(
                PlanRow((row["table"] or "").lower(), row["type"], row["key"], float(row["rows"] or 0))
                for row in self.plan(statement)
            )
            known["warnings"] = tuple(row[2] for row in self.run("SHOW WARNINGS"))
        return advise(Case(statement, "app", self.tables, self.traits, **known))

    def examined(self, statement):
        """Rows_examined, from the slow log. What the statement changes is rolled back."""
        for each in ("TRUNCATE mysql.slow_log", "BEGIN", "SET long_query_time = 0", statement):
            self.run(each)
        self.run("SET long_query_time = 1000")
        self.run("ROLLBACK")
        return self.session.value("SELECT MAX(rows_examined) FROM mysql.slow_log")

    def judge(self, statement, advice):
        before = self.examined(statement)
        fixes = [fix for fix in advice.fixes if fix.sql]
        for fix in fixes:
            self.run(fix.sql)
        after = self.examined(statement)
        keys = {key for row in self.plan(statement) for key in (row["key"] or "").split(",")}
        # MIN() and MAX() are read from an index while planning, and the plan then names none.
        unused = [each.name for each in advice.proposals if each.name not in keys and keys != {""}]
        for fix in fixes:
            if fix.undo:
                self.run(fix.undo)
        return Verdict(statement, [fix.text for fix in fixes], before, after, unused)
