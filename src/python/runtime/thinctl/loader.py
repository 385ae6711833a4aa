"""Salt's rules for turning the files of a folder such as _modules into named functions."""
import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import types
from typing import Any, Callable, Dict, List, Optional, Set

from thinctl import boot, failures, fallback
from thinctl.signature import Signature

Function = Callable[..., Any]
# What every loaded file gets as globals. dunders.py fills it.
COMMON_GLOBALS: Dict[str, Any] = {}
LOADERS: Dict[str, "Loader"] = {}


class Loader:
    def __init__(self, kind: str) -> None:
        self.folder = "{}/_{}".format(boot.TREE, kind)
        self.package = "salt.loaded.ext." + ("module" if kind == "modules" else kind)
        self.globals: Dict[str, Any] = {}
        self.reset()

    def reset(self) -> None:
        self.functions: Dict[str, Function] = {}
        self.loaded: Dict[str, types.ModuleType] = {}
        self.loading: Set[str] = set()
        self.reasons: Dict[str, str] = {}
        self.declined: Set[str] = set()
        self.providers: Dict[str, str] = {}
        self.candidates: Dict[str, List[str]] = {}
        # By stem, which is the name of a file or a package.
        self.sources: Dict[str, bytes] = {}
        for path in sorted(boot.SOURCES):
            stem, _, rest = path[len(self.folder) + 1:].partition("/")
            if (path.startswith(self.folder + "/") and rest in ("", "__init__.py")
                    and not stem.startswith("_")):
                self.sources[stem if rest else stem[:-len(".py")]] = boot.SOURCES[path]

    def set_globals(self, values: Dict[str, Any]) -> None:
        """The loader of the master's Salt shares them."""
        self.globals.update(values)
        for loader in LOADERS.values():
            for module in loader.loaded.values() if loader.globals is self.globals else ():
                module.__dict__.update(values)

    def name_of(self, stem: str) -> str:
        return stem

    def spec_of(self, stem: str) -> Optional[importlib.machinery.ModuleSpec]:
        # For `from .sibling import name`.
        package = sys.modules[self.package] = types.ModuleType(self.package)
        vars(package).update(__path__=[self.folder], __shared__={**COMMON_GLOBALS, **self.globals})
        return boot.FIRST.spec_at(self.package + "." + stem, self.folder + "/" + stem)

    def path_of(self, stem: str) -> str:
        is_package = "{}/{}/__init__.py".format(self.folder, stem) in boot.SOURCES
        return "{}/{}{}".format(self.folder, stem, "" if is_package else ".py")

    def execute(self, stem: str) -> types.ModuleType:
        spec = self.spec_of(stem)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        module.__dict__.update(COMMON_GLOBALS, **self.globals)
        boot.LAST.roots.append(self.folder)
        try:
            spec.loader.exec_module(module)
        finally:
            boot.LAST.roots.remove(self.folder)
        # A file may set `__opts__` to its defaults, or another global to quieten a linter.
        opts = COMMON_GLOBALS["__opts__"]
        if isinstance(module.__dict__.get("__opts__"), dict):
            for key, value in module.__dict__["__opts__"].items():
                opts.setdefault(key, value)
        module.__dict__.update(COMMON_GLOBALS, **self.globals)
        if callable(module.__dict__.get("__init__")):
            module.__dict__["__init__"](opts)
        return module

    def names_of(self, stem: str, module: types.ModuleType) -> List[str]:
        plain = self.name_of(stem)
        verdict = module.__virtual__() if hasattr(module, "__virtual__") else plain
        reason = None
        if isinstance(verdict, tuple):
            verdict, reason = (verdict + (None, None))[:2]
        if not verdict:
            self.declined.add(stem)
            raise failures.Refusal("its __virtual__() says: {}".format(reason or verdict))
        name = verdict if isinstance(verdict, str) else getattr(module, "__virtualname__", plain)
        return [name, *getattr(module, "__virtual_aliases__", ())]

    def register(self, stem: str, module: types.ModuleType, names: List[str]) -> None:
        aliases = getattr(module, "__func_alias__", {})
        for attribute in getattr(module, "__load__", getattr(module, "__all__", dir(module))):
            function = getattr(module, attribute)
            is_own = isinstance(function, functools.partial) or (
                isinstance(function, types.FunctionType)
                and str(function.__module__).startswith("salt.loaded."))
            for name in names if is_own and not attribute.startswith("_") else ():
                self.providers.setdefault(name, stem)
                self.functions.setdefault(name + "." + aliases.get(attribute, attribute), function)
        # Salt's decorator `depends` withdraws a function whose library is missing.
        depends = vars(sys.modules.get("salt.utils.decorators", boot)).get("Depends")
        if depends is not None:
            depends.enforce_dependencies(
                self.functions, self.package.rpartition(".")[2], self.name_of(stem))

    def load(self, stem: str) -> None:
        if stem in self.loaded or stem in self.reasons or stem in self.loading:
            return
        self.loading.add(stem)
        try:
            module = self.execute(stem)
            self.register(stem, module, self.names_of(stem, module))
            self.loaded[stem] = module
        except BaseException as error:
            self.reasons[stem] = failures.describe(error)
        self.loading.discard(stem)

    def stems_for(self, module: str) -> List[str]:
        """The files that are likely to be that module, the one of its name first."""
        if module not in self.candidates:
            quoted = [(quote + module + quote).encode() for quote in "'\""]
            self.candidates[module] = sorted(
                (stem for stem, source in self.sources.items() if stem == module
                 or b"__virtual" in source and any(word in source for word in quoted)),
                key=lambda stem: stem != module)
        return self.candidates[module]

    def find(self, name: str, anywhere: bool = True) -> Optional[Function]:
        """With `anywhere` it tries every file, since one may compute its name."""
        likely = self.stems_for(name.partition(".")[0])
        for stem in likely + (list(self.sources) if anywhere else []):
            if name in self.functions:
                break
            self.load(stem)
        return self.functions.get(name)

    def load_all(self) -> Dict[str, Function]:
        for stem in self.sources:
            self.load(stem)
        return self.functions

    def explain(self, stem: str) -> str:
        return "{} was not loaded: {}".format(self.path_of(stem), self.reasons[stem])

    def why_absent(self, name: str) -> str:
        module, _, function = name.partition(".")
        stems = self.stems_for(module)
        lines = [self.explain(stem) for stem in stems if stem in self.reasons]
        if module in self.providers:
            lines.insert(0, "{} has no function '{}'".format(
                self.path_of(self.providers[module]), function))
        return "\n".join(lines)


def of(kind: str) -> Loader:
    if kind not in LOADERS:
        LOADERS[kind] = Loader(kind)
    return LOADERS[kind]


def serving(kind: str, name: str) -> Loader:
    """For a name that is not native: the tree's loader, or else that of the master's Salt."""
    if of(kind).find(name) is None and fallback.activate(kind, name):
        salts = LOADERS["installed " + kind]
        if salts.find(name) or not of(kind).why_absent(name):
            return salts
    return of(kind)


def retry_failed() -> None:
    """A state may have installed what a file was missing."""
    for loader in LOADERS.values():
        if loader.reasons:
            importlib.invalidate_caches()
        loader.reasons.clear()


def reload() -> None:
    import site
    for folder in getattr(site, "getsitepackages", list)():
        site.addsitedir(folder)
    importlib.invalidate_caches()
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(boot.TREE):
            del sys.modules[name]
    for loader in LOADERS.values():
        loader.reset()


def receive(files: Dict[str, bytes]) -> None:
    sources = {boot.TREE + "/" + path: source for path, source in files.items()}
    if sources.items() <= boot.SOURCES.items():
        return
    boot.SOURCES.update(sources)
    if any(loader.loaded for loader in LOADERS.values()):
        reload()
    for loader in LOADERS.values():
        loader.reset()


def provides(kind: str, name: str, anywhere: bool) -> object:
    """The function's parameters as a list, or else text that says why it is absent."""
    files = serving(kind, name) if anywhere else of(kind)
    function = files.find(name, anywhere)
    return files.why_absent(name) if function is None else Signature(function).names


def absence(kind: str, name: str) -> Optional[Dict[str, object]]:
    """Why the function is absent, if it is, and whether an earlier state could not change that."""
    files = serving(kind, name)
    if files.find(name) is not None:
        return None
    may_load_later = any(stem in files.reasons for stem in files.stems_for(name.partition(".")[0]))
    return {"reason": files.why_absent(name), "is_final": not may_load_later}


def manuals(kind: str) -> Dict[str, str]:
    import inspect
    return {name: inspect.getdoc(function) or "" for name, function in of(kind).load_all().items()}
