"""Collects the grains of _grains."""
from typing import Any, Dict

from thinctl import failures, loader
from thinctl.signature import Signature


def collect(core: Dict[str, Any]) -> Dict[str, Any]:
    """A file or function that fails is noted, and the others go on."""
    files = loader.of("grains")
    files.reset()
    functions = files.load_all()
    grains: Dict[str, Any] = {}
    errors = [files.explain(stem) for stem in files.reasons if stem not in files.declined]
    for name, function in functions.items():
        try:
            offered = {"grains": {**core, **grains}, "proxy": None}
            wanted = Signature(function).names
            found = function(**{key: offered[key] for key in offered if key in wanted})
        except BaseException as error:
            errors.append("{} raised {}".format(name, failures.describe(error)))
            continue
        if isinstance(found, dict):
            grains.update(found)
    return {"grains": grains, "errors": errors}
