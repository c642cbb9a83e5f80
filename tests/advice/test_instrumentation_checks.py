import pytest

from mysqltop.cli.main import main
from mysqltop.model.statements import read_statements
from tests.advice.looking import diagnose, lasting, look

CONSUMER = "UPDATE performance_schema.setup_consumers SET enabled = 'NO' WHERE name = '{}'"
INSTRUMENTS = "UPDATE performance_schema.setup_instruments SET {} = 'NO' WHERE name LIKE 'statement/sql/sel%'"
SWITCHES = {
    **{name: CONSUMER.format(name) for name in ("global_instrumentation", "thread_instrumentation")},
    "statements_digest": CONSUMER.format("statements_digest"),
    "disabled": INSTRUMENTS.format("enabled"),
    "not timed": INSTRUMENTS.format("timed"),
}


@pytest.mark.versions("5.7", "9.6")
async def test_each_switch_is_noticed_and_its_fix_works(server):
    for name, statement in SWITCHES.items():
        server.sql(statement)
        window = lasting(await look(server), 10)
        statements = read_statements(window.now)
        assert name in (statements.missing or statements.unavailable["digests"]).reason
        server.sql(diagnose(window)["instrumentation-off"].fix[0].sql)
    assert "instrumentation-off" not in diagnose(lasting(await look(server), 10))


def test_doctor_names_the_switch_once(mysql84, capsys):
    mysql84.sql(SWITCHES["global_instrumentation"])
    main(["doctor", "--no-defaults", "--interval=0.1", mysql84.url])
    assert capsys.readouterr().out.count("WHERE name = 'global_instrumentation'") == 1
