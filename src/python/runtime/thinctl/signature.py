"""A function's parameters. `inspect` could tell too, but takes longer to import than all else."""
import functools
from typing import Any, List, Set

HAS_REST, HAS_KEYWORDS = 0x04, 0x08


class Signature:
    def __init__(self, function: Any) -> None:
        bound = 0
        preset: Set[str] = set()
        while hasattr(function, "__wrapped__") or isinstance(function, functools.partial):
            if isinstance(function, functools.partial):
                bound += len(function.args)
                preset.update(function.keywords)
                function = function.func
            else:
                function = function.__wrapped__
        code = function.__code__
        count = code.co_argcount + code.co_kwonlyargcount
        positional = list(code.co_varnames[:code.co_argcount])
        by_name = list(code.co_varnames[code.co_argcount:count])
        rest = ["*" + code.co_varnames[count]] if code.co_flags & HAS_REST else []
        preset.update(positional[len(positional) - len(function.__defaults__ or ()):])
        preset.update(function.__kwdefaults__ or ())
        # As args_names() gives them: "*" marks the rest, and **keywords is left out.
        self.names: List[str] = positional[bound:] + rest + by_name
        self.required = [name for name in positional[bound:] + by_name if name not in preset]
        self.takes_any = bool(code.co_flags & HAS_KEYWORDS)
