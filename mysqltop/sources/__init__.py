"""What to ask a server: one module per topic, each with a tuple named SOURCES."""

import importlib
import pkgutil
from functools import cache

from mysqltop.sources.source import Source


@cache
def builtin_sources() -> tuple[Source, ...]:
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return tuple(source for module in modules for source in getattr(module, "SOURCES", ()))
