"""Sessions that hold too much memory."""

from mysqltop.sandbox import Expected, Options, Session, Stage, incident

_PIECE = 4_000_000
"""Bytes: a little under the smallest default of max_allowed_packet."""


def _instruments(version: str) -> Options:
    """Return the options that make the server count a session's memory. Only 5.7 needs any."""
    return {"performance_schema_instrument": "memory/%=ON"} if version == "5.7" else {}


def _hoard(session: Session, megabytes: int) -> None:
    for piece in range(megabytes * 2**20 // _PIECE + 1):
        session.run(f"SET @page_{piece} = REPEAT(_binary 'x', {_PIECE})")


@incident("memory-hog", options=_instruments, needs="private")
def memory_hog(stage: Stage) -> Expected:
    """A report keeps over 500 MB in user variables, while another session holds a harmless 40 MB."""
    _hoard(stage.server.session(), 40)
    stage.watch()
    hog = stage.server.session("report")
    _hoard(hog, 520)
    event = [] if stage.version == "mariadb" else ["user_var_entry"]
    return Expected(sessions=[hog.id], words=["report", *event])


@incident("busy-memory-hog", finding="memory-hog", options=_instruments, needs="private", prefer="mariadb")
def busy_memory_hog(stage: Stage) -> Expected:
    """A session with over 500 MB in user variables stays busy; cancelling a statement frees nothing."""
    hog = stage.server.session("report")
    _hoard(hog, 520)
    hog.start(*["DO SLEEP(1)"] * 600)
    return Expected(sessions=[hog.id])
