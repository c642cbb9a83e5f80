"""What the gauntlet does not reach: saved text, a first look of two samples, and load that only looks bad."""

import re

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.model.window import Window
from mysqltop.readings import Reading, Tick
from mysqltop.store.saved_status import status_reading
from tests.support.innodb_samples import foreign_samples, sample, window_of

MEGABYTE = 2**20


@pytest.fixture(scope="module")
def incidents():
    advisors = load_advisors(user=False)

    def diagnose(window):
        known = len(advisors.problems)
        findings = advisors.diagnose(window.now.name, {window.now.name: window})
        assert advisors.problems[known:] == []
        return {finding.id: finding for finding in findings if finding.kind == "incident"}

    return diagnose


def text_of(finding):
    return "\n".join([finding.title, *finding.evidence, *(fix.text for fix in finding.fix)])


@pytest.mark.parametrize(
    ("name", "id", "sessions", "words"),
    [
        ("5.7-stuck-write", "semaphore-wait", (), "a background thread, which is writing the page to disk"),
        ("8.4-stuck-read", "semaphore-wait", (8,), "session 8, which is reading the page from disk"),
        ("5.7-rollback", "large-rollback", (4,), "Do not restart"),
        ("5.7-queue", "concurrency-queue", (), "6 statements queue"),
    ],
)
def test_saved_text_alone_is_diagnosed(incidents, name, id, sessions, words):
    found = incidents(window_of(sample(name)))
    assert list(found) == [id]
    assert found[id].sessions == sessions and words in text_of(found[id])


@pytest.mark.parametrize(("path", "expected"), foreign_samples())
def test_real_files_raise_a_semaphore_wait_only_when_it_is_long(incidents, path, expected):
    found = incidents(window_of(path.read_bytes()))
    assert ("semaphore-wait" in found) == ((expected["longest_semaphore_wait"] or 0) >= 10)
    assert not {"checkpoint-stall", "purge-blocked", "free-page-starvation"} & set(found)


def test_a_reused_thread_handle_is_not_blamed(incidents):
    younger = re.sub(r"ACTIVE \d+ sec", "ACTIVE 2 sec", sample("8.4-stuck-read"))
    assert incidents(window_of(younger))["semaphore-wait"].sessions == ()


@pytest.mark.parametrize(
    ("latch", "words"),
    [
        ("btr0sea.cc", "adaptive hash index"),
        ("ibuf0ibuf.cc", "change buffer"),
        ("dict0dict.cc", "DROP, TRUNCATE"),
        ("log0log.cc", "redo log"),
    ],
)
def test_the_fix_follows_the_subsystem(incidents, latch, words):
    text = sample("8.4-stuck-read").replace("created in file buf0buf.cc", f"created in file {latch}")
    assert words in incidents(window_of(text))["semaphore-wait"].fix[0].text


def test_saved_text_names_the_read_view_and_not_the_oldest_transaction(incidents):
    text = re.sub(r"History list length \d+", "History list length 250000", sample("mariadb"))
    text = text.replace("), ACTIVE 1 sec", "), ACTIVE 90 sec").replace(
        "79, ACTIVE 1 sec", "79, ACTIVE 900 sec"
    )
    assert incidents(window_of(text))["purge-blocked"].sessions == (6,)


def test_a_full_log_in_saved_text(incidents):
    text = sample("9.6")
    lsn = int(re.search(r"Log sequence number +(\d+)", text)[1])
    full = re.sub(r"(Log sequence number +)\d+", rf"\g<1>{lsn + 84 * MEGABYTE}", text)
    assert "checkpoint-stall" not in incidents(window_of(text))
    assert "of the 100M log" in text_of(incidents(window_of(full))["checkpoint-stall"])


def test_one_deadlock_is_a_note_an_old_one_nothing_and_a_logged_stream_a_warning(incidents):
    assert incidents(window_of(sample("8.4")))["deadlock"].severity == "info"
    later = re.sub(r"\d{4}(?=-\d\d-\d\d [\d:]+ \w+ INNODB)", "2036", sample("8.4"))
    assert "deadlock" not in incidents(window_of(later))
    log = sample("mariadb-error-log")
    stream = "".join(log.replace("TRANSACTION 7", f"TRANSACTION {n}7") for n in range(1, 6))
    assert incidents(window_of(stream))["deadlock"].severity == "warning"


def played(variables, *rows, text=None):
    """A window of one tick a second, from (status, metrics) for each."""
    window = None
    for second, (status, metrics) in enumerate(rows):
        clock = 1_800_000_000.0 + second
        tables = {"status": {"Uptime": 9999 + second, **status}, "variables": variables, "metrics": metrics}
        readings = [Reading(n, clock, clock, ("name", "value"), list(t.items())) for n, t in tables.items()]
        readings += [status_reading(text, clock)] if text else []
        tick = Tick("db", clock, clock, tuple(readings), started=1.0)
        window = window.advance(tick) if window else Window.first(tick)
    return window


def mariadb_log(ages, written):
    """Ages and redo a second, as shares of a stock log, whose stall point is at 0.803."""
    size = 96 * MEGABYTE
    variables = {"version": "10.11.2-MariaDB", "gtid_domain_id": "0", "innodb_log_file_size": size}
    rows = []
    for second, age in enumerate(ages):
        lsn = int(size * (10 + written * second))
        rows.append(({"Innodb_lsn_current": lsn, "Innodb_lsn_last_checkpoint": lsn - int(age * size)}, {}))
    return played(variables, *rows)


@pytest.mark.parametrize(
    ("ages", "written", "stalls"),
    [
        pytest.param([0.71, 0.74, 0.72, 0.75, 0.71, 0.73], 0.04, False, id="sysbench on stock settings"),
        pytest.param([0.72, 0.72, 0.8, 0.72, 0.72, 0.72], 0.04, False, id="touches the limit once"),
        pytest.param([0.8] * 6, 0, False, id="idle, with the age left high"),
        pytest.param([0.8] * 6, 0.04, True, id="pinned at the limit"),
        pytest.param([0.8, 0.3, 0.8, 0.6, 0.8, 0.4], 0.2, True, id="in waves"),
        pytest.param([0.7, 0.72], 3, True, id="first look at a log that fills in a moment"),
        pytest.param([0.71, 0.74], 0.04, False, id="first look at sysbench"),
    ],
)
def test_checkpoint_stall_needs_writers_that_wait(incidents, ages, written, stalls):
    assert ("checkpoint-stall" in incidents(mariadb_log(ages, written))) == stalls


@pytest.mark.parametrize(("commits", "severity"), [(5, "warning"), (800, "info")])
def test_deadlocks_are_weighed_against_the_transactions_that_succeed(incidents, commits, severity):
    rows = [({"Com_commit": commits * second}, {"lock_deadlocks": 2 * second}) for second in range(8)]
    window = played({"version": "8.4.2"}, *rows, text=sample("8.4"))
    assert incidents(window)["deadlock"].severity == severity


@pytest.mark.parametrize(("passes_end", "behind"), [(True, False), (False, True)])
def test_a_queue_of_writes_is_harmless_while_passes_end(incidents, passes_end, behind):
    text = re.sub(r"flush list \d+", "flush list 240", sample("8.4").replace("LATEST DETECTED", "NO"))
    pool = {"Innodb_buffer_pool_pages_total": 8192, "Innodb_buffer_pool_pages_dirty": 1400}
    rows = [
        (
            {
                **pool,
                "Innodb_pages_written": 300 * n,
                "Innodb_buffer_pool_pages_flushed": 300 * n * passes_end,
            },
            {},
        )
        for n in range(6)
    ]
    assert ("page-cleaner-behind" in incidents(played({"version": "8.4.2"}, *rows, text=text))) == behind


@pytest.mark.parametrize(("written", "behind"), [(12, True), (400, False)])
def test_the_short_queue_of_a_narrow_doublewrite_buffer(incidents, written, behind):
    text = re.sub(r"flush list \d+", "flush list 9", sample("8.0"))
    pool = {f"Innodb_buffer_pool_pages_{k}": v for k, v in (("total", 8192), ("dirty", 3000), ("flushed", 0))}
    rows = [({**pool, "Innodb_pages_written": written * n}, {}) for n in range(6)]
    window = played({"version": "8.0.33", "innodb_doublewrite_pages": "4"}, *rows, text=text)
    assert ("page-cleaner-behind" in incidents(window)) == behind


@pytest.mark.parametrize("opening", ["", "2024-03-01 14:02:11 0x7f INNODB MONITOR OUTPUT\n"])
@pytest.mark.parametrize("seconds", ["13", "999999999999"])
def test_a_wait_that_is_older_than_the_clock(incidents, opening, seconds):
    wait = f"--Thread 1 has waited at btr0cur.cc line 5 for {seconds} seconds the semaphore:\n"
    assert "semaphore-wait" in incidents(window_of(f"{opening}---\nSEMAPHORES\n---\n{wait}"))
