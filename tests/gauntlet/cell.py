"""One cell of the table, in a process of its own, since its load runs in threads."""

import asyncio
import multiprocessing
import os
import re
import tempfile
import time
import traceback

from mysqltop.sandbox.cache import cache_directory
from mysqltop.sandbox.incident import all_incidents
from tests.gauntlet import generator, rules, varied
from tests.gauntlet.recording import BriefTrial, RecordedTrial, UnjudgedTrial
from tests.gauntlet.saving import save
from tests.gauntlet.trial import Failed, Trial
from tests.gauntlet.turns import Turn

TIMEOUT = 900

# Forking from a process that has imported everything saves each of some hundred runs a second.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "mysqltop.tui.app", "textual.pilot"])


def generated(name):
    """The incident with a name such as seed-7 or varied-2-of-6, or None."""
    if seed := re.fullmatch(r"seed-(\d+)", name):
        return generator.generate(int(seed[1]))
    if part := re.fullmatch(r"varied-([1-9]\d*)-of-([1-9]\d*)", name):
        return varied.part_of_the_hour(int(part[1]), int(part[2]))
    return None


def _trial(incident, version, record, unjudged, brief, **how):
    if not record:
        return Trial(incident, version, **how)
    if incident.baseline or unjudged:
        # With nothing muted: to blame the host for a slowdown that is not its doing is a wrong diagnosis.
        how["quick"] &= not incident.baseline
        kind = BriefTrial if brief and incident.finding else UnjudgedTrial
        return kind(incident, version, seconds=unjudged, **how)
    return RecordedTrial(incident, version, **how)


def _try(turn, name, version, record=None, unjudged=0, brief=False, **how):
    try:
        incident = generated(name) or all_incidents()[name]
        trial = _trial(incident, version, record, unjudged, brief, turn=Turn(turn), **how)
        seconds = asyncio.new_event_loop().run_until_complete(trial.run())
        if record:
            save(trial, record)
    except Failed as failure:
        return {"detail": str(failure)}
    except Exception as error:
        return {"detail": f"{type(error).__name__}: {error}\n{traceback.format_exc()}"}
    limit = rules.SLOWDOWN_WITHIN if incident.baseline else rules.SHOWN_WITHIN
    late = how["screen"] and not how["quick"] and trial.delay > limit
    detail = f"rule 2: shown after {trial.delay:.1f} s\n{trial.seen}" if late else trial.seen
    return {"passed": not late, "seconds": seconds, "detail": detail}


def _child(answer, home, turn, asked):
    cache = str(cache_directory())
    for name in [name for name in os.environ if name.startswith(("XDG_", "MYSQL"))]:
        del os.environ[name]
    os.environ.update(HOME=home, MYSQLTOP_ROOT=home, MYSQLTOP_CACHE=cache)
    answer.send(_try(turn, **asked))
    os._exit(0)  # Without waiting for a staging thread that a failure left stuck.


def run_cell(turn, **asked):
    timeout = TIMEOUT + (varied.HOUR if asked["name"].startswith("varied-") else 0)
    began = time.monotonic()
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as home, ours:
        process = _PROCESSES.Process(target=_child, args=(theirs, home, turn, asked), daemon=True)
        process.start()
        theirs.close()
        try:
            outcome = ours.recv() if ours.poll(timeout) else {"detail": f"no result after {timeout:g} s"}
        except EOFError:
            outcome = {"detail": "the run crashed"}
        process.kill()
        process.join()
    return asked | {"passed": False, "took": time.monotonic() - began} | outcome
