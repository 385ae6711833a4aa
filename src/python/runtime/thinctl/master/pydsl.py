"""The pydsl renderer: `state("motd").file.managed("/etc/motd", contents="hi")` declares a state."""
import functools
import types
from typing import Any, Dict, Iterator, List, Optional, Tuple

from thinctl.master.source import Source
from thinctl.template import compile_text

REQUISITES = {kind + suffix for suffix in ("", "_in") for kind in (
    "listen", "onchanges", "onfail", "prereq", "require", "use", "watch")}


class Function:
    """A state function with its arguments. Calling it adds more."""

    def __init__(self, module: "Module") -> None:
        self.mod = module
        self.name: Optional[str] = None
        self.args: List[Dict[str, Any]] = []
        sls = RUNNING[-1]
        if sls.options.get("ordered"):
            if sls.last is not None:
                self.refer("require", sls.last)
            sls.last = module

    def __call__(self, *args: Any, **keywords: Any) -> "Function":
        if any(map(callable, args)):
            raise TypeError("a Python function cannot be sent to the host, so there is no cmd.call")
        if len(args) > 1:
            raise TypeError("only a state's name can be given without a keyword")
        self.args.extend({"name": name} for name in args)
        self.args.extend({key: value} for key, value in keywords.items())
        return self

    def refer(self, kind: str, *modules: "Module", **ids: Any) -> "Function":
        if not all(isinstance(module, Module) for module in modules):
            raise TypeError("{}() takes state('ID').MODULE or MODULE='ID'".format(kind))
        pairs = [(str(module), module._id) for module in modules] + list(ids.items())
        self.args.extend({kind: [{module: str(name)}]} for module, name in pairs)
        return self

    def __getattr__(self, kind: str) -> Any:
        if kind not in REQUISITES:
            raise AttributeError(kind)
        return functools.partial(self.refer, kind)


class Module:
    """Its own attributes start with an underscore, since any other names a state function."""

    def __init__(self, name: str, identifier: Any) -> None:
        self._name = name
        self._id = identifier
        self._function: Optional[Function] = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        function = self._function = self._function or Function(self)
        if name in REQUISITES and name != function.name:
            return getattr(function, name)
        if function.name not in (None, name):
            raise ValueError("the ID {!r} has two functions of {}".format(self._id, self._name))
        function.name = name
        return function

    def __call__(self, _name: str, *args: Any, **keywords: Any) -> Any:
        return getattr(self, _name)(*args, **keywords)

    def __str__(self) -> str:
        return self._name

    def _as_data(self) -> List[Any]:
        function = self._function
        return [] if function is None else ([function.name] if function.name else []) + [
            *function.args]


class State:
    def __init__(self, identifier: Any, sls: "Sls") -> None:
        self._id = identifier
        self._sls = sls.name
        self._modules: Dict[str, Module] = {}

    def __getitem__(self, name: str) -> Module:
        return self._modules.setdefault(name, Module(name, self._id))

    def __getattr__(self, name: str) -> Module:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def __str__(self) -> str:
        return str(self._id)

    def __call__(self, check: bool = True) -> None:
        raise TypeError("thinctl cannot run a state while its SLS file is being rendered")

    def _as_data(self) -> Dict[str, Any]:
        return {name: module._as_data() for name, module in self._modules.items()}


class Sls:
    """`__pydsl__`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.name = source.sls or ""
        self.saltenv = source.env
        self.options: Dict[str, Any] = {}
        self.last: Optional[Module] = None
        self.states: Dict[Any, State] = {}
        self.extends: Dict[Any, State] = {}
        self.includes: List[Dict[str, str]] = []
        self.unnamed = 0
        self.module = source.new_module(self.name, source.path)

    def set(self, **options: Any) -> None:
        self.options.update(options)

    def state(self, id: Any = None) -> State:
        if not id:
            self.unnamed += 1
            id = ".{}-{}".format(self.name, self.unnamed)
        if id not in DECLARED:
            DECLARED[id] = self.states[id] = State(id, self)
            self.source.lines[id] = self.source.current_line()
        return DECLARED[id]

    def extend(self, *functions: Function) -> None:
        if self.options.get("ordered") or self.last is not None:
            raise ValueError("extend() must come before set(ordered=True)")
        for identifier in (function.mod._id for function in functions):
            if identifier in DECLARED:
                self.extends[identifier] = DECLARED.pop(identifier)
            self.states.pop(identifier, None)

    def include(self, *names: str, saltenv: Optional[str] = None, delayed: bool = False) -> Any:
        env = saltenv or self.saltenv
        self.includes.extend({env: name} for name in names)
        modules = [] if delayed else [included_module(env, name) for name in names]
        return modules[0] if len(modules) == 1 else modules or None

    def load_highstate(self, highstate: Dict[Any, Any]) -> None:
        for identifier, body in highstate.items():
            for key, items in body.items():
                module, _, function = key.partition(".")
                arguments = {name: value for item in items if isinstance(item, dict)
                             for name, value in item.items()}
                function = function or next(item for item in items if isinstance(item, str))
                self.state(identifier)[module](function, **arguments)

    def as_data(self) -> Dict[Any, Any]:
        data: Dict[Any, Any] = {"include": self.includes} if self.includes else {}
        if self.extends:
            data["extend"] = {key: state._as_data() for key, state in self.extends.items()}
        data.update((key, state._as_data()) for key, state in self.states.items())
        return data


# state() declares in the file that is running, even if a function of another file calls it.
RUNNING: List[Sls] = []
# The states of all files, since state() may name one of another file in a requisite.
DECLARED: Dict[Any, State] = {}
MODULES: Dict[Tuple[str, str], types.ModuleType] = {}
# Files that an include() has run before the compiler asks for them, so that each runs once.
AHEAD: Dict[Tuple[str, str], Tuple[Dict[Any, Any], Dict[Any, int]]] = {}


def included_module(env: str, name: str) -> Optional[types.ModuleType]:
    """None unless that is a pydsl file too."""
    if (env, name) in MODULES or name.startswith("."):
        return MODULES.get((env, name))
    stem = "salt://" + name.replace(".", "/")
    read = RUNNING[-1].source.read
    found = read(stem + ".sls", env) or read(stem + "/init.sls", env)
    if found is None or found[1].partition("\n")[0].strip() != "#!pydsl":
        return None
    source = Source(found[1], found[0], None, env, name, {})
    AHEAD[env, name] = render(source), source.lines
    return MODULES[env, name]


def in_running_file(method: str) -> Any:
    return lambda *args, **keywords: getattr(RUNNING[-1], method)(*args, **keywords)


def render(source: Source) -> Dict[Any, Any]:
    sls = Sls(source)
    if (source.env, sls.name) in AHEAD:
        data, source.lines = AHEAD.pop((source.env, sls.name))
        return data
    for identifier in [key for key, state in DECLARED.items() if state._sls == sls.name]:
        del DECLARED[identifier]
    MODULES[source.env, sls.name] = sls.module
    names = sls.module.__dict__
    names.update(source.variables, __pydsl__=sls)
    names.update({method: in_running_file(method) for method in ("state", "include", "extend")})
    RUNNING.append(sls)
    try:
        exec(compile_text(source.data, source.path), names)
        # Salt ends each such file with this state, and requisites may name it.
        sls.state("_slsmod_" + sls.name).stateconf.set(slsmod=sls.name)
    finally:
        RUNNING.pop()
    return sls.as_data()
