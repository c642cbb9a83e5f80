"""Everything that a plugin can reach through `mysqltop.api`, one line each.

    mysqltop.api:Window.held(condition, seconds)     a callable; `=` marks what may be left out
    mysqltop.api:Frame.tick.server                   a member of a type that is only reached, by its path

At a release, add what is new:

    python tests/api/surface.py | sort -u - tests/api/released.txt -o tests/api/released.txt
"""

import ast
import inspect
import pkgutil
import re
import sys
from functools import cache, cached_property
from importlib import import_module

import mysqltop.api
from mysqltop.api.testing import history

INTERNAL = ("aliases",)


def exports():
    """Each exported object, by "module:name"."""
    names = [each.name for each in pkgutil.iter_modules(mysqltop.api.__path__) if each.name not in INTERNAL]
    modules = [mysqltop.api, *(import_module(f"mysqltop.api.{name}") for name in names)]
    return {
        f"{each.__name__}:{name}": inspect.unwrap(getattr(each, name))
        for each in modules
        for name in each.__all__
    }


def is_ours(value):
    return inspect.isclass(value) and value.__module__.startswith("mysqltop.")


@cache
def members(owner):
    """The public attributes and operators of a class or a module, each with its annotation if it has one."""
    if inspect.ismodule(owner):
        return {name: None for name in vars(owner) if not name.startswith("_")}
    found = {}
    for base in filter(is_ours, reversed(owner.__mro__)):
        for name, value in vars(base).items():
            written = inspect.isfunction(value) and "mysqltop" in value.__code__.co_filename
            if not name.startswith("_") or (written and name.endswith("__") and "init" not in name):
                found[name] = (base, getattr(_function(value), "__annotations__", {}).get("return"))
        annotations = inspect.get_annotations(base)
        found.update({name: (base, each) for name, each in annotations.items() if not name.startswith("_")})
    if owner is mysqltop.api.Snapshot:
        found = dict.fromkeys(name for name in vars(_snapshot()) if not name.startswith("_")) | found
    return found


@cache
def _snapshot():
    return history(seconds=0).now


def _function(value):
    if isinstance(value, cached_property):
        return value.func
    return getattr(value, "fget", None) or getattr(value, "__func__", value)


def types_in(annotation, module):
    """Our classes that an annotation names, even in quotes."""
    if isinstance(annotation, str):
        names = (node.id for node in ast.walk(ast.parse(annotation)) if isinstance(node, ast.Name))
        parts = [vars(sys.modules[module]).get(name) for name in names]
    elif is_ours(annotation):
        return [annotation]
    else:
        parts = getattr(annotation, "__args__", None) or [getattr(annotation, "__forward_arg__", None)]
        if "Literal" in str(getattr(annotation, "__origin__", "")):
            return []
    return [found for part in parts if part is not None for found in types_in(part, module)]


def reached(value, name=None):
    """The classes that an exported object, or one of its members, gives access to."""
    if name is None:
        if inspect.isfunction(value):
            return types_in(value.__annotations__.get("return"), value.__module__)
        return [value] if is_ours(value) or inspect.ismodule(value) else []
    if value is mysqltop.api.Snapshot and is_ours(kind := type(getattr(_snapshot(), name, None))):
        return [kind]
    base, annotation = members(value).get(name) or (value, None)
    return types_in(annotation, getattr(base, "__module__", ""))


def parameters(value):
    """Its parameters as they are written in a line, or None if it is not a function or a class of ours."""
    if not (
        inspect.isfunction(value)
        or inspect.ismethod(value)
        or (is_ours(value) and not issubclass(value, Exception))
    ):
        return None
    found = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(name.startswith("*") for name in found):
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + ("" if each.default is each.empty else "="))
    return [name for name in found if name != "self"]


def _line(path, value):
    names = parameters(value)
    return path if names is None else f"{path}({', '.join(names)})"


def parse(line):
    """A line's exported name, the members that follow it, and its parameters."""
    export, path, names = re.fullmatch(r"([\w.]+:\w+)([\w.]*)(?:\((.*)\))?", line).groups()
    return export, path.split(".")[1:], None if names is None else re.findall(r"[^, ]+", names)


def surface():
    exported = exports()
    yield from (_line(path, value) for path, value in exported.items())
    # Breadth first, and classes before functions, so that each class is listed once, by its shortest path.
    by_kind = sorted(exported.items(), key=lambda pair: inspect.isfunction(pair[1]))
    queue, seen = [(path, owner) for path, value in by_kind for owner in reached(value)], set()
    for path, owner in queue:
        if owner not in seen:
            seen.add(owner)
            for name in members(owner):
                yield _line(f"{path}.{name}", getattr(owner, name, None))
                queue += [(f"{path}.{name}", each) for each in reached(owner, name)]


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
