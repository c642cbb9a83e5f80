"""Tell whether two runs of mysqltop diagnose alike: the same code, plugins and settings."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import mysqltop
from mysqltop.advice.engine import Advisors
from mysqltop.advice.loader import BUILT_IN
from mysqltop.advice.settings import AdviceSettings


def fingerprint(advisors: Advisors) -> bytes:
    """Return a digest of all that a diagnosis depends on. Where the files are installed is no part of it."""
    settings = advisors.settings
    described = (
        mysqltop.__version__,
        [(each.id, each.kind, sorted(each.thresholds.items())) for each in advisors.all],
        [(name, _tuning(each)) for name, each in [("", settings), *sorted(settings.servers.items())]],
        sorted(_digests({*_own_files(), *_plugin_files(advisors)})),
    )
    return blake2b(ascii(described).encode(), digest_size=16).digest()


def _tuning(settings: AdviceSettings) -> object:
    thresholds = settings.thresholds
    changed = [(id, name, float(value)) for id in thresholds for name, value in thresholds[id].items()]
    return sorted(changed), sorted(settings.mute)


def _own_files() -> Iterator[Path]:
    for root in (Path(mysqltop.__file__).parent, BUILT_IN):
        yield from root.rglob("*.py")


def _plugin_files(advisors: Advisors) -> Iterator[Path]:
    """Yield each plugin's file, and the modules of its package that have been imported."""
    yield from (Path(each.file) for each in advisors.all)
    yield from (Path(each.file) for each in advisors.topics)
    code = (*(each.examine for each in advisors.all), *advisors.topics)
    packages = {str(getattr(each, "__module__", "")).partition(".")[0] for each in code} - {"mysqltop"}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in packages and (file := getattr(module, "__file__", None)):
            yield Path(file)


def _digests(paths: set[Path]) -> Iterator[bytes]:
    for path in paths:
        with suppress(OSError):
            yield blake2b(path.read_bytes()).digest()
