"""Real clusters on loopback: Group Replication for MySQL, and Galera for MariaDB."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from mysqltop.sandbox.box import Sandbox
from mysqltop.sandbox.install import find_program
from mysqltop.sandbox.server import Options, Server
from mysqltop.sandbox.waiting import SandboxError, wait_for

_GALERA_LIBRARIES = (
    "/usr/lib/galera/libgalera_smm.so",
    "/usr/lib/libgalera_smm.so",
    "/usr/lib64/galera-4/libgalera_smm.so",
    "/usr/lib64/galera/libgalera_smm.so",
)


def start_cluster(
    sandbox: Sandbox, program: str | Path, size: int = 3, options: Options | None = None
) -> list[Server]:
    """Start a cluster, and return its members once all have joined. The first takes writes."""
    start = _start_galera if find_program(program).version == "mariadb" else _start_group
    members = start(sandbox, program, size, options or {})
    wait_until_whole(members)
    return members


def wait_until_whole(members: Sequence[Server]) -> None:
    wait_for(
        lambda: all(_members_seen_by(member) == len(members) for member in members),
        180,
        "the cluster to form",
        0.2,
    )


def rejoin(member: Server) -> None:
    """Start a member again, after `kill` or `shut_down`."""
    member.restart()
    if member.version != "mariadb":
        member.sql("START GROUP_REPLICATION")


def _members_seen_by(member: Server) -> int:
    """Count the working members, as this one sees them."""
    if member.version == "mariadb":
        return member.status("wsrep_cluster_size") if member.status("wsrep_local_state") == 4 else 0
    online = "SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'"
    return int(member.value(online))


def _start_group(sandbox: Sandbox, program: str | Path, size: int, options: Options) -> list[Server]:
    old = find_program(program).version == "5.7"
    ports = [sandbox.port() for _ in range(size)]
    # MySQL 5.7 needs a listener of its own for the group; later versions can use the client port.
    addresses = [f"{Server.host}:{sandbox.port() if old else port}" for port in ports]
    common: dict[str, str | int] = {
        "plugin_load_add": "group_replication.so",
        "group_replication_group_name": str(uuid.uuid4()),
        "group_replication_start_on_boot": "OFF",
        "group_replication_group_seeds": ",".join(addresses),
        "group_replication_flow_control_applier_threshold": 100,
        "group_replication_flow_control_certifier_threshold": 100,
    }
    if old:
        common |= {
            "transaction_write_set_extraction": "XXHASH64",
            "binlog_checksum": "NONE",
            "group_replication_ip_whitelist": Server.host,
        }
    else:
        common |= {
            "group_replication_communication_stack": "MYSQL",
            "group_replication_recovery_get_public_key": "ON",
        }
    members = [
        sandbox.start(
            program,
            {**common, "group_replication_local_address": address, **options},
            replication=True,
            port=port,
            wait=False,
        )
        for port, address in zip(ports, addresses, strict=True)
    ]
    for member in members:
        member.wait_until_ready()
        _prepare_recovery(member)
    first, *others = members
    first.sql("SET GLOBAL group_replication_bootstrap_group = ON")
    first.sql("START GROUP_REPLICATION")
    first.sql("SET GLOBAL group_replication_bootstrap_group = OFF")
    for member in others:
        member.sql("START GROUP_REPLICATION")
    return members


def _prepare_recovery(member: Server) -> None:
    if member.version == "5.7":
        login = "CHANGE MASTER TO MASTER_USER = 'repl', MASTER_PASSWORD = %s"
    else:
        login = "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'repl', SOURCE_PASSWORD = %s"
        member.sql("SET sql_log_bin = 0")
        member.sql("GRANT GROUP_REPLICATION_STREAM, CONNECTION_ADMIN ON *.* TO 'repl'@'%'")
        member.sql("SET sql_log_bin = 1")
    member.sql(f"{login} FOR CHANNEL 'group_replication_recovery'", [member.password])


def _start_galera(sandbox: Sandbox, program: str | Path, size: int, options: Options) -> list[Server]:
    library = next(filter(Path.exists, map(Path, _GALERA_LIBRARIES)), None)
    if library is None:
        raise SandboxError("Galera is not installed: install the packages galera-4 and rsync")
    addresses = [f"{Server.host}:{sandbox.port()}" for _ in range(size)]
    everyone = "gcomm://" + ",".join(addresses)
    members: list[Server] = []
    for address in addresses:
        port = sandbox.port()
        transfer, snapshot = (f"{Server.host}:{sandbox.port()}" for _ in range(2))
        own: Options = {
            "wsrep_on": "ON",
            "wsrep_provider": library,
            "binlog_format": "ROW",
            "innodb_autoinc_lock_mode": 2,
            "wsrep_cluster_name": "shop",
            "wsrep_cluster_address": everyone,
            "wsrep_node_address": address,
            "wsrep_node_incoming_address": f"{Server.host}:{port}",
            "wsrep_sst_method": "rsync",
            "wsrep_sst_receive_address": snapshot,
            "wsrep_provider_options": f"gmcast.listen_addr=tcp://{address};ist.recv_addr={transfer};"
            f"ist.recv_bind={transfer};gcache.size=16M",
            **({} if members else {"wsrep_new_cluster": None}),
        }
        members.append(sandbox.start(program, {**own, **options}, port=port))
        wait_until_whole(members)
    del members[0].options["wsrep_new_cluster"]
    return members
