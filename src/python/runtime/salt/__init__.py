"""The part of Salt's Python interface that modules use most. None of it is Salt's code."""
import importlib
import sys
from typing import Any

from thinctl import boot


class Package(boot.Partial):
    """Under Salt most submodules are imported already, and modules rely on that."""

    def __getattr__(self, name: str) -> Any:
        full = self.__name__ + "." + name
        try:
            if not name.startswith("__"):
                return importlib.import_module(full)
        except ModuleNotFoundError as error:
            if error.name != full:
                raise
        return super().__getattr__(name)


sys.modules[__name__].__class__ = Package
