"""What `advisors --strict` says of the names in a YAML check."""

import pytest

from mysqltop.advice.loader import load_advisors
from mysqltop.advice.rules.misspelling import known_names, misspellings
from mysqltop.cli.main import main
from tests.advice.capture_known_names import names_on


@pytest.mark.parametrize(
    ("lines", "meant"),
    [
        ("when: max_conections > 9", "max_connections"),
        ("when: threads_running > 9", "Threads_running"),
        ("when: rate(Slow_querys) > 9", "Slow_queries"),
        ("when: log_bin\nfix: [{text: t, set: {sync_binlgo: 1}}]", "sync_binlog"),
        ("when: variable(max_conections) > 9 and max_conections", None),
        ("when: rocksdb_block_cache_size or wsrep_sst_something or kill_idle_transaction", None),
    ],
)
def test_only_strict_refuses_a_misspelt_name(tmp_path, capsys, lines, meant):
    (tmp_path / "a.yaml").write_text(f"id: mine\ntitle: t\n{lines}\n")
    command = ["advisors", "mine", "--plugins", str(tmp_path)]
    assert (main(command), capsys.readouterr().err) == (0, "")
    assert main([*command, "--strict"]) == (2 if meant else 0)
    assert (f"did you mean {meant}?" in capsys.readouterr().err) == bool(meant)


def test_the_known_names_cover_the_built_in_checks_and_a_real_server(mysql84):
    assert list(misspellings(load_advisors(user=False).all)) == []
    assert {name for name in names_on(mysql84) if name.lower().startswith("innodb_")} <= known_names()
