"""A detached job has no master, so these stand in for the master's look-ups.

src/sls/python/reach.h lists the same names, and refuses to detach Python that calls any other.
"""
import copy
from typing import Any, Dict, Mapping

from salt.utils import dictupdate
from salt.utils.data import traverse_dict_and_list
from thinctl.dunders import GRAINS, OPTS, PILLAR
from thinctl.loader import Function

MISSING = object()


def look_up(facts: Mapping[Any, Any], key: str, default: Any, delimiter: str = ":") -> Any:
    found = traverse_dict_and_list(facts, key, MISSING, delimiter)
    return default if found is MISSING else copy.deepcopy(found)


def grains_get(key: str, default: Any = "", delimiter: str = ":") -> Any:
    return look_up(GRAINS, key, default, delimiter)


def pillar_get(key: str, default: Any = "", merge: bool = False, merge_nested_lists: bool = False,
               delimiter: str = ":") -> Any:
    found = look_up(PILLAR, key, default, delimiter)
    if merge and isinstance(default, dict) and isinstance(found, dict):
        return dictupdate.update(copy.deepcopy(default), found, merge_lists=merge_nested_lists)
    if merge and isinstance(default, list) and isinstance(found, list):
        return default + [item for item in found if item not in default]
    return found


def config_get(key: str, default: Any = "", delimiter: str = ":") -> Any:
    for facts in (OPTS, GRAINS, PILLAR, PILLAR.get("master", {})):
        found = look_up(facts, key, MISSING, delimiter)
        if found is not MISSING:
            return found
    return default


def config_option(value: str, default: Any = "") -> Any:
    return config_get(value, default, "\0")


FUNCTIONS: Dict[str, Function] = {
    "config.get": config_get, "config.option": config_option, "grains.get": grains_get,
    "pillar.get": pillar_get}
