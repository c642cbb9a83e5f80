from collections.abc import Iterator

from mysqltop.api import Context, Finding, Fix, Window, advisor


@advisor("several-servers")
def several_servers(window: Window, context: Context) -> Iterator[Finding]:
    """The address leads to several servers, or to a proxy that may send each statement to any of them.

    Behind a load balancer one server is watched, and an incident on the others cannot be seen. Behind a
    proxy such as ProxySQL or MaxScale, values may come from different servers, and no action is run.
    """
    tick = window.now.frame.tick
    if not (tick.proxied or tick.other_servers):
        return
    if tick.proxied:
        title = "A proxy answers here: values may mix servers, and actions are off"
        evidence = "A proxy with sessions of its own, such as ProxySQL or MaxScale, can route each statement."
    else:
        title = f"This address leads to several servers; only {tick.identity} is shown"
        evidence = "New connections reach different servers, as behind HAProxy or after a switchover."
    servers = filter(None, (tick.identity, *tick.other_servers))
    yield Finding(
        severity="warning",
        title=title,
        evidence=(evidence, *(f"Reached {each} ({each.datadir}, id {each.id})." for each in servers)),
        fix=(Fix("Connect to each server's own host and port, with --ssh if they are out of reach."),),
    )


@advisor("failover", thresholds={"seconds": 60})
def failover(window: Window, context: Context) -> Iterator[Finding]:
    """Another server answers at this address than before. It is shown for about `seconds`."""
    tick = window.now.frame.tick
    for snapshot in reversed(window.snapshots):
        before = snapshot.frame.tick
        if tick.clock - before.clock > context.thresholds["seconds"] or tick.proxied:
            return
        if tick.is_failover_from(before):
            yield Finding(
                severity="warning",
                title=f"Failover: {tick.identity} now answers in place of {before.identity}",
                evidence=("What was found on the old server may still go on there.",),
                fix=(Fix("Watch the old server by its own address, and see that it takes no more writes."),),
            )
            return
