"""What these incidents share: larger tables and smaller logs than a sandbox server starts with."""

from collections.abc import Callable

from mysqltop.sandbox.server import Options, Server


def redo_of(version: str, megabytes: int) -> Options:
    if version == "5.7":
        return {"innodb_log_file_size": f"{megabytes // 2}M"}
    return {"innodb_log_file_size" if version == "mariadb" else "innodb_redo_log_capacity": f"{megabytes}M"}


def create_table(server: Server, name: str, thousands: int, width: int = 200) -> None:
    server.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, hits INT, body CHAR({width}) CHARACTER SET latin1)")
    server.sql(
        f"INSERT INTO {name} SELECT (a.n - 1) * 1000 + b.n, 0, 'x' "
        f"FROM numbers a STRAIGHT_JOIN numbers b WHERE a.n <= {thousands} ORDER BY 1"
    )


def innodb_status(server: Server) -> str:
    return str(server.sql("SHOW ENGINE INNODB STATUS")[0][2])


def in_turn(*steps: Callable[[], object]) -> Callable[[], object]:
    return lambda: [step() for step in steps]
