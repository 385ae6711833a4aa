"""The globals that Salt gives to loaded files, such as __salt__ and __pillar__."""
import contextlib
import functools
import importlib
import os
from typing import Any, Callable, Dict, Iterator, List, Mapping, MutableMapping, Optional, Set

from thinctl import fallback, link, loader
from thinctl.loader import Function


class Facts(MutableMapping[Any, Any]):
    """The grains, pillar, settings or results so far, which are fetched as they are read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.own: Dict[Any, Any] = {}
        self.forget()

    def forget(self) -> None:
        self.known = dict(self.own)
        self.asked: Set[Optional[str]] = set()

    def fetch(self, key: object) -> Dict[Any, Any]:
        wanted = key if isinstance(key, str) else None
        if wanted not in self.known and wanted not in self.asked:
            answer = link.ask("fact", name=self.name, key=wanted)
            for name, value in answer.items():
                self.known.setdefault(name, value)
            self.asked.add(wanted)
        return self.known

    def value(self) -> Dict[Any, Any]:
        return self.fetch(None)

    def copy(self) -> Dict[Any, Any]:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        import copy
        return copy.deepcopy(self.value(), memo)

    def __getitem__(self, key: object) -> Any:
        return self.fetch(None if self.name in ("pillar", "running") else key)[key]

    def __setitem__(self, key: object, value: object) -> None:
        self.known[key] = self.own[key] = value

    def __delitem__(self, key: object) -> None:
        self.own.pop(key, None)
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())


class Namespace:
    """For __salt__.cmd.run()."""

    def __init__(self, functions: "Functions", module: str) -> None:
        self._functions = functions
        self._module = module

    def __getattr__(self, function: str) -> Function:
        try:
            return self._functions[self._module + "." + function]
        except KeyError as error:
            raise AttributeError(error.args[0]) from None


class MissingFunction(KeyError):
    def __init__(self, functions: "Functions", name: str) -> None:
        super().__init__(name)
        self.functions = functions

    def __str__(self) -> str:
        return self.functions.missing_fun_string(self.args[0])


class Functions(Mapping[str, Function]):
    """The tree's functions of one kind, and behind them those that `native` finds."""

    def __init__(self, kind: str, native: Callable[[str], Optional[Function]]) -> None:
        self.kind = kind
        self.native = native
        self.replaced: Dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if not isinstance(name, str) or "." not in name:
            raise KeyError(name)
        own = loader.of(self.kind)
        found = (self.replaced.get(name) or own.find(name, anywhere=False) or self.native(name)
                 or loader.serving(self.kind, name).find(name))
        if found is None:
            raise MissingFunction(self, name)
        return found

    def __setitem__(self, name: str, function: Function) -> None:
        self.replaced[name] = function

    def __getattr__(self, module: str) -> Namespace:
        if module.startswith("_"):
            raise AttributeError(module)
        return Namespace(self, module)

    def missing_fun_string(self, name: str) -> str:
        reason = loader.serving(self.kind, name).why_absent(name)
        return "'{}' is not available{}".format(name, ": " + reason if reason else ".")

    def _load_all(self) -> None:
        """Salt's modules call this before they look for a name, which here is always found."""

    def names(self) -> List[str]:
        native = link.ask("names", kind=self.kind) if self.kind != "utils" else []
        return sorted({*native, *loader.of(self.kind).load_all()})

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __len__(self) -> int:
        return len(self.names())

    def __bool__(self) -> bool:
        return True


class Serializers:
    """The functions of salt.serializers, by names such as "json.serialize"."""

    def get(self, name: str, default: Optional[Function] = None) -> Optional[Function]:
        module, _, function = name.partition(".")
        with contextlib.suppress(ImportError):
            return getattr(importlib.import_module("salt.serializers." + module), function, default)
        return default

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> Function:
        found = self.get(name)
        if found is None:
            raise KeyError(name)
        return found


@functools.lru_cache(maxsize=None)
def is_native(kind: str, name: str) -> bool:
    return bool(link.ask("has", kind=kind, name=name))


def without_published(keywords: Dict[str, Any]) -> Dict[str, Any]:
    return {key: value for key, value in keywords.items() if not key.startswith("__pub_")}


def native_function(name: str) -> Optional[Function]:
    def call(*args: object, **keywords: object) -> Any:
        Circumstances.share_environment()
        answer = link.ask("function", name=name, args=list(args),
                          kwargs=without_published(keywords))
        Circumstances.note_facts(answer["facts"])
        return answer["return"]

    if name == "state.single":
        from thinctl import states
        return states.single
    if is_native("modules", name):
        return call
    if Circumstances.latest["detached"]:
        from thinctl import detached
        return detached.FUNCTIONS.get(name)
    return None


def native_state(name: str) -> Optional[Function]:
    def call(*args: object, **keywords: object) -> Any:
        Circumstances.share_environment()
        answer = link.ask("state", name=name, args=list(args), kwargs=without_published(keywords),
                          test=bool(OPTS["test"]))
        Circumstances.note_facts(answer["facts"])
        return answer["return"]

    return call if is_native("states", name) else None


def salts_utility(name: str) -> Optional[Function]:
    """Some of the real ones need the globals that only a loader gives them."""
    module, _, function = name.partition(".")
    found: Optional[Function] = None
    with contextlib.suppress(ImportError, AttributeError):
        found = getattr(importlib.import_module("salt.utils." + module), function)
    return fallback.Salt.is_active and loader.serving("utils", name).find(name) or found


class Circumstances:
    """Brings this process up to date with the agent, for the length of one call."""

    latest: Dict[str, Any] = {}
    # This process's variables, when they last agreed with the agent's.
    environment = dict(os.environ)

    def __init__(self, now: Dict[str, Any]) -> None:
        self.now = now

    @classmethod
    def note_facts(cls, version: int) -> None:
        if cls.latest.get("facts") != version:
            GRAINS.forget()
            PILLAR.forget()
        cls.latest["facts"] = version

    @classmethod
    def share_environment(cls) -> None:
        """As on a minion, what a module does to os.environ holds for the commands of the run."""
        before, now = cls.environment, dict(os.environ)
        cls.environment = now
        if now != before:
            changed = {name: now.get(name, False) for name in {*before, *now}
                       if now.get(name) != before.get(name)}
            link.ask("function", name="environ.setenv", args=[changed],
                     kwargs={"false_unsets": True})

    def differs(self, key: str) -> bool:
        return bool(self.latest.get(key, self.now[key]) != self.now[key])

    def __enter__(self) -> None:
        self.note_facts(self.now["facts"])
        if self.differs("environment"):
            os.environb.clear()
            for entry in self.now["environment"].split(b"\0"):
                name, _, value = entry.partition(b"=")
                if name:
                    os.environb[name] = value
            Circumstances.environment = dict(os.environ)
        if self.differs("reloads"):
            loader.reload()
        elif self.differs("changes"):
            loader.retry_failed()
        self.latest.update(self.now)
        self.outer = OPTS.own.get("test", False), os.umask(self.now["umask"])
        OPTS["id"] = self.now["id"]
        OPTS["test"] = self.now["test"]

    def __exit__(self, *_: object) -> None:
        OPTS["test"] = self.outer[0]
        os.umask(self.outer[1])
        self.share_environment()


GRAINS, PILLAR, OPTS = Facts("grains"), Facts("pillar"), Facts("opts")
RUNNING = Facts("running")
CONTEXT: Dict[Any, Any] = {}
SALT = Functions("modules", native_function)
STATES = Functions("states", native_state)
loader.COMMON_GLOBALS.update(
    __salt__=SALT, __grains__=GRAINS, __pillar__=PILLAR, __opts__=OPTS, __context__=CONTEXT,
    __utils__=Functions("utils", salts_utility), __proxy__={})
loader.of("states").set_globals({
    "__states__": STATES, "__instance_id__": str(os.getpid()), "__env__": "base", "__low__": {},
    "__running__": RUNNING, "__serializers__": Serializers()})
