"""An initialised data directory for each server program. Copying it is ten times quicker than making one."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from mysqltop.sandbox import shop
from mysqltop.sandbox.cache import cached, password
from mysqltop.sandbox.install import Program, find_tool
from mysqltop.sandbox.janitor import Janitor
from mysqltop.sandbox.ports import reserve_port
from mysqltop.sandbox.server import Server, last_error
from mysqltop.sandbox.waiting import SandboxError

_GRANTS = {
    "root": "ALL ON *.* TO 'root'@'%' WITH GRANT OPTION",
    "app": "ALL ON *.* TO 'app'@'%'",
    "batch": "ALL ON *.* TO 'batch'@'%'",
    "report": "ALL ON *.* TO 'report'@'%'",
    "backup": "ALL ON *.* TO 'backup'@'%'",
    "repl": "REPLICATION SLAVE ON *.* TO 'repl'@'%'",
}
# Without these, the application's accounts obey read_only and stay out of the slot kept for administrators.
_ADMINISTRATION = {
    "5.7": "SUPER",
    "mariadb": "SUPER, CONNECTION ADMIN, READ_ONLY ADMIN",
    "": "SUPER, CONNECTION_ADMIN, SYSTEM_USER, SERVICE_CONNECTION_ADMIN",
}


def template(program: Program, janitor: Janitor) -> Path:
    built = program.mysqld.stat()
    recipe = repr((program, built.st_size, built.st_mtime, password(), _setup(program.version)))
    name = f"templates/{program.version}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    return cached(name, lambda directory: _build(program, janitor, directory)) / "data"


def _setup(version: str) -> list[str]:
    secret = f"IDENTIFIED BY '{password()}'"
    administration = _ADMINISTRATION.get(version, _ADMINISTRATION[""])
    return [
        "SET sql_log_bin = 0",
        *(f"CREATE USER '{user}'@'%' {secret}" for user in _GRANTS),
        *(f"GRANT {grant}" for grant in _GRANTS.values()),
        f"REVOKE {administration} ON *.* FROM 'app'@'%', 'batch'@'%', 'report'@'%'",
        f"ALTER USER 'root'@'localhost' {secret}",
        *shop.SCHEMA,
        "ANALYZE TABLE numbers, customers, products, orders, order_lines",
    ]


def _build(program: Program, janitor: Janitor, directory: Path) -> None:
    with reserve_port() as port:
        work = janitor.directory / f"template-{port.getsockname()[1]}"
        server = Server(program, janitor, work, port.getsockname()[1], {}, password="")
        _initialise(program, janitor, server)
        server.launch()
        strays = "SELECT user, host FROM mysql.user WHERE user = '' OR user = 'root' AND host <> 'localhost'"
        for account in server.sql(strays):
            server.sql("SET sql_log_bin = 0")
            server.sql("DROP USER %s@%s", account)
        for statement in _setup(program.version):
            server.sql(statement)
        server.shut_down()
    # Each copy makes its own server_uuid and logs.
    own = shutil.ignore_patterns("auto.cnf", "binlog.*", "ib_buffer_pool", "*_tmp", "ibtmp1")
    shutil.copytree(server.datadir, directory / "data", ignore=own)
    shutil.rmtree(work)


def _initialise(program: Program, janitor: Janitor, server: Server) -> None:
    places = [f"--basedir={program.basedir}", f"--datadir={server.datadir}", f"--tmpdir={server.tmpdir}"]
    if program.version == "mariadb":
        beside = [program.basedir / folder / "mariadb-install-db" for folder in ("bin", "scripts")]
        tool = next(filter(Path.exists, beside), None) or find_tool("mariadb-install-db", "mariadb-server")
        how = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
    else:
        tool, how = program.mysqld, ["--initialize-insecure"]
    as_root = ["--user=root"] if os.geteuid() == 0 else []
    with server.error_log.open("ab") as log:
        command = [str(tool), "--no-defaults", *places, *how, *as_root]
        failed = janitor.spawn(command, stdout=log, stderr=subprocess.STDOUT).wait()
    if failed:
        raise SandboxError(f"{tool} could not make a data directory: {last_error(server.error_log)}")
