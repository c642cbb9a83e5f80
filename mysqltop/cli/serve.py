"""`mysqltop serve`: /metrics for Prometheus."""

import asyncio
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, start_http_server

from mysqltop.cli import options
from mysqltop.cli.parser import warn
from mysqltop.cli.unattended import sample_until_stopped
from mysqltop.errors import UsageError
from mysqltop.export.metrics import MomentCollector
from mysqltop.monitor import Monitor

DEFAULT_LISTEN = "127.0.0.1:9306"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_connection_arguments(parser)
    options.add_advisor_arguments(parser)
    parser.add_argument(
        "--listen",
        default=DEFAULT_LISTEN,
        metavar="HOST:PORT",
        help="where to serve /metrics, without authentication (default: %(default)s)",
    )


def listen_address(text: str) -> tuple[str, int]:
    """The host and port to listen on. A port alone means loopback: serving the world must be asked for."""
    with suppress(ValueError):
        address = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        if address.port is not None and not (address.path or address.username):
            return address.hostname or "127.0.0.1", address.port
    raise UsageError(f"--listen takes HOST:PORT, such as {DEFAULT_LISTEN}, not '{text}'")


def _serve(monitor: Monitor, host: str, port: int) -> None:
    registry = CollectorRegistry()
    # A scrape reads the latest moment, from its own thread, and never asks a server.
    registry.register(MomentCollector(lambda: monitor.moment, watched_since=time.time()))
    try:
        http, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}") from None
    shown = f"[{host}]" if ":" in host else host
    print(f"Serving http://{shown}:{http.server_port}/metrics", file=sys.stderr, flush=True)
    try:
        asyncio.run(sample_until_stopped(monitor))
    finally:
        http.shutdown()
        http.server_close()


def run(args: Namespace) -> int:
    host, port = listen_address(args.listen)
    monitor = Monitor(options.resolve_targets(args), options.load_advisors(args), args.interval)
    monitor.advisors.on_problem = warn
    _serve(monitor, host, port)
    return 0
