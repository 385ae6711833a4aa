"""Starts the runtime, and imports from memory, so that no source or .pyc is ever on the host.

The interpreter's command line executes this file, with the runtime's other files in PIECES.
"""
import importlib
import importlib.machinery
import sys
import types
from typing import Any, Dict, List, Optional, Sequence

RUNTIME = "thinctl:/"
TREE = "salt:/"
INSTALLED = "salt_path:/"
SOURCES: Dict[str, bytes] = {}


class Partial(types.ModuleType):
    """A module of thinctl's own salt package. What it lacks, the master's Salt may have."""

    def __getattr__(self, name: str) -> Any:
        return importlib.import_module("thinctl.fallback").member(self, name)


class Importer:
    """Finds modules in SOURCES, whose keys stand for paths."""

    def __init__(self, roots: List[str], is_last: bool) -> None:
        self.roots = roots
        self.is_last = is_last

    def spec_at(self, name: str, stem: str) -> Optional[importlib.machinery.ModuleSpec]:
        loader: Any = self
        for origin in (stem + "/__init__.py", stem + ".py"):
            if origin in SOURCES:
                spec = importlib.machinery.ModuleSpec(name, loader, origin=origin)
                if origin != stem + ".py":
                    spec.submodule_search_locations = [stem]
                return spec
        if self.is_last and any(path.startswith(stem + "/") for path in SOURCES):
            spec = importlib.machinery.ModuleSpec(name, loader)
            spec.submodule_search_locations = [stem]
            return spec
        return None

    def find_spec(self, name: str, path: Optional[Sequence[str]] = None,
                  target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        for folder in path or self.roots + (sys.path if self.is_last else []):
            if str(folder).startswith((RUNTIME, TREE)):
                spec = self.spec_at(name, folder + "/" + name.rpartition(".")[2])
                if spec is not None:
                    return spec
        return None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        origin = module.__spec__.origin if module.__spec__ else None
        if origin is None:
            return
        if origin.startswith(TREE) and b"logging" in SOURCES[origin]:
            importlib.import_module("thinctl.logs")
        if origin.startswith(RUNTIME + "/salt/"):
            module.__class__ = Partial
        vars(module).update(vars(sys.modules.get(module.__package__ or "", module)).get(
            "__shared__", {}))
        module.__file__ = origin
        exec(compile(SOURCES[origin], origin, "exec", dont_inherit=True), module.__dict__)

    def get_source(self, name: str) -> str:
        origin = getattr(sys.modules.get(name), "__file__", "")
        return SOURCES.get(origin, b"").decode(errors="replace")


# The first hides any Salt that the host has. The last yields to the host's own libraries.
FIRST = Importer([RUNTIME], False)
LAST = Importer([TREE + "/_utils", RUNTIME + "/thinctl/spare"], True)


def start(pieces: List[bytes]) -> None:
    for path, source in zip(pieces[1::2], pieces[2::2]):
        SOURCES[RUNTIME + "/" + path.decode()] = source
    sys.path[:] = [path for path in sys.path if path not in ("", ".")]
    finders: List[Any] = sys.meta_path
    finders.insert(0, FIRST)
    finders.append(LAST)
    sys.modules["thinctl.boot"] = sys.modules["__main__"]
    setattr(importlib.import_module("thinctl"), "boot", sys.modules["__main__"])
    fallback = importlib.import_module("thinctl.fallback")
    finders.insert(1, fallback.SaltFinder())
    finders.append(fallback.LibraryFinder())
    importlib.import_module("thinctl.link").serve()


start(globals().pop("PIECES"))
