import asyncio
import socket
import subprocess
import sys
import threading
import warnings

import pytest

from mysqltop.connect.answers import MAX_PAYLOAD
from mysqltop.connect.connection import connect
from mysqltop.connect.target import Target
from mysqltop.errors import ServerError
from tests.connect.helpers import PATIENCE, PLAIN, connected, eventually, relay, target_of, value


async def test_values_have_their_types(server):
    sql = (
        "SELECT 1 AS One, 18446744073709551615 AS big, -1.50 AS d, 1e3 AS f, NULL AS n, '' AS e, 'é😀' AS t, "
        "DATE '2026-03-01' AS day, REPEAT('x', 300) AS l, REPEAT('y', 70000) AS ll, x'41ff1b' AS raw"
    )
    async with connected(target_of(server)) as connection:
        columns, (row,) = await connection.query(sql)
        assert await connection.query("DO 1") == ((), ())
        assert await connection.query("SELECT 1 AS a FROM DUAL WHERE 0") == (("a",), [])
        assert (await connection.query("SELECT CONNECTION_ID()")).rows == [(connection.id,)]
    expected = (
        1,
        2**64 - 1,
        -1.5,
        1000.0,
        None,
        "",
        "é😀",
        "2026-03-01",
        "x" * 300,
        "y" * 70000,
        "A\ufffd\x1b",
    )
    assert columns[0] == "one"
    assert [(type(cell), cell) for cell in row] == [(type(cell), cell) for cell in expected]


async def test_rows_that_did_not_change_are_shared_between_answers(server):
    async with connected(target_of(server)) as connection:
        first, second = [{row[0]: row for row in (await connection.query("SHOW STATUS")).rows} for _ in "12"]
    assert first["Com_alter_table"] is second["Com_alter_table"]
    assert int(second["Questions"][1]) == int(first["Questions"][1]) + 1


async def test_what_is_remembered_is_bounded(mysql84):
    async with connected(target_of(mysql84)) as connection:
        for number in range(100):
            await connection.query(f"SELECT {number}")
        assert len(connection._memos) == 64
        for size in (3_000_000, 3_000_001, 5_000_000):
            await connection.query(f"SELECT REPEAT('x', {size})")
        assert sum(memo.size for memo in connection._memos.values()) < 4 << 20


@pytest.mark.versions("8.4", "mariadb")
async def test_rows_and_statements_longer_than_a_packet(server):
    server.sql("SET GLOBAL max_allowed_packet = 64 * 1024 * 1024")
    async with connected(target_of(server)) as connection:
        for size in (MAX_PAYLOAD - 4, MAX_PAYLOAD + 9):
            assert (await connection.query(f"SELECT REPEAT('x', {size})")).rows == [("x" * size,)]
        size = MAX_PAYLOAD - len("\x03SELECT LENGTH('') n")
        assert (await connection.query(f"SELECT LENGTH('{'x' * size}') n")).rows == [(size,)]


async def test_invalid_utf8_in_another_statement_costs_only_those_bytes(server):
    other = server.session()
    other.start(b"SELECT SLEEP(60), _binary'\xff\xfe', 'marker'")
    async with connected(target_of(server)) as connection, asyncio.timeout(PATIENCE):
        texts = {}
        while not texts.get(other.id):
            texts = {row[0]: row[7] for row in (await connection.query("SHOW FULL PROCESSLIST")).rows}
        assert "marker" in texts[other.id]
        assert (await connection.query("SELECT 2")).rows == [(2,)]


async def test_a_second_statement_is_never_run(server):
    async with connected(target_of(server)) as connection:
        with pytest.raises(ServerError) as refusal:
            await connection.query("SELECT 1; SET @smuggled = 1")
        assert refusal.value.code == 1064
        assert (await connection.query("SELECT @smuggled")).rows == [(None,)]


async def test_autocommit_is_on_whatever_the_server_says(server):
    server.sql("SET GLOBAL init_connect = 'SET autocommit = 0'")
    assert await value(target_of(server, user="app"), "SELECT @@autocommit") == 1


async def test_a_warning_costs_no_second_statement(server):
    async with connected(target_of(server)) as connection:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            await connection.query("SELECT 1 + 'x'")
        assert (await connection.query("SHOW STATUS LIKE 'Com_show_warnings'")).rows[0][1] == "0"


async def test_an_error_among_rows_or_result_sets_does_not_reach_the_next_statement(server):
    server.sql("CREATE PROCEDURE shop.two() BEGIN SELECT 1 AS a; SELECT '' AS b, 3; END")
    server.sql("CREATE PROCEDURE shop.bad() BEGIN SELECT 1; SELECT * FROM absent; END")
    midway = "SELECT n, (SELECT id FROM shop.orders WHERE id <= n / 400) FROM shop.numbers ORDER BY n"
    async with connected(target_of(server)) as connection:
        assert await connection.query("CALL shop.two()") == (("a",), [(1,)])
        for sql, code in (("CALL shop.bad()", 1146), (midway, 1242)):
            with pytest.raises(ServerError) as failure:
                await connection.query(sql)
            assert failure.value.code == code
            assert (await connection.query("SELECT 7")).rows == [(7,)]


async def test_local_files_are_not_offered(server, tmp_path):
    (tmp_path / "rows").write_text("5000\n")
    server.sql("SET GLOBAL local_infile = 1")
    async with connected(target_of(server)) as connection:
        with pytest.raises(ServerError):
            await connection.query(f"LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE shop.numbers")
    assert server.value("SELECT MAX(n) FROM numbers") == 1000


async def test_callers_take_turns(mysql84):
    async with connected(target_of(mysql84)) as connection:
        answers = await asyncio.gather(*(connection.query(f"SELECT {n}") for n in range(5)))
    assert [answer.rows for answer in answers] == [[(n,)] for n in range(5)]


async def test_cancelling_closes_the_link(mysql84):
    async with connected(target_of(mysql84)) as connection:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(connection.query("SELECT SLEEP(60)"), 0.05)
        assert connection.closed
        with pytest.raises(ServerError, match="closed"):
            await connection.query("SELECT 1")


@pytest.mark.parametrize("busy", [False, True])
async def test_a_killed_link_is_closed(server, busy):
    async with connected(target_of(server)) as connection:
        if busy:
            asking = asyncio.create_task(connection.query("SELECT BENCHMARK(1, SLEEP(60))"))
            await eventually(lambda: server.state_of(connection) == "User sleep")
        server.sql(f"KILL {connection.id}")
        with pytest.raises(ServerError):
            if busy:
                await asking
            await eventually(lambda: connection.closed)
            await connection.query("SELECT 1")
        await eventually(lambda: connection.closed)


async def test_a_link_cut_in_mid_packet_is_closed(mysql84):
    async with (
        relay(mysql84, cut=lambda data: len(data) > 2000) as (port, _),
        connected(target_of(mysql84, port=port, tls=PLAIN)) as connection,
    ):
        with pytest.raises(ServerError, match="lost the connection"):
            await connection.query("SELECT REPEAT('x', 5000)")
        assert connection.closed


async def test_leaving_is_not_counted_as_an_aborted_client(server):
    await value(target_of(server))
    await eventually(lambda: server.status("Threads_connected") == 1)
    before = server.status("Aborted_clients")
    await value(target_of(server))
    await eventually(lambda: server.status("Threads_connected") == 1)
    assert server.status("Aborted_clients") == before


async def test_a_frozen_server_times_out_in_the_handshake(mysql84):
    mysql84.freeze()
    try:
        with pytest.raises(ServerError, match=r"no greeting from the server in 0\.3 s"):
            await connect(target_of(mysql84), 0.3)
    finally:
        mysql84.thaw()


async def test_a_full_server_says_so(server):
    server.sql("SET GLOBAL max_connections = 10")
    held = []
    with pytest.raises(ServerError, match="Too many connections") as refusal:
        for _ in range(12):
            held.append(await connect(target_of(server, user="app"), PATIENCE))
    for connection in held:
        await connection.aclose()
    assert refusal.value.code == 1040


async def test_nothing_listening(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match=r"cannot connect to 127.0.0.1:\d+: Connection refused"):
            await connect(Target(host="127.0.0.1", port=unused.getsockname()[1]))
    with pytest.raises(ServerError, match="No such file"):
        await connect(Target(socket=str(tmp_path / "s")))
    with pytest.raises(ServerError, match="too long"):
        await connect(Target(socket=str(tmp_path / ("s" * 200))))


async def test_an_unknown_host(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(ServerError, match=r"unknown host db1\.invalid: Name or service not known"):
        await connect(Target(host="db1.invalid"))


@pytest.mark.parametrize(
    ("greeting", "cause"),
    [
        (b"SSH-2.0-OpenSSH_9.2\r\n", "does not speak the MySQL protocol"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak the MySQL protocol"),
        (b"\x05\0\0\0\x0b\x08\x05\x1a\0", "does not speak the MySQL protocol"),  # The X protocol's port.
        (b"\0\0\0\0", "does not speak the MySQL protocol"),
        (b"", "closed before any greeting"),
    ],
)
async def test_another_service_on_the_port(greeting, cause):
    def greet(_, writer):
        writer.write(greeting)
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as listener:
        with pytest.raises(ServerError, match=cause):
            await connect(Target(host="127.0.0.1", port=listener.sockets[0].getsockname()[1]))


def test_cryptography_is_imported_only_for_a_first_login_without_tls(mysql84):
    program = """
import asyncio, sys
from mysqltop.connect.connection import connect
from mysqltop.connect.target import Target
async def main():
    for url in sys.argv[1:]:
        await (await connect(Target.from_url(url), 60)).aclose()
        print("cryptography" in sys.modules)
asyncio.run(main())
"""
    urls = [mysql84.url, mysql84.create_user("cold") + "?ssl-mode=DISABLED"]
    assert subprocess.check_output([sys.executable, "-c", program, *urls]).split() == [b"False", b"True"]


async def test_names_that_are_slow_to_look_up_hold_up_no_other(mysql84, monkeypatch):
    release, look_up = threading.Event(), socket.getaddrinfo

    def slowly(host, *arguments, **settings):
        if host == "slow.invalid":
            release.wait(PATIENCE)
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
        # Nothing listens at the first address.
        return look_up("::1", *arguments, **settings) + look_up("127.0.0.1", *arguments, **settings)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    slow = [asyncio.create_task(connect(Target(host="slow.invalid"), PATIENCE)) for _ in range(40)]
    await asyncio.sleep(0)
    assert await value(target_of(mysql84, host="quick.invalid", user="app")) == "app@%"
    assert not any(task.done() for task in slow)
    release.set()
    assert {failure.code for failure in await asyncio.gather(*slow, return_exceptions=True)} == {2005}
