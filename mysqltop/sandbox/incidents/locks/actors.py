"""Sessions that hold a lock, or wait for one."""

from collections.abc import Sequence

from mysqltop.sandbox import MYSQL_8_PLUS, Expected, Server, Session, Stage, wait_for

PATIENT = "SET SESSION innodb_lock_wait_timeout = 3600, lock_wait_timeout = 3600"
PAY = "UPDATE orders SET state = 'paid' WHERE id = 7"
NOTE = "UPDATE orders SET note = 'gift' WHERE id = 7"
READ = "SELECT * FROM orders WHERE id = 7"
ALTER = "ALTER TABLE orders ADD COLUMN discount INT"
SLOW_REPORT = "SELECT id, SLEEP(3600) FROM orders WHERE id < 3"
WAITED = 3
"""The seconds after which a wait is an incident."""


def holding(server: Server, *statements: str, user: str = "batch") -> Session:
    """A session that has run these statements, and is now idle."""
    session = server.session(user)
    for statement in (PATIENT, *statements):
        session.run(statement)
    return session


def waiting_for_row(server: Server, *statements: str, user: str = "app") -> Session:
    """A session whose last statement waits for one of InnoDB's locks."""
    session = holding(server, *statements[:-1], user=user)
    before = server.status("Innodb_row_lock_current_waits")
    session.start(statements[-1], "COMMIT")
    wait_for(lambda: server.status("Innodb_row_lock_current_waits") > before, what="a row lock wait")
    return session


def waiting(server: Server, *statements: str, user: str = "app", state: str = " lock") -> Session:
    """A session whose last statement has reached a state that ends like this."""
    session = holding(server, *statements[:-1], user=user)
    session.start(statements[-1], "COMMIT")

    def arrived() -> bool:
        now = server.state_of(session)
        return now.endswith(state) and now != "System lock"

    wait_for(arrived, what=f"session {session.id} to reach the state '…{state}'")
    return session


def sleeping(server: Server, *statements: str, user: str = "report") -> Session:
    return waiting(server, *statements, user=user, state="User sleep")


def blames(holder: Session, *words: str, proven: bool = True, also: Sequence[str] = ()) -> Expected:
    """Where the holder is only probable there is no fix to run, so the holder is closed by hand."""
    return Expected(
        sessions=[holder.id],
        words=[*words, *(() if proven else ("probably",))],
        holds=WAITED,
        mend=None if proven else holder.close,
        also=also,
    )


def records_metadata_locks(stage: Stage) -> bool:
    return stage.version in MYSQL_8_PLUS
