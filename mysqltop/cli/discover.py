"""`mysqltop discover`: walk a topology from one member, and print it as a config snippet."""

import asyncio
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

import yaml

from mysqltop.advice.engine import Advisors
from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.connect.target import Target, TlsMode
from mysqltop.errors import UnreadableError
from mysqltop.model.discovery import Candidate, undiscovered
from mysqltop.model.server import product
from mysqltop.model.topology import Node, Peers, arrange
from mysqltop.model.topology.links import index
from mysqltop.model.window import Window
from mysqltop.monitor import Monitor
from mysqltop.text import named, one_line

MAX_SERVERS = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--yes", action="store_true", help="log in to every address that is found, without asking"
    )
    options.add_connection_arguments(parser)


def run(args: Namespace) -> int:
    walk = _Walk()
    walk.visit(options.resolve_targets(args))
    while len(walk.targets) < MAX_SERVERS and (candidate := walk.next_candidate()):
        target = options.derive_target(
            args, walk.targets[candidate.learnt_from], candidate.host, candidate.port
        )
        if args.yes or _agrees(candidate, target):
            walk.visit([target])
        else:
            walk.declined.append(candidate)
    if len(walk.targets) >= MAX_SERVERS:
        warn(f"stopped at the limit of {MAX_SERVERS} servers")
    if walk.peers:
        sys.stdout.write(snippet(walk.peers, walk.targets, walk.declined))
    return walk.status


class _Walk:
    def __init__(self) -> None:
        self.targets: dict[str, Target] = {}
        self.peers: dict[str, Window] = {}
        self.declined: list[Candidate] = []
        self.status = 0
        self._asked: set[str] = set()

    def next_candidate(self) -> Candidate | None:
        candidate = next((one for one in undiscovered(self.peers) if one.address not in self._asked), None)
        if candidate:
            self._asked.add(candidate.address)
        return candidate

    def visit(self, targets: list[Target]) -> None:
        for target, window in zip(targets, asyncio.run(read_once(targets)).values(), strict=True):
            if window.now.state != "up":
                warn(named(target.name, window.now.frame.tick.error))
                self.status = UnreadableError.exit_status
            elif not self._is_known(window):
                self.targets[target.name], self.peers[target.name] = target, window
                for source in ("replica_status", "replica_hosts", "group_members"):
                    if failure := window.now.frame.failures.get(source):
                        warn(
                            f"{target.name}: some servers may stay hidden: {failure.grant or failure.message}"
                        )

    def _is_known(self, window: Window) -> bool:
        """Whether this server has been found already. A second address can lead to the same server."""
        variable = window.now.frame.variable
        names = ("server_uuid", "server_id", "hostname", "port", "datadir")
        namesakes = index(self.peers).by_server_id.get(variable("server_id"), [])
        return any(
            all(self.peers[other].now.frame.variable(n) == variable(n) for n in names) for other in namesakes
        )


async def read_once(targets: list[Target]) -> dict[str, Window]:
    monitor = Monitor(targets, Advisors([]))
    try:
        return {name: diagnosis.window for name, diagnosis in (await monitor.sample()).items()}
    finally:
        await monitor.close()


def _agrees(candidate: Candidate, target: Target) -> bool:
    login = f"log in as {target.user}" if target.user else "log in"
    question = (
        f"Found {candidate.address}, {candidate.how}. Connect, and {login} with the same password? [y/N]"
    )
    print(one_line(question), end=" ", file=sys.stderr, flush=True)
    try:
        answer = sys.stdin.readline() if sys.stdin else ""
    except UnicodeDecodeError:
        answer = ""
    if not answer or not sys.stdin.isatty():
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")


def snippet(peers: Peers, targets: Mapping[str, Target], declined: list[Candidate]) -> str:
    """The tree as comments, then `servers` and a group. It never holds a password."""
    nodes = arrange(peers)
    servers: dict[str, dict[str, object]] = {}
    for node in nodes:
        name = re.sub(r"[^\w.:/-]", "_", node.name).lstrip(".:/-")[-90:].lstrip(".:/-") or "server"
        servers[name if name not in servers else f"{name}-{len(servers)}"] = _settings(targets[node.name])
    comments = [_describe(node, peers) for node in nodes]
    comments += [f"Not visited: {one_line(f'{one.address}, {one.how}')}" for one in declined]
    comments.append("Add how to log in: option_file, login_path, password_env or password_command.")
    config = {"servers": servers, "groups": {"discovered": list(servers)}}
    return "".join(f"# {line}\n" for line in comments) + yaml.safe_dump(config, sort_keys=False)


def _describe(node: Node, peers: Peers) -> str:
    server = peers[node.name].now.server
    words = [node.name, product(server.flavor, server.version), node.role]
    words += [f"of cluster {node.cluster}"] if node.cluster else []
    words += [f"also from {source}" for source in node.sources if source != node.parent]
    return "  " * node.depth + "  ".join(one_line(word) for word in words if word)


def _settings(target: Target) -> dict[str, object]:
    tls = target.tls
    settings: dict[str, object] = {
        **({"socket": target.socket} if target.socket else {"host": target.host, "port": target.port}),
        "user": target.user,
        "ssl_mode": tls.mode != TlsMode.PREFERRED and tls.mode.name,
        **{f"ssl_{name}": getattr(tls, name) for name in ("ca", "capath", "cert", "key", "crl", "cipher")},
        "ssl_fp": tls.fingerprint,
        "ssl_fplist": tls.fingerprint_file,
        "tls_version": tls.versions,
        "enable_cleartext_plugin": target.cleartext,
        "server_public_key_path": target.server_public_key,
        **{name: getattr(target, name) for name in ("ssh", "ssh_config", "read_only", "heartbeat_table")},
    }
    return {
        name: str(value) if isinstance(value, str) else value for name, value in settings.items() if value
    }
