"""Copies of functions."""
import types
from typing import Any, Dict, Optional


def copy_of(function: Any, scope: Dict[str, Any], name: str) -> Any:
    copy = types.FunctionType(function.__code__, scope, name, function.__defaults__,
                              function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__dict__.update(function.__dict__)
    return copy


def alias_function(fun: Any, name: str, doc: Optional[str] = None) -> Any:
    alias = copy_of(fun, fun.__globals__, name)
    alias.__module__ = fun.__module__
    alias.__doc__ = doc or "The same as {}.\n{}".format(fun.__name__, fun.__doc__ or "")
    return alias


def namespaced_function(function: Any, global_dict: Dict[str, Any]) -> Any:
    """The function as one of the module that has those globals."""
    for key, value in function.__globals__.items():
        global_dict.setdefault(key, value)
    return copy_of(function, global_dict, function.__name__)
