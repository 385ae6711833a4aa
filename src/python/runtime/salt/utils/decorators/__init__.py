"""Decorators for a module's functions."""
import functools
import sys
from typing import Any, Callable, Dict

import salt


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    """It goes by the arguments' text, so that lists and dicts can be among them."""
    results: Dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: object, **keywords: object) -> Any:
        key = repr((args, sorted(keywords.items())))
        if key not in results:
            results[key] = function(*args, **keywords)
        return results[key]

    return remembering


sys.modules[__name__].__class__ = salt.Package
