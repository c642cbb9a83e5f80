"""One cell of the table, in a process of its own. It prints its result as JSON."""

import asyncio
import json
import os
import sys
import time
import traceback

from mysqltop.sandbox.incident import all_incidents
from tests.gauntlet.trial import Failed, Trial

SHOWN_WITHIN = 3.0


def run_cell(name, version, quick, screen):
    began = time.monotonic()
    result = {"name": name, "version": version, "quick": quick, "screen": screen, "passed": False}
    try:
        trial = Trial(all_incidents()[name], version, quick, screen)
        seconds = asyncio.run(trial.run())
    except Failed as failure:
        result["detail"] = str(failure)
    except Exception as error:
        result["detail"] = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
    else:
        late = screen and not quick and seconds is not None and seconds > SHOWN_WITHIN
        detail = f"rule 2: shown after {seconds:.1f} s\n{trial.seen}" if late else trial.seen
        result |= {"passed": not late, "seconds": seconds, "detail": detail}
    return result | {"took": time.monotonic() - began}


if __name__ == "__main__":
    print(json.dumps(run_cell(*json.loads(sys.argv[1]))), flush=True)
    os._exit(0)  # Without waiting for a staging thread that a failure left stuck.
