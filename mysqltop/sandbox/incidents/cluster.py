"""Three-member clusters in trouble: Group Replication on MySQL, and Galera on MariaDB."""

from mysqltop.sandbox import Expected, Server, Stage, healthy, incident, wait_for
from mysqltop.sandbox.clusters import rejoin, start_cluster, wait_until_whole
from mysqltop.sandbox.incidents.replication import NEW_ORDER


def _cluster(stage: Stage) -> list[Server]:
    return [stage.add(member) for member in start_cluster(stage.sandbox, stage.program)]


def _misses_someone(member: Server) -> bool:
    if member.version == "mariadb":
        return member.status("wsrep_cluster_size") < 3
    online = "SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'"
    return bool(member.value(online) < 3)


def _is_held_back(writer: Server) -> bool:
    if writer.version == "mariadb":
        return bool(writer.sql("SHOW GLOBAL STATUS LIKE 'wsrep_flow_control_active'")[0][1] == "true")
    if writer.version == "5.7":
        return writer.status("Com_insert") > 110
    longest = "MAX(count_transactions_remote_in_applier_queue)"
    return bool(
        writer.value(f"SELECT {longest} FROM performance_schema.replication_group_member_stats") > 100
    )


@incident("cluster-member-down", needs="nothing", prefer="mariadb")
def member_killed(stage: Stage) -> Expected:
    """One of a cluster's three members dies."""
    members = first, second, third = _cluster(stage)
    stage.watch(first, second)
    third.kill()

    def bring_back() -> None:
        if stage.version == "5.7":
            # It cannot come back while the group still lists its former self.
            listed = "SELECT COUNT(*) FROM performance_schema.replication_group_members"
            wait_for(lambda: first.value(listed) == second.value(listed) == 2, what="the member's expulsion")
        rejoin(third)
        wait_until_whole(members)

    return Expected(
        words=[third.name, "survives 0 more losses"], holds=lambda: _misses_someone(first), mend=bring_back
    )


@incident("flow-control", needs="nothing")
def member_locked(stage: Stage) -> Expected:
    """A table locked on one member makes the whole cluster hold back its writes."""
    first, _, third = _cluster(stage)
    stage.watch()
    backup = third.session("backup")
    backup.run("LOCK TABLES orders WRITE" if stage.version == "mariadb" else "LOCK TABLES orders READ")
    first.load(NEW_ORDER, sessions=2, pause=0.01)
    return Expected(
        words=[f"{third.name} slows", "applier"],
        holds=lambda: _is_held_back(first),
        # Only where the server records who holds the lock is a kill offered.
        mend=backup.close if stage.version in ("5.7", "mariadb") else None,
    )


@healthy("busy-cluster", needs="nothing", prefer="5.7", observe=6)
def busy_cluster(stage: Stage) -> None:
    """Three members keep up with steady writes."""
    _cluster(stage)[0].load(NEW_ORDER, sessions=2, pause=0.05)
