"""The library six."""
import sys

from salt.ext import six

for name in list(sys.modules):
    if name.startswith(six.__name__):
        sys.modules[name[len("salt.ext."):]] = sys.modules[name]
