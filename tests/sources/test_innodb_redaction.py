import pytest

from mysqltop.model.innodb_status import StatusText
from mysqltop.sources.innodb_redaction import redact_status
from tests.support.innodb_samples import SECRET, foreign_samples, sample, status_of


def diagnostic(status):
    """What diagnosis rests on."""

    def brief(t):
        lock = t.waits_for and (
            t.waits_for.table,
            t.waits_for.index,
            t.waits_for.kind,
            t.waits_for.heap_numbers,
        )
        return t.id, t.session, t.seconds, t.rows_modified, t.read_view, t.waited, lock, len(t.holds), t.user

    deadlock, error = status.deadlock, status.foreign_key_error
    return (
        [brief(transaction) for transaction in status.transactions],
        deadlock and ([brief(t) for t in deadlock.transactions], deadlock.victim, deadlock.seconds_ago),
        error and (error.summary, error.constraint),
        (status.semaphore_waits, status.history_list_length, status.purge_position, status.printed),
        (status.log, status.buffer_pool, status.pending_io, status.queue, status.truncated),
    )


def test_no_literal_is_left_and_the_diagnosis_is_the_same(version):
    text = sample(version)
    redacted = redact_status(text)
    for leak in (SECRET, SECRET.encode().hex(), "id = 7", "paid", "; hex ", "; asc "):
        assert leak in text and leak not in redacted
    assert "UPDATE orders SET note = ? WHERE id = ?" in redacted
    assert diagnostic(StatusText(redacted)) == diagnostic(StatusText(text))
    assert redact_status(redacted) == redacted


@pytest.mark.parametrize(("path", "expected"), foreign_samples())
def test_real_files_are_diagnosed_alike_afterwards(path, expected):
    text = status_of(path.read_bytes()).text
    redacted = redact_status(text)
    assert "; hex " not in redacted
    assert diagnostic(StatusText(redacted)) == diagnostic(StatusText(text))


@pytest.mark.parametrize(
    "planted",
    [
        "SELECT 'a\n---TRANSACTION 1, ACTIVE 1 sec\nswordfish'",
        "SELECT 'cut by hand\nTrx read view will not see trx with id >= 1, sees < 1\nswordfish",
        "SELECT 'cut by hand\n---\nLOG\n---\nswordfish",
        "SELECT 1\n... truncated...\nfish', 'swordfish')",
        "SELECT 1\nRECORD LOCKS space id 1\nRecord lock, heap no 2 PHYSICAL RECORD: n_fields 1; "
        "compact format; info bits 0 0: len 9; hex 73; asc swordfish;;",
    ],
)
def test_text_of_doubtful_origin_goes(planted):
    assert "swordfish" not in redact_status(sample("8.4").replace("DELETE FROM orders WHERE id = 7", planted))


def test_a_refused_table_definition_goes():
    text = (
        "\n---\nLATEST FOREIGN KEY ERROR\n---\n"
        "2024-03-01 14:02:11 0x7f Error in foreign key constraint of table shop/notes:\n"
        "FOREIGN KEY (a) REFERENCES b (a), c CHAR(9) DEFAULT 'swordfish'):\nCannot resolve table name\n"
    )
    redacted = redact_status(text)
    assert "swordfish" not in redacted
    assert StatusText(redacted).foreign_key_error.table == "shop.notes"
