from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mysqltop.connect.address import hide_password, parse_address
from mysqltop.connect.target import Target, TlsMode
from mysqltop.errors import UsageError


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("db1", "db1:3306"),
        (" db_1.example.com:3307 ", "db_1.example.com:3307"),
        ("::1", "[::1]:3306"),
        ("[::1]", "[::1]:3306"),
        ("[fe80::1%eth0]:1", "[fe80::1%eth0]:1"),
        ("mysql://[fe80::1%25eth0]:1", "[fe80::1%eth0]:1"),
        ("MySQL://u:p@db1:1/shop", "db1:1"),
        ("u@db1", "db1:3306"),
        ("/tmp/a@b.sock", "/tmp/a@b.sock"),
        ("run/mysql.sock", "run/mysql.sock"),
        ("mysql://u@%2Ftmp%2Fs", "/tmp/s"),
        ("mysql://u@localhost/?unix_socket=/tmp/s", "/tmp/s"),
    ],
)
def test_forms(text, name):
    assert Target.from_url(text).name == name


@given(st.text(min_size=1), st.text())
def test_any_login_can_be_percent_encoded(user, password):
    target = Target.from_url(f"mysql://{quote(user, safe='')}:{quote(password, safe='')}@db1")
    assert (target.user, target.password, target.host) == (user, password, "db1")


def test_a_password_may_hold_the_urls_own_symbols():
    target = Target.from_url("mysql://u:a@b/c?d#e:f+g%@db1:1?ssl-mode=required")
    assert (target.password, target.name, target.tls.mode) == ("a@b/c?d#e:f+g%", "db1:1", TlsMode.REQUIRED)


@pytest.mark.parametrize(
    "text",
    ["", "db1:", "db1:0", "db1:65536", "db1:٣", "[::1", "a b", "-x", "a;b", "postgres://u:hunter2@h",
     "mysql://root:hunter2", "mysql://root:hunter2@h:x", "mysql://h?password=hunter2", "mysql://h?hunter2"],
)  # fmt: skip
def test_a_bad_target_is_refused_without_being_repeated(text):
    with pytest.raises(UsageError) as refusal:
        parse_address(text)
    assert "hunter2" not in str(refusal.value)


@given(st.text("mysql:/@[]%?=1.\0é", max_size=20), st.sampled_from(["", "mysql://"]))
def test_any_text_is_a_target_or_a_usage_error(text, scheme):
    try:
        assert Target.from_url(scheme + text).name
    except UsageError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("-phunter2", "-p***"),
        ("--password=hunter2", "--password=***"),
        ("mysql://u:hun@t:er/2@db1:1", "mysql://u:***@db1:1"),
        ("mysql://u://x@db1", "mysql://u:***@db1"),
        ("u:hunter2@db1", "u:***@db1"),
        ("mysql://u@db1", "mysql://u@db1"),
        ("ssh://u@bastion:22", "ssh://u@bastion:22"),
        ("-p", "-p"),
    ],
)
def test_hiding_a_password(word, shown):
    assert hide_password(word) == shown
