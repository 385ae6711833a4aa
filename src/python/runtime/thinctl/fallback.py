"""Turns to the master's Salt for what the tree, thinctl and thinctl's `salt` package all lack."""
import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Optional, Sequence

from thinctl import boot, link


class Salt:
    is_active = False


@functools.lru_cache(maxsize=None)
def fetch(kind: Optional[str], name: Optional[str]) -> Optional[str]:
    path: Optional[str] = link.ask("salt", kind=kind, name=name)
    return path


def activate(kind: Optional[str] = None, name: Optional[str] = None) -> bool:
    """Returns whether Salt is there. It is not fetched for a `name` that it lacks."""
    path = None if Salt.is_active else fetch(kind, name)
    if path is not None:
        Salt.is_active = True
        try:
            importlib.import_module("thinctl.installed").take_over(path)
        except BaseException:
            Salt.is_active = False
            raise
    return Salt.is_active


def member(module: Any, name: str) -> Any:
    """What Salt's module of the same name has, for a module of thinctl's `salt` package."""
    if not name.startswith("__") and activate():
        real = importlib.import_module(module.__name__)
        if real is not module:
            return getattr(real, name)
    raise AttributeError("there is no {}.{}{}".format(
        module.__name__, name, "" if Salt.is_active else " without Salt on the master"))


def find_again(name: str, path: Optional[Sequence[str]]) -> Optional[ModuleSpec]:
    for finder in sys.meta_path:
        spec = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if spec is not None:
            return spec
    return None


class SaltFinder:
    """Comes after the finder of thinctl's own package."""

    def find_spec(self, name: str, path: Optional[Sequence[str]] = None,
                  target: object = None) -> Optional[ModuleSpec]:
        if (Salt.is_active or name.partition(".")[0] not in ("salt", "saltext")
                or name.startswith(("salt.loaded", "salt.ext.six")) or not activate()):
            return None
        return find_again(name, importlib.import_module(name.rpartition(".")[0] or "salt").__path__)


class LibraryFinder:
    """Comes last. A tree's file may import a library that travels with Salt, such as requests."""

    def find_spec(self, name: str, path: Optional[Sequence[str]] = None,
                  target: object = None) -> Optional[ModuleSpec]:
        statements = [(word + name).encode() for word in ("import ", "from ")]
        if Salt.is_active or path is not None or not any(
                statement in source for origin, source in boot.SOURCES.items()
                if origin.startswith(boot.TREE) for statement in statements):
            return None
        return find_again(name, None) if activate("libraries", name) else None
