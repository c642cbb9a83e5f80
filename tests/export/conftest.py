import subprocess
import sys

import pytest

from mysqltop.sandbox import wait_for


@pytest.fixture
def snapshot():
    """Runs `mysqltop snapshot` as a script would."""

    def run(*arguments, **how):
        command = [sys.executable, "-m", "mysqltop", "snapshot", "--no-defaults", "--interval", "0.25"]
        return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, **how)

    return run


@pytest.fixture
def lock_wait(tmp_path):
    """Stages one session waiting behind another, and gives both with the options that make it a finding."""

    def stage(server, statement="UPDATE orders SET note = 'waits' WHERE id = 7"):
        holder, waiter = server.session(), server.session()
        holder.run("BEGIN")
        holder.run("UPDATE orders SET state = 'paid' WHERE id = 7")
        waiter.start(statement)
        waited = (
            "SELECT 1 FROM information_schema.innodb_trx WHERE trx_wait_started < NOW() - INTERVAL 1 SECOND"
        )
        wait_for(lambda: server.sql(waited), every=0.2)
        config = tmp_path / "config.yaml"
        config.write_text("thresholds:\n  row-lock-wait: {seconds: 1}\n")
        return holder, waiter, ["--config", config]

    return stage
