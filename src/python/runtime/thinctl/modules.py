"""Calls the execution functions of _modules."""
from typing import Any, Dict, List

from thinctl import failures, loader
from thinctl.dunders import CONTEXT


def call(name: str, args: List[Any], kwargs: Dict[str, Any]) -> Dict[str, Any]:
    """The agent has asked loader.provides() first."""
    function = loader.serving("modules", name).functions[name]
    CONTEXT["retcode"] = 0
    try:
        value = function(*args, **kwargs)
    except BaseException as error:
        raise failures.Refusal("{} raised {}".format(name, failures.describe(error)))
    return {"return": value, "failed": bool(CONTEXT.get("retcode"))}
