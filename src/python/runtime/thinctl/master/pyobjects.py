"""The pyobjects renderer: `File.managed("/etc/motd", contents="hi")` declares a state."""
import builtins
import posixpath
import re
import types
from typing import Any, Callable, Dict, List, Optional

from thinctl import link
from thinctl.master.source import SALT, Source
from thinctl.template import compile_text

IMPORT = re.compile(r"(\s*)(?:import\s+(salt://\S+)|from\s+(salt://\S+)\s+import\s+([^#]+?))"
                    r"\s*(?:#.*)?$")
REQUISITE = re.compile(r"(listen|onchanges|onfail|prereq|require|use|watch)(_in|_any|_all)?$")


class Declarations:
    """What one SLS file declares."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.states: Dict[Any, Any] = {}
        self.extends: Dict[Any, Any] = {}
        self.includes: List[Any] = []
        self.enclosing: List["Reference"] = []
        # A file that is being imported lends its names, and declares nothing.
        self.importing = 0

    def include(self, *names: Any) -> None:
        if not self.importing:
            self.includes.extend(names)

    def declare(self, identifier: Any, function: str, arguments: Dict[str, Any]) -> None:
        if self.importing:
            return
        into = self.extends if isinstance(identifier, Extended) else self.states
        identifier = plain_id(identifier)
        if function in into.setdefault(identifier, {}):
            raise ValueError("the ID {!r} has {} twice".format(identifier, function))
        for key, value in arguments.items():
            if REQUISITE.match(key) and value is not None:
                items = value if isinstance(value, (list, tuple, set)) else [value]
                arguments[key] = [item() if isinstance(item, Reference) else item for item in items]
        for reference in self.enclosing:
            arguments[reference.requisite] = (arguments.get(reference.requisite) or []) + [
                reference()]
        into[identifier][function] = [{key: arguments[key]} for key in sorted(arguments)]
        self.source.lines.setdefault(identifier, self.source.current_line())

    def as_data(self) -> Dict[Any, Any]:
        more = (("include", self.includes), ("extend", self.extends))
        return {**self.states, **{key: value for key, value in more if value}}


class Extended:
    """The ID in `File.managed(extend("/etc/motd"), ...)`."""

    def __init__(self, name: Any) -> None:
        self.name = name


def plain_id(identifier: Any) -> Any:
    return identifier.name if isinstance(identifier, Extended) else identifier


class Reference:
    """Names a state in a requisite. In a `with` block, every state gets that requisite."""

    def __init__(self, owner: Declarations, module: str, identifier: Any, requisite: str) -> None:
        self.owner = owner
        self.module = module
        self.id_ = plain_id(identifier)
        self.requisite = requisite

    def __call__(self) -> Dict[str, Any]:
        return {self.module: self.id_}

    def __enter__(self) -> "Reference":
        self.owner.enclosing.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.owner.enclosing.pop()


class StateModule:
    def __init__(self, owner: Declarations, name: str) -> None:
        self._owner = owner
        self._name = name
        self._module = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()

    def __call__(self, id_: Any, requisite: str = "require") -> Reference:
        return Reference(self._owner, self._module, id_, requisite)

    def __getattr__(self, name: str) -> Callable[..., Reference]:
        function = self._module + "." + name
        if name.startswith("_") or not link.ask("template_has_state", name=function):
            raise AttributeError("'{}.{}' is not defined: there is no state function {}".format(
                self._name, name, function))

        def declare(id_: Any, **arguments: Any) -> Reference:
            self._owner.declare(id_, function, arguments)
            return self(id_)
        return declare


class Builtins(Dict[str, Any]):
    """Only the host knows every state module, so any unknown name such as SshAuth may be one."""

    def __init__(self, owner: Declarations) -> None:
        super().__init__(vars(builtins))
        self.owner = owner

    def __missing__(self, name: str) -> StateModule:
        if not re.fullmatch(r"([A-Z][a-z0-9]+)+", name):
            raise KeyError(name)
        return StateModule(self.owner, name)


class Map:
    """Takes the attributes of those nested classes that match a grain, and then the pillar's."""

    def __init_subclass__(cls) -> None:
        choices = [(getattr(choice, "__grain__", "os_family"), getattr(choice, "__match__", name),
                    choice) for name, choice in vars(cls).items()
                   if isinstance(choice, type) and not name.startswith("_")]
        priority = list(getattr(cls, "priority", None) or ())
        choices.sort(key=lambda each: (priority + [each[0]]).index(each[0]))
        chosen: Dict[str, Any] = {}
        for grain, wanted, choice in choices:
            if SALT["grains.get"](grain) == wanted:
                chosen.update(item for item in vars(choice).items() if not item[0].startswith("_"))
        if hasattr(cls, "merge"):
            chosen.update(SALT["pillar.get"](getattr(cls, "merge")) or {})
        for name, value in chosen.items():
            setattr(cls, name, value)


def getter(module: str) -> Callable[..., Any]:
    return lambda *args, **keywords: SALT[module + ".get"](*args, **keywords)


def new_names(owner: Declarations, path: str) -> Dict[str, Any]:
    names = owner.source.new_module("pyobjects", path).__dict__
    names.update({module: getter(module) for module in ("pillar", "grains", "mine", "config")})
    names.update(__builtins__=Builtins(owner), salt=SALT, include=owner.include,
                 extend=Extended, Map=Map)
    return names


def run_import(owner: Declarations, url: str, wanted: Optional[str]) -> Dict[str, Any]:
    """Returns the names that the import binds."""
    found = owner.source.read(url)
    if found is None:
        raise ImportError("there is no " + url)
    owner.importing += 1
    try:
        names = execute(owner, found[1], found[0])
    finally:
        owner.importing -= 1
    if wanted is None:
        stem = posixpath.splitext(posixpath.basename(found[0]))[0]
        return {stem: types.SimpleNamespace(**names)}
    bound = {}
    for words in map(str.split, wanted.strip("()").split(",")):
        if words and words[0] not in names:
            raise ImportError("{} has no '{}'".format(url, words[0]))
        if words:
            bound[words[-1]] = names[words[0]]
    return bound


def execute(owner: Declarations, text: str, path: str) -> Dict[str, Any]:
    """An import of a URL is not Python, so its line becomes a call."""
    names = new_names(owner, path)
    names["salt_import"] = lambda url, wanted: names.update(run_import(owner, url, wanted))
    lines = text.split("\n")
    for number, line in enumerate(lines):
        match = IMPORT.match(line)
        if match:
            lines[number] = "{}salt_import({!r}, {!r})".format(
                match.group(1), match.group(2) or match.group(3), match.group(4))
    exec(compile_text("\n".join(lines), path), names)
    return names


def render(source: Source) -> Dict[Any, Any]:
    declarations = Declarations(source)
    execute(declarations, source.data, source.path)
    return declarations.as_data()
