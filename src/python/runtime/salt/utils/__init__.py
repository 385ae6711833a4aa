"""Salt's helpers. Old releases had a few of them directly in this package."""
import importlib
import sys
from typing import Any

import salt

MOVED = {"fopen": "files", "mkstemp": "files", "safe_rm": "files", "which": "path",
         "which_bin": "path", "alias_function": "functools", "is_linux": "platform",
         "is_windows": "platform", "is_darwin": "platform", "is_proxy": "platform"}


class Utilities(salt.Package):
    def __getattr__(self, name: str) -> Any:
        if name in MOVED:
            return getattr(importlib.import_module("salt.utils." + MOVED[name]), name)
        return super().__getattr__(name)


sys.modules[__name__].__class__ = Utilities
