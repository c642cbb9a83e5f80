"""MariaDB 11.8, which the other tests leave out for want of time."""

import hashlib

import pytest

from mysqltop.actions.offer import fix_offer
from mysqltop.actions.run import perform
from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from mysqltop.api import Fix
from mysqltop.cli.main import main
from mysqltop.connect.connection import connect
from mysqltop.errors import ServerError, UsageError
from mysqltop.model.topics import builtin_sources, builtin_topics
from mysqltop.sandbox.install import MARIADB_11
from mysqltop.sources.schema import ON_REQUEST
from tests.advice.looking import diagnose, lasting, look
from tests.connect.helpers import connected, resolve_one, value, write
from tests.support.watching import target_of, watch


@pytest.fixture(scope="module")
def pair(module_sandbox):
    return module_sandbox.start_pair(
        MARIADB_11, {"performance_schema": "ON", "innodb_buffer_pool_size_max": "128M"}
    )


@pytest.fixture
def source(pair):
    yield pair[0]
    pair[0].close_sessions()


async def test_it_is_reached_over_its_own_certificate_which_can_be_pinned(source, home):
    async with connected(target_of(source)) as connection:
        assert connection.tls_version == "TLSv1.3"
        assert (await connection.query("SELECT VERSION()")).rows[0][0].startswith("11.8.")
        certificate = connection._writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    digest = hashlib.sha256(certificate).digest()
    listed = write(
        home / "pins", f"\ufeff# db0\r\n{'0' * 40}\r\n\r\nsha256 Fingerprint={digest.hex(':').upper()}"
    )
    for line in (
        f"ssl-fp={digest.hex()}",
        f"ssl_fplist={listed}",
        f"ssl-verify-server-cert\ntls-peer-fp={digest.hex(':')}",
    ):
        write(home / ".my.cnf", f"[client]\n{line}\n")
        assert await value(resolve_one(source.url), "SELECT 1") == 1

    write(home / ".my.cnf", f"[client]\nssl-fp={'0' * 64}\n")
    with pytest.raises(ServerError, match="does not have the fingerprint"):
        await connect(resolve_one(source.url), 60)
    for line in ("ssl-fp=abc", f"ssl-fplist={write(home / 'empty', '')}", "ssl-fplist=absent"):
        write(home / ".my.cnf", f"[client]\n{line}\n")
        with pytest.raises(UsageError):
            resolve_one(source.url)


async def test_every_source_answers(pair):
    for server in pair:
        frame = await look(server, ON_REQUEST)
        assert not frame.failures
        always = {each.name for each in builtin_sources() if each.queries and each.when is None}
        assert always <= set(frame.latest)
        now = lasting(frame, 0).now
        for topic in builtin_topics():
            topic(now)
        assert now.redo.checkpoint_stall_age and now.purge.history_list_length is not None


async def test_a_lock_wait_is_traced_to_its_holder(source):
    holder, waiter = source.session(), source.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET total = 1 WHERE id = 7")
    waiter.start("UPDATE orders SET total = 2 WHERE id = 7")
    advisors = load_advisors(settings=AdviceSettings({"row-lock-wait": {"seconds": 1}}), user=False)
    async with watch(source, advisors=advisors) as watching:
        finding = await watching.finding("row-lock-wait")
    assert (finding.sessions, finding.victims) == ((holder.id,), (waiter.id,))


async def test_replication_status(pair):
    async with watch(pair[1]) as watching:
        [channel] = await watching.until(lambda now: [c for c in now.replication.channels if c.lag == 0])
    assert (channel.source, channel.receiver, channel.applier) == (pair[0].name, "running", "running")


def test_doctor_says_that_the_certificate_is_not_verified(source, capsys):
    main(["doctor", "--no-defaults", "--interval=0.1", source.url])
    said = capsys.readouterr().out
    assert "MariaDB 11.8" in said and "certificate not verified" in said and "GRANT" not in said


async def test_a_resize_that_the_server_cuts_short_is_told(source):
    async with watch(source) as watching:
        now = await watching.ticks(2)
        assert now.frame.setting("innodb_buffer_pool_size_max") == 128 << 20
        fix = Fix("Enlarge it.", f"SET GLOBAL innodb_buffer_pool_size = {256 << 20}")
        [outcome] = await perform(watching.monitor, fix_offer(now, fix))
    assert "but the server warns" in str(outcome) and "innodb_buffer_pool_size" in outcome.reason


async def test_flushing_at_prepare_too_is_durable(source):
    source.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 3")
    assert "commit-not-durable" not in diagnose(lasting(await look(source), 0))
