import html
import json
import re

import pytest

from mysqltop.store.saved_status import read_saved_status
from tests.support.innodb_samples import everything, sample, status_of

NOTE = "2026-12-25T09:11:30.000000Z 0 [Warning] [MY-010055] [Server] IP address could not be resolved\n"


def prefixed(prefix):
    return lambda text: "".join(f"{prefix(n)}{line}\n" for n, line in enumerate(text.splitlines()))


def batch(text):
    return "Type\tName\tStatus\nInnoDB\t\t" + text.replace("\\", "\\\\").replace("\n", "\\n") + "\n"


FORMS = {
    "vertical": lambda t: (
        f"mysql> show engine innodb status\\G\n*** 1. row ***\n  Type: InnoDB\nStatus: {t}\n1 row"
    ),
    "batch": batch,
    "batch without names": lambda t: batch(t).partition("\n")[2],
    "batch with CRLF": lambda t: batch(t).replace("\n", "\r\n"),
    "table": lambda t: f"+------+\n| Type | Name | Status |\n+------+\n| InnoDB |      | {t} |\n+------+\n",
    "JSON": lambda t: json.dumps([{"Type": "InnoDB", "Status": t}]),
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "BOM": lambda t: t.lstrip().encode("utf-8-sig"),
    "UTF-16": lambda t: t.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda t: ("\ufeff" + t).encode("utf-16-be"),
    "trailing blanks": lambda t: t.replace("\n", " \t\n"),
    "quoted": lambda t: "See the Log sequence number below:\n" + prefixed(lambda _: "> > ")(t) + "Thanks",
    "indented": prefixed(lambda _: "    "),
    "fenced": lambda t: f"It hangs.\n```text{t}```\nAny idea?",
    "HTML": lambda t: html.escape(prefixed(lambda _: "> ")(t)),
    "no-break spaces": lambda t: t.replace(" ", "\xa0"),
    "collapsed spaces": lambda t: re.sub(" +", " ", t),
    "double spaced": lambda t: t.replace("\n", "\n\n"),
    "rendered Markdown": lambda t: re.sub(r"(?m)^(-+|=+)\n", "", t),
    "syslog": prefixed(lambda n: f"Dec 25 09:11:{n % 60:02} db1 mysqld[812]: "),
    "coloured": lambda t: t.replace("waiting", "\x1b[01;31m\x1b[Kwaiting\x1b[m\x1b[K"),
    "compose": prefixed(lambda _: "db-1  | "),
    "error log": lambda t: NOTE + t.replace("History list", NOTE + "History list") + NOTE,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["5.7", "9.6", "mariadb"])
def test_every_form_reads_like_the_original(form, name):
    text = sample(name)
    saved = FORMS[form](text)
    assert len(read_saved_status(saved, "saved")) == 1
    assert everything(status_of(saved)) == everything(status_of(text))


def test_escapes_in_a_statement_stay_as_they_are():
    statement = r"INSERT INTO log VALUES ('a\nb\n---\nLOG\n---\n')"
    text = sample("8.4").replace("DELETE FROM orders WHERE id = 7", statement)
    for saved in (text, batch(text)):
        assert statement in [transaction.statement for transaction in status_of(saved).transactions]


def at(second):
    return re.sub(r"[\d: -]{19}(?= \w+ INNODB MON)", f"2026-03-01 14:02:{second:02}", sample("8.4"))


def test_repeated_statuses_become_ticks_in_order_even_if_one_is_cut():
    ticks = read_saved_status(at(31) + NOTE + at(1)[:3000] + at(16) + at(16), "saved")
    assert [round(tick.clock - ticks[0].clock, 3) for tick in ticks] == [0, 15, 15.001, 30]
    assert {reading.source for tick in ticks for reading in tick.readings} == {"innodb_status"}


def test_deadlocks_in_an_error_log(version):
    log = NOTE + sample(f"{version}-error-log") + NOTE
    assert len(read_saved_status(log * 3, "saved")) == 3
    logged, shown = status_of(log).deadlock, status_of(sample(version)).deadlock
    assert logged.transactions == shown.transactions
    # At their default verbosity, 8.0 and later leave out the line that names the victim.
    assert logged.victim == (shown.victim if version in ("5.7", "mariadb") else None)


@pytest.mark.parametrize(
    ("start", "end", "part"),
    [
        ("*** (1) TRANSACTION", "------------\nTRANSACTIONS", lambda s: s.deadlock.transactions),
        ("LATEST DETECTED", "------------\nTRANSACTIONS", lambda s: s.deadlock.transactions),
        ("Log sequence number", "BUFFER POOL AND", lambda s: s.log),
        ("---TRANSACTION 18", "--------\nFILE I/O", lambda s: s.transactions),
        ("Trx id counter", "END OF", lambda s: (s.history_list_length, s.log, s.transactions)),
    ],
)
def test_a_fragment_is_read_without_its_heading(start, end, part):
    text = sample("5.7")
    assert part(status_of(text[text.index(start) : text.index(end)])) == part(status_of(text))


@pytest.mark.parametrize("text", [b"", b"\xff\xfe\x00", b"\x00" * 99, "Dear all,\nLOGS attached\n", NOTE * 3])
def test_other_text_gives_no_ticks(text):
    assert read_saved_status(text, "saved") == []


def test_text_without_a_time_takes_the_one_given():
    (tick,) = read_saved_status("Log sequence number 9\nLast checkpoint at 4\n", "saved", 1234.0)
    assert tick.wall == 1234.0
