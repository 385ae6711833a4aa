"""Formats, each with serialize() and deserialize()."""
import sys

import salt
from salt.exceptions import SaltException, SaltRenderError


class DeserializationError(SaltRenderError, RuntimeError):
    pass


class SerializationError(SaltException, RuntimeError):
    pass


sys.modules[__name__].__class__ = salt.Package
