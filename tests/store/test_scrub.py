from mysqltop.readings import Failure, Reading
from mysqltop.sources.source import Source
from mysqltop.store.scrub import remove_passwords

SESSIONS = Source("sessions", (), safe_columns=frozenset({"id"}), statement_columns=frozenset({"info"}))


def test_only_the_row_with_a_password_is_rebuilt():
    rows = [(1, "SELECT 1"), (2, "SET PASSWORD = 'Zq9'"), (3, None)]
    cleaned = remove_passwords(Reading("sessions", 0, 0, ("id", "info"), rows), SESSIONS)
    assert cleaned.rows[1] == (2, "SET PASSWORD = <secret>")
    assert cleaned.rows[0] is rows[0]


def test_a_clean_reading_is_the_same_object():
    reading = Reading("sessions", 0, 0, ("id", "info"), [(1, "SELECT password FROM users")])
    assert remove_passwords(reading, SESSIONS) is reading


def test_a_column_that_nobody_declared_is_cleaned():
    reading = Reading("sessions", 0, 0, ("other",), [("SET PASSWORD = 'Zq9'",)])
    assert "Zq9" not in repr(remove_passwords(reading, SESSIONS))


def test_secret_variables_go_and_settings_about_passwords_stay():
    kept = [("disconnect_on_expired_password", "ON"), ("password_history", "3"), ("port", "3306")]
    secret = [("report_password", "Zq9"), ("wsrep_sst_auth", "sst:Zq9"), ("init_connect", "SET @pwd='Zq9'")]
    source = Source("variables", (), safe_columns=frozenset({"variable_name", "value"}))
    cleaned = remove_passwords(Reading("variables", 0, 0, ("variable_name", "value"), kept + secret), source)
    assert cleaned.rows[:3] == kept
    assert "Zq9" not in repr(cleaned)


def test_a_failure_is_cleaned():
    reading = Reading("sessions", 0, 0, failure=Failure("near 'IDENTIFIED BY 'Zq9'' at line 1"))
    assert "Zq9" not in repr(remove_passwords(reading, SESSIONS))
