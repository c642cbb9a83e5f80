"""Map a function over tasks on all cores, and give the results in order.

The processes are forked, so they share the open files, the imported logs and the loaded plugins. The
standard pools would not do: theirs outlive a parent that is killed, or wait for ever for a killed child.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from mysqltop.errors import MysqltopError, UnreadableError

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2
"""Tasks for each process that may be under way, or wait for their turn."""
_RARE_COLLECTIONS = 20_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_processes(work: Callable[[T], R], tasks: Sequence[T], processes: int) -> Generator[R, None, None]:
    """Yield each task's result. Closing the generator ends the processes."""
    context = multiprocessing.get_context("fork")
    links: list[Connection] = []
    children = []
    try:
        for _ in range(processes):
            ours, theirs = context.Pipe()
            links.append(ours)
            children.append(context.Process(target=_serve, args=(work, theirs, links), daemon=True))
            children[-1].start()
            theirs.close()
        yield from _gather(tasks, links)
    except (EOFError, ConnectionError):
        raise UnreadableError(
            "a process that was reading the samples died, perhaps for want of memory"
        ) from None
    finally:
        for child in children:
            if child.pid:
                child.kill()
                child.join()
        for link in links:
            link.close()


def _gather(tasks: Sequence[T], links: Sequence[Connection]) -> Generator[Any, None, None]:
    idle, busy = list(links), dict[Any, int]()
    results: dict[int, bytes] = {}
    given = 0
    for due in range(len(tasks)):
        while True:
            while idle and given < min(due + _AHEAD * len(links), len(tasks)):
                busy[link := idle.pop()] = given
                link.send(tasks[given])
                given += 1
            if not (ready := wait(list(busy), 0 if due in results else None)):
                break
            for link in (each for each in links if each in ready):
                results[busy.pop(link)] = link.recv_bytes()
                idle.append(link)
        if isinstance(result := pickle.loads(results.pop(due)), Exception):
            raise result
        yield result


def _serve(work: Callable[[T], object], link: Connection, inherited: Sequence[Connection]) -> None:
    # Ctrl-C reaches every process of the terminal, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A collection would go through all that was inherited, and so copy its pages.
    gc.freeze()
    gc.set_threshold(_RARE_COLLECTIONS)
    for other in inherited:
        other.close()
    with suppress(EOFError, ConnectionError):
        while True:
            task = link.recv()
            try:
                result = work(task)
            except MysqltopError as error:
                result = error
            except Exception:
                result = RuntimeError(traceback.format_exc())
            link.send(result)
