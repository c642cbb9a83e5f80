"""Print the variable and counter names of every supported server.

python -m tests.advice.capture_known_names > mysqltop/advice/rules/known_names.json
"""

import json

from mysqltop.sandbox import VERSIONS, Sandbox


def names_on(server):
    return {row[0] for kind in ("VARIABLES", "STATUS") for row in server.sql(f"SHOW GLOBAL {kind}")}


if __name__ == "__main__":
    names = set()
    with Sandbox() as sandbox:
        for version in VERSIONS:
            server = sandbox.start(version)
            names |= names_on(server)
            server.stop()
    print(json.dumps(sorted(names), indent=0))
