"""The Python 3 half of the compatibility library six."""
import importlib
import io
import sys
import types
from typing import Any, Callable, Iterator, Mapping

PY2, PY3 = False, True
string_types, integer_types, class_types = (str,), (int,), (type,)
text_type, binary_type, unichr = str, bytes, chr
StringIO, BytesIO = io.StringIO, io.BytesIO
MAXSIZE = sys.maxsize
print_ = print

MOVED = {
    "builtins": "builtins", "cPickle": "pickle", "configparser": "configparser",
    "http_client": "http.client", "http_cookiejar": "http.cookiejar", "queue": "queue",
    "socketserver": "socketserver", "urllib": "urllib", "urllib.error": "urllib.error",
    "urllib.parse": "urllib.parse", "urllib.request": "urllib.request",
    "urllib_parse": "urllib.parse", "xmlrpc_client": "xmlrpc.client",
    "StringIO": "io:StringIO", "cStringIO": "io:StringIO", "filter": "builtins:filter",
    "input": "builtins:input", "map": "builtins:map", "range": "builtins:range",
    "reduce": "functools:reduce", "shlex_quote": "shlex:quote", "xrange": "builtins:range",
    "zip": "builtins:zip", "zip_longest": "itertools:zip_longest",
}


class Moved(types.ModuleType):
    """Stands for what MOVED names, and imports it when it is first used."""

    def __getattr__(self, name: str) -> Any:
        own = self.__name__[len(__name__ + ".moves."):]
        target = MOVED.get(own + "." + name if own else name)
        if target is not None:
            module, _, attribute = target.partition(":")
            if module == "urllib":
                return sys.modules[self.__name__ + ".urllib"]
            found = importlib.import_module(module)
            return getattr(found, attribute) if attribute else found
        if not own or name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(MOVED[own]), name)


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.keys())


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def b(text: str) -> bytes:
    return text.encode("latin-1")


def u(text: str) -> str:
    return text


def ensure_str(text: Any, encoding: str = "utf-8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def ensure_binary(text: Any, encoding: str = "utf-8", errors: str = "strict") -> bytes:
    return text if isinstance(text, bytes) else bytes(text, encoding, errors)


def reraise(kind: Any, error: Any, traceback: Any = None) -> None:
    raise (kind() if error is None else error).with_traceback(traceback)


def raise_from(error: BaseException, cause: BaseException) -> None:
    raise error from cause


def with_metaclass(metaclass: Any, *bases: type) -> Any:
    return metaclass("Base", bases, {})


def add_metaclass(metaclass: Any) -> Callable[[type], Any]:
    return lambda plain: metaclass(plain.__name__, (plain,), {"__doc__": plain.__doc__})


def register_moves() -> types.ModuleType:
    for name in ["", *("." + name for name in MOVED if ":" not in MOVED[name])]:
        sys.modules[__name__ + ".moves" + name] = Moved(__name__ + ".moves" + name)
    return sys.modules[__name__ + ".moves"]


ensure_text = ensure_str
moves = register_moves()
