"""The part of Salt's Python interface that modules use most. None of it is Salt's code."""
import importlib
import sys
import types
from typing import Any


class Package(types.ModuleType):
    """Under Salt most submodules are imported already, and modules rely on that."""

    def __getattr__(self, name: str) -> Any:
        full = self.__name__ + "." + name
        try:
            return importlib.import_module(full)
        except ModuleNotFoundError as error:
            if error.name != full:
                raise
        raise AttributeError("thinctl's own salt package has no " + full)


sys.modules[__name__].__class__ = Package
