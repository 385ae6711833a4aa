"""Execution modules that files import, rather than call through __salt__."""
import sys

import salt

sys.modules[__name__].__class__ = salt.Package
