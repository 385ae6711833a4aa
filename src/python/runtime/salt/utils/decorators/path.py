"""Decorators that make a function fail unless a program is installed."""
import functools
from typing import Any, Callable, Sequence

from salt.exceptions import CommandNotFoundError
from salt.utils import path

Function = Callable[..., Any]


def which_bin(exes: Sequence[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checking(*args: object, **keywords: object) -> Any:
            if path.which_bin(exes) is None:
                raise CommandNotFoundError("there is no {} in PATH".format(" or ".join(exes)))
            return function(*args, **keywords)
        return checking
    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
