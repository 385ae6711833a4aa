"""The master's Salt, from the thin that src/sls/python/salt_thin.h describes.

Until something needs it, `salt` is thinctl's own small package, and the thin is not even fetched.
"""
import functools
import importlib
import importlib.machinery
import json
import os
import sys
import types
import zipfile
from typing import Any, Callable, Dict, List, Optional, Sequence

from thinctl import boot, failures, loader

FIRST_PACKAGES = ("salt", "saltext")


class NoMsgpack:
    """Salt names msgpack's classes even if it has not found it, and few modules then use them."""

    def __init__(self, *_: object, **__: object) -> None:
        raise ImportError("neither this host nor the master has the library msgpack")


class Thin:
    """Imports from the archive. Only what Salt opens by its path is unpacked."""

    def __init__(self, path: str) -> None:
        self.root = "{}.{}.d".format(os.path.realpath(path), os.getpid())
        with open(path, "rb") as file:
            self.index = json.loads(file.readline().decode())
        self.archive = zipfile.ZipFile(path)
        self.owner = os.getpid()
        self.names = set(self.archive.namelist())
        self.folders = {name[:at] for name in self.names for at in range(len(name))
                        if name[at] == "/"}
        self.packed = set(self.names)
        # Salt reads its shim as text.
        self.unpack(lambda name: not name.endswith(".py") or name.endswith("_shim.py"))

    def unpack(self, is_wanted: Callable[[str], bool]) -> None:
        wanted = set(filter(is_wanted, self.packed))
        self.packed -= wanted
        mask = os.umask(0o077)
        try:
            self.own_archive().extractall(self.root, wanted)
        finally:
            os.umask(mask)

    def serve_loader(self, lazy_loader: Any) -> None:
        """Salt's own loader, which some modules start, needs real folders and all settings."""
        plain = lazy_loader.__init__

        def start(instance: object, module_dirs: List[str], opts: Any = None, *args: Any,
                  **keywords: Any) -> None:
            folders = tuple(os.path.relpath(folder, self.root) + "/" for folder in module_dirs)
            self.unpack(lambda name: name.startswith(folders))
            defaults = getattr(sys.modules.get("salt.config"), "DEFAULT_MINION_OPTS", {})
            plain(instance, module_dirs, {**defaults, **(opts or {})}, *args, **keywords)

        lazy_loader.__init__ = start

    def own_archive(self) -> zipfile.ZipFile:
        """A fork must not move the position in the archive that its parent reads."""
        if self.owner != os.getpid():
            self.archive, self.owner = zipfile.ZipFile(str(self.archive.filename)), os.getpid()
        return self.archive

    def spec_at(self, name: str, stem: str) -> Optional[importlib.machinery.ModuleSpec]:
        spec = importlib.machinery.ModuleSpec(name, None)
        file = next((file for file in (stem + "/__init__.py", stem + ".py") if file in self.names),
                    None)
        if file is not None:
            spec.origin = self.root + "/" + file
            spec.loader = Member(self, name, file)
        if file != stem + ".py":
            spec.submodule_search_locations = [self.root + "/" + stem]
        return spec if file is not None or stem in self.folders else None


class Member(importlib.machinery.SourceFileLoader):
    """Its base class finds the unpacked data files for `importlib.resources` and `pkgutil`."""

    def __init__(self, thin: Thin, name: str, file: str) -> None:
        super().__init__(name, thin.root + "/" + file)
        self.thin = thin
        self.file = file

    def get_source(self, name: str) -> str:
        return self.thin.own_archive().read(self.file).decode(errors="replace")

    def exec_module(self, module: types.ModuleType) -> None:
        shown = boot.INSTALLED + "/" + self.file
        boot.SOURCES[shown] = self.thin.own_archive().read(self.file)
        module.__file__ = self.path
        if module.__name__ == "salt.utils.msgpack":
            vars(module)["msgpack"] = types.SimpleNamespace(**dict.fromkeys(
                "ExtType Packer Unpacker pack packb unpack unpackb".split(), NoMsgpack))
        exec(compile(boot.SOURCES[shown], shown, "exec", dont_inherit=True), module.__dict__)
        if module.__name__ == "salt.loader.lazy":
            self.thin.serve_loader(module.LazyLoader)


class Finder:
    """Salt itself comes before the host's packages, and the libraries that it needs after them."""

    def __init__(self, thin: Thin, is_first: bool) -> None:
        self.thin = thin
        self.is_first = is_first

    def find_spec(self, name: str, path: Optional[Sequence[str]] = None,
                  target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        if not self.is_first:
            return None if path else self.thin.spec_at(name, name)
        if name.partition(".")[0] in FIRST_PACKAGES:
            own = boot.RUNTIME + "/" + name.replace(".", "/")
            return self.thin.spec_at(name, name.replace(".", "/")) or boot.FIRST.spec_at(name, own)
        for folder in path or ():
            if str(folder).startswith(self.thin.root + "/"):
                inner = folder[len(self.thin.root) + 1:]
                return self.thin.spec_at(name, inner + "/" + name.rpartition(".")[2])
        return None


class SaltLoader(loader.Loader):
    """Its stems are paths in the thin."""

    def __init__(self, kind: str, thin: Thin) -> None:
        self.thin = thin
        self.kind = kind
        super().__init__(kind)
        self.folder = boot.INSTALLED
        self.package = self.package.replace(".ext.", ".int.")
        self.globals = loader.of(kind).globals

    def reset(self) -> None:
        super().reset()
        self.sources = {}

    def stems_for(self, module: str) -> List[str]:
        """Extensions come first, and a file of the tree hides the one of the same name."""
        files: List[str] = self.thin.index.get(self.kind, {}).get(module, {}).get("files", [])
        return sorted((file for file in files
                       if self.name_of(file) not in loader.of(self.kind).sources),
                      key=lambda file: (file.startswith("salt/"), self.name_of(file) != module))

    def name_of(self, stem: str) -> str:
        return os.path.basename(stem[:-len(".py")].replace("/__init__", ""))

    def spec_of(self, stem: str) -> Optional[importlib.machinery.ModuleSpec]:
        return self.thin.spec_at(self.package + "." + self.name_of(stem),
                                 stem[:-len(".py")].replace("/__init__", ""))

    def path_of(self, stem: str) -> str:
        return boot.INSTALLED + "/" + stem


def take_out_own_modules() -> Dict[str, types.ModuleType]:
    """Removes thinctl's `salt` and its stand-ins for libraries from the imported modules."""
    own = {name: module for name, module in sys.modules.items()
           if str(getattr(module, "__dict__", {}).get("__file__")).startswith(boot.RUNTIME)
           and name.partition(".")[0] != "thinctl"}
    for name in own:
        del sys.modules[name]
    return own


def adopt_exceptions(own: types.ModuleType) -> None:
    """Files that are loaded already must catch what Salt raises, and the other way round."""
    real = importlib.import_module("salt.exceptions")
    successors = {old: getattr(real, name) for name, old in vars(own).items()
                  if isinstance(old, type) and hasattr(real, name)}
    for old in successors:
        for child in old.__subclasses__():
            if child.__module__ != own.__name__:
                child.__bases__ = tuple(successors.get(base, base) for base in child.__bases__)
    for module in [own, *sys.modules.values()]:
        members = getattr(module, "__dict__", {})
        if module is own or str(members.get("__file__")).startswith(boot.TREE):
            members.update({name: successors[old] for name, old in members.items()
                            if isinstance(old, type) and old in successors})


@functools.lru_cache(maxsize=None)
def open_thin(path: str) -> Thin:
    return Thin(path)


def take_over(path: str) -> None:
    """Makes `salt` the real package. If that cannot be imported, all stays as it was."""
    thin = open_thin(path)
    importlib.import_module("thinctl.logs")
    lenient = {name: type(importlib.import_module(name)) for name in ("salt", "salt.utils")}
    own = take_out_own_modules()
    finders: List[Any] = list(sys.meta_path)
    finders.insert(finders.index(boot.LAST), Finder(thin, False))
    before, sys.meta_path = sys.meta_path, [Finder(thin, True), *finders]
    try:
        for name, kind in lenient.items():
            importlib.import_module(name).__class__ = kind
        if "salt.exceptions" in own:
            adopt_exceptions(own["salt.exceptions"])
    except Exception as error:
        sys.meta_path = before
        for name in [name for name in sys.modules if name.partition(".")[0] == "salt"
                     and not name.startswith("salt.loaded.")]:
            del sys.modules[name]
        sys.modules.update(own)
        raise ImportError("the master's Salt does not run in this host's Python {}: {}".format(
            sys.version.split()[0], failures.describe(error))) from None
    for kind_name in ("modules", "states", "utils"):
        loader.LOADERS["installed " + kind_name] = SaltLoader(kind_name, thin)
