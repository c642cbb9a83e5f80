from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Snapshot, Window, advisor, units
from mysqltop.api.innodb import ThreadPool, read_thread_pool

from ._innodb import is_saved_text, lasted, set_global, stalled_session_ids

SECONDS, LINGER_SECONDS = 1.5, 3
LONG_WAIT = 0.25


def _innodb_queue(window: Window, context: Context) -> Iterator[Finding]:
    now = window.now
    limit = now.frame.setting("innodb_thread_concurrency")

    def queued(snapshot: Snapshot) -> bool:
        return (snapshot.innodb_status.queue.waiting or 0) >= context.thresholds["queue"]

    if not (queued(now) if is_saved_text(now) else limit and lasted(window, queued, SECONDS, LINGER_SECONDS)):
        return
    queue = next(past for past in window.snapshots[::-1] if queued(past)).innodb_status.queue
    risk = "All of them then run at once, and compete for the processors."
    text = "Take the limit off."
    yield Finding(
        severity="warning",
        key="innodb",
        title=(
            f"{queue.waiting} statements queue to enter InnoDB: "
            f"innodb_thread_concurrency lets in {limit or queue.inside}"
        ),
        evidence=(
            f"{queue.inside} inside InnoDB, {queue.waiting} in the queue.",
            "The process list shows the queued ones as running.",
        ),
        victims=stalled_session_ids(now),
        fix=(set_global(now, "innodb_thread_concurrency", 0, text, risk),),
        unrelated=("server-stalled",),
    )


def _larger_pool(now: Snapshot, pool: ThreadPool) -> Fix:
    risk = "More statements run at once."
    if pool.max_threads and (pool.threads or 0) >= pool.max_threads - 1:
        text = f"Let the pool grow past its {pool.max_threads:.0f} threads."
        return set_global(now, "thread_pool_max_threads", max(pool.max_threads * 2, 500), text, risk)
    return set_global(now, "thread_pool_size", (pool.size or 1) * 2, "Double the pool's thread groups.", risk)


def _thread_pool(window: Window, context: Context) -> Iterator[Finding]:
    def queued(snapshot: Snapshot) -> bool:
        pool = snapshot.derive(read_thread_pool)
        # A short queue that moves is how a pool is meant to work.
        return (pool.queued or 0) >= context.thresholds["queue"] and (pool.longest_wait or 0) >= LONG_WAIT

    now = window.now
    if not (queued(now) or lasted(window, queued, SECONDS, LINGER_SECONDS)):
        return
    pool = next(past for past in window.snapshots[::-1] if queued(past)).derive(read_thread_pool)
    yield Finding(
        severity="warning",
        key="thread pool",
        title=(
            f"The thread pool is full: {pool.queued} statements queue, "
            f"for up to {units.duration(pool.longest_wait or 0)}"
        ),
        evidence=(
            f"{units.count(pool.threads)} threads, of {units.count(pool.max_threads)} allowed, "
            f"in {units.plural(len(pool.groups), 'group')}.",
            "The process list shows the queued sessions as Sleep.",
        ),
        victims=pool.queued_sessions,
        unrelated=("server-stalled",),
        fix=(_larger_pool(now, pool),),
    )


def _stalled_pool(now: Snapshot) -> Iterator[Finding]:
    """Blame a stalled server on its thread pool, if that can fill.

    Our own statements wait in that queue too, unless we came in by the extra port.
    """
    pool = now.derive(read_thread_pool)
    could_fill = pool.max_threads and pool.max_threads < max(
        now.server.connections or 0, now.server.max_connections or 0
    )
    if pool.queued or could_fill:
        # Percona Server has extra_port on 5.7, and MySQL's admin_port from 8.0.14.
        has_extra = now.frame.variable("admin_port") is None
        variable = "extra_port" if has_extra else "admin_address"
        port = now.frame.variable(variable) and now.frame.setting("extra_port", "admin_port")
        advice = (
            f"Connect to the {'extra' if has_extra else 'admin'} port, {port}, which bypasses the pool."
            if port
            else f"Set {variable}, for next time."
        )
        yield Finding(
            severity="critical",
            key="thread pool",
            title="The server has stopped answering, probably because its thread pool is full",
            evidence=(
                f"Last seen: {units.count(pool.threads)} threads of {units.count(pool.max_threads)}, "
                f"{units.count(pool.queued)} in the queue.",
            ),
            fix=(Fix(f"{advice} There, raise thread_pool_max_threads."),),
        )


@advisor(
    "concurrency-queue",
    thresholds={"queue": 2},
    panel="engines",
    when_unreachable=True,
    explains=("load-spike", "runaway-query", "hot-row", "server-stalled"),
)
def concurrency_queue(window: Window, context: Context) -> Iterator[Finding]:
    """At least `queue` statements wait their turn, for innodb_thread_concurrency or a full thread pool.

    The process list hides both queues.
    """
    now = window.now
    pooled = now.frame.variable("thread_handling") == "pool-of-threads"
    if now.state == "up":
        yield from _innodb_queue(window, context)
        if pooled:
            yield from _thread_pool(window, context)
    elif now.state == "stalled" and pooled:
        yield from _stalled_pool(now)
