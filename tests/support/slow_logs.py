"""Made-up slow logs, in the form in which each kind of server writes them."""

import random
import time
from typing import NamedTuple

START = 1_772_373_600
"""2026-03-01 14:00 UTC."""
DIALECTS = ("5.7", "extra", "percona", "mariadb")
BANNER = (
    "/usr/sbin/mysqld, Version: 8.4.2 (Source distribution). started with:\n"
    "Tcp port: 3306  Unix socket: /run/mysqld/mysqld.sock\n"
    "Time                 Id Command    Argument\n"
)


class Entry(NamedTuple):
    at: float
    """When it ended, in seconds from START."""
    sql: str
    seconds: float = 1.5
    user: str = "app"
    host: str = "web1"
    db: str = "shop"
    lock: float = 0.0
    examined: int = 1
    errno: int = 0


def written(entries, dialect="5.7"):
    """Yield the text of each entry."""
    db = None
    for number, each in enumerate(entries):
        end = START + each.at
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(end)) + f".{int(end % 1 * 1e6):06}Z"
        who = f"# User@Host: {each.user}[{each.user}] @ {each.host} [10.0.0.7]"
        figures = (
            f"# Query_time: {each.seconds:.6f}  Lock_time: {each.lock:.6f} Rows_sent: 1"
            f"  Rows_examined: {each.examined}"
        )
        head = f"# Time: {stamp}\n{who}  Id: {number % 5000:5}\n"
        if dialect == "mariadb":
            head = (
                f"{who}\n# Thread_id: {number}  Schema: {each.db}  QC_hit: No\n{figures}\n"
                "# Rows_affected: 0  Bytes_sent: 56\n#\n# explain: id\tselect_type\n#\n"
            )
        elif dialect == "percona":
            head += (
                f"# Schema: {each.db}  Last_errno: {each.errno}  Killed: 0\n{figures}  Rows_affected: 0\n"
                "# QC_Hit: No  Full_scan: Yes  Full_join: No  Tmp_table: No  Tmp_table_on_disk: No\n"
            )
        elif dialect == "extra":
            head += f"{figures} Thread_id: {number} Errno: {each.errno} Killed: 0 End: {stamp}\n"
        else:
            head += f"{figures}\n"
        use, db = f"use {each.db};\n" * (each.db != db), each.db
        timestamp = int(end if dialect == "5.7" else end - each.seconds)
        yield f"{head}{use}SET timestamp={timestamp};\n{each.sql};\n"


def write_log(path, entries, dialect="5.7"):
    path.write_text(BANNER + "".join(written(sorted(entries), dialect)))
    return path


_FORMS = (
    "SELECT id, name, state FROM t{table} WHERE id = {n}",
    "SELECT SUM(total) FROM t{table} WHERE id BETWEEN {n} AND {m} /* controller:report,request_id:a{n} */",
    "SELECT a.id, b.note FROM t{table} a\n  JOIN notes b ON b.id = a.note_id\n  WHERE a.id IN ({ids})",
    "UPDATE t{table} SET note = 'n{n} isn\\'t {m}', total = total + 1 WHERE id = {m}",
    "INSERT INTO t{table} (id, total, note) VALUES ({n}, {m}.5, 'note {n}'), ({m}, 0, NULL)",
)


def busy_day(count, seed=0):
    """Yield a day of 200 statements from 6 accounts. A few of them make most of the calls."""
    chance = random.Random(seed)
    for number in range(count):
        table, form = divmod(int(200 * chance.random() ** 4), len(_FORMS))
        n, m = chance.randrange(10**6), chance.randrange(10**6)
        ids = ", ".join(str(n + step) for step in range(1 + m % 12))
        sql = _FORMS[form].format(table=table, n=n, m=m, ids=ids)
        user, host = ("app", "jobs")[table % 2], f"web{n % 3}"
        yield Entry(
            86_400 * number / count, sql, chance.lognormvariate(-3, 1.5), user, host, examined=m % 999
        )
