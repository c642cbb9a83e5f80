"""The console with 20 servers, each on an SSH host of its own behind one jump host.

Every sshd has its default limits, and ssh its default key exchange. The hosts share four real servers.
"""

import contextlib
import re
import statistics
import time

import psutil
import yaml

from tests.benchmarks import workload
from tests.benchmarks.peer import MYSQLTOP, server_work
from tests.benchmarks.table import spread, table
from tests.benchmarks.terminal import Terminal
from tests.support.sshd import Sshd, config_behind

HOSTS, SERVERS = 20, 4
COLUMNS = 200
"""Wide enough for the column with the host's CPU."""
WARM_UP, SECONDS = 8, 15
TARGETS = {
    "Launch until all are up, s": 5,
    "Launch until all show their host's CPU, s": 5,
    "Cores, mysqltop and its ssh processes": 0.25,
}


def _cpu_seconds(processes):
    """Of these processes, and of their children that have ended."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _cells(lines, heading):
    """Each host's last character in a column that is aligned to the right."""
    found = next(filter(None, (re.search(rf"SERVER .* {heading}\b", line) for line in lines)), None)
    return [line[found.end() - 1] for line in lines if re.match(r"\W*db\d+ ", line)] if found else []


def _first_data(terminal):
    """Seconds until every row is up, and until each has its host's CPU; and the rows that were down."""
    up, down = None, set()
    for when, screen in terminal.screens():
        lines = screen.display
        states = dict(re.findall(r"^\W*(db\d+) .*? (up|down|stalled)\b", "\n".join(lines), re.MULTILINE))
        down |= {name for name, state in states.items() if state != "up"}
        if up is None and [*states.values()] == ["up"] * HOSTS:
            up = when - terminal.launched
        if up and _cells(lines, "CPU") == ["%"] * HOSTS:
            return up, when - terminal.launched, len(down)
    raise TimeoutError("not every host was shown:\n" + "\n".join(terminal.last_screen()))


def _round(sandbox, command, servers, bastion, hosts, seconds):
    logins = bastion.logins
    with Terminal(sandbox, command, COLUMNS) as terminal:
        terminal.seconds_until("db0")
        time.sleep(WARM_UP)

        def counters():
            return (
                time.monotonic(),
                terminal.cpu,
                _cpu_seconds(terminal.process.children(recursive=True)),
                _cpu_seconds(bastion.processes()),
                _cpu_seconds(process for host in hosts for process in host.processes()),
                sum(server_work(server, "mysqltop")[1] for server in servers),
            )

        before = counters()
        time.sleep(seconds)
        elapsed, *used = (new - old for new, old in zip(counters(), before, strict=True))
        python, ssh, jump, far, ticks = (each / elapsed for each in used)
    up, with_hosts, down = _first_data(terminal)
    return {
        "Launch until all are up, s": up,
        "Launch until all show their host's CPU, s": with_hosts,
        "Wrongly shown as down or stalled meanwhile": down,
        "Logins to the bastion": bastion.logins - logins,
        "Cores, mysqltop and its ssh processes": python + ssh,
        "Cores, the ssh processes alone": ssh,
        "Cores on the bastion": jump,
        "Cores on each host, for sshd and the shell": far / HOSTS,
        "Ticks a second": ticks,
    }


def _rows(rounds):
    for label in rounds[0]:
        values, target = [each[label] for each in rounds], TARGETS.get(label)
        verdict = (target, "met" if statistics.median(values) <= target else "MISSED") if target else ("", "")
        yield label, spread(values), *verdict


def run(sandbox, options):
    servers = [sandbox.start("8.4", workload.SERVER_OPTIONS) for _ in range(SERVERS)]
    for server in servers:
        server.create_user("mysqltop", "ALL ON *.*")
        server.load(lambda chance: f"UPDATE orders SET total = {chance.randint(1, 999)} WHERE id = 1")
    bastion, hosts = Sshd(sandbox), {f"db{number}": Sshd(sandbox) for number in range(HOSTS)}
    entries = {
        name: {"url": servers[number % SERVERS].url_for("mysqltop"), "ssh": name}
        for number, name in enumerate(hosts)
    }
    config = sandbox.directory / "bastion.yaml"
    config.touch(0o600)
    config.write_text(yaml.safe_dump({"servers": entries, "groups": {"fleet": list(entries)}}))
    command = [MYSQLTOP, "--no-defaults", "--ssl-mode=DISABLED", "--config", config, "@fleet"]
    command += ["--ssh-config", config_behind(bastion, hosts)]
    rounds = [
        _round(sandbox, command, servers, bastion, hosts.values(), SECONDS) for _ in range(options.rounds)
    ]
    table((f"{HOSTS} servers behind a bastion", "", "Target", ""), _rows(rounds))
