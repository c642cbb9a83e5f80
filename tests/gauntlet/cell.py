"""One cell of the table, in a process of its own, since its load runs in threads."""

import asyncio
import multiprocessing
import os
import tempfile
import time
import traceback

from mysqltop.sandbox.cache import cache_directory
from mysqltop.sandbox.incident import all_incidents
from tests.gauntlet.trial import Failed, Trial

SHOWN_WITHIN = 3.0
TIMEOUT = 600

# Forking from a process that has imported everything saves each of some hundred runs a second.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "mysqltop.tui.app", "textual.pilot"])


def _try(name, version, quick, screen, as_demo):
    try:
        trial = Trial(all_incidents()[name], version, quick, screen, as_demo=as_demo)
        seconds = asyncio.new_event_loop().run_until_complete(trial.run())
    except Failed as failure:
        return {"detail": str(failure)}
    except Exception as error:
        return {"detail": f"{type(error).__name__}: {error}\n{traceback.format_exc()}"}
    late = screen and not quick and seconds is not None and seconds > SHOWN_WITHIN
    detail = f"rule 2: shown after {seconds:.1f} s\n{trial.seen}" if late else trial.seen
    return {"passed": not late, "seconds": seconds, "detail": detail}


def _child(answer, home, asked):
    cache = str(cache_directory())
    for name in [name for name in os.environ if name.startswith(("XDG_", "MYSQL"))]:
        del os.environ[name]
    os.environ.update(HOME=home, MYSQLTOP_ROOT=home, MYSQLTOP_CACHE=cache)
    answer.send(_try(**asked))
    os._exit(0)  # Without waiting for a staging thread that a failure left stuck.


def run_cell(**asked):
    began = time.monotonic()
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as home, ours:
        process = _PROCESSES.Process(target=_child, args=(theirs, home, asked), daemon=True)
        process.start()
        theirs.close()
        try:
            outcome = ours.recv() if ours.poll(TIMEOUT) else {"detail": f"no result after {TIMEOUT} s"}
        except EOFError:
            outcome = {"detail": "the run crashed"}
        process.kill()
        process.join()
    return asked | {"passed": False, "took": time.monotonic() - began} | outcome
