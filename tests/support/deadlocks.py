"""A deadlock between two statements of a test's choosing."""

import contextlib

import pymysql

from mysqltop.sandbox import wait_for


def deadlock(server, first, second):
    """Two transactions run the statements in opposite orders. Neither change is kept."""
    with server.session() as one, server.session() as other:
        for session, statement in ((one, first), (other, second)):
            session.run("BEGIN")
            session.run(statement)
        waiting = one.start(second)
        wait_for(lambda: int(server.status("Innodb_row_lock_current_waits")))
        with contextlib.suppress(pymysql.MySQLError):
            other.run(first)
        waiting.exception(60)
        for session in (one, other):
            session.run("ROLLBACK")
