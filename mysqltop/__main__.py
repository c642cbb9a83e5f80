import sys
from pathlib import Path

# `python -m` searches the current directory first, where a stranger's module or plugin may lie.
if sys.path and sys.path[0] == str(Path.cwd()):
    del sys.path[0]

from mysqltop.cli.main import main

raise SystemExit(main())
