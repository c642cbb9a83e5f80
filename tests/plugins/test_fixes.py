"""What a fix says is as true as its statement: it claims nothing unseen, and names stay names."""

from mysqltop.advice.loader import load_advisors
from mysqltop.advice.settings import AdviceSettings
from tests.support.watching import watch


async def test_no_fix_promises_that_nothing_is_lost_while_transactions_cannot_be_seen(mysql84):
    holder, altering = mysql84.session(), mysql84.session()
    holder.run("BEGIN")
    holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
    altering.start("ALTER TABLE orders COMMENT 'waits'")
    eager = {"metadata-lock-wait": {"seconds": 1}, "connections-exhausted": {"fraction": 0.001}}
    advisors = load_advisors(settings=AdviceSettings(eager), user=False)
    idle = [mysql84.session() for _ in range(4)]
    async with watch(mysql84.create_user("half", "SELECT ON performance_schema.*"), advisors=advisors) as w:
        cancel, kill = (await w.finding("metadata-lock-wait", lambda f: f.sessions == (holder.id,))).fix
        close = (
            await w.finding("connections-exhausted", lambda f: f"{len(idle) + 1} of them" in f.title)
        ).fix[0]
    assert (cancel.sql, kill.sql) == (f"KILL QUERY {altering.id}", f"KILL {holder.id}")
    assert "cannot be seen" in kill.risk
    assert "cannot be seen" in close.risk
