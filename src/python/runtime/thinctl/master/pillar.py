"""Calls the external pillars of _pillar."""
import copy
from typing import Any, Dict

from thinctl import failures, template
from thinctl.master.renderers import own_loader
from thinctl.master.source import fresh_facts


def call(name: str, minion_id: str, pillar: Dict[Any, Any], settings: Any) -> Any:
    own = own_loader("pillar")
    function = own.find(name + ".ext_pillar")
    if function is None:
        raise failures.Refusal(own.why_absent(name + ".ext_pillar") or "_pillar has no such module")
    if isinstance(settings, dict):
        return function(minion_id, pillar, **settings)
    return function(minion_id, pillar, *(settings if isinstance(settings, list) else [settings]))


def external(name: str, minion_id: str, pillar: Dict[Any, Any], settings: Any) -> Dict[str, Any]:
    """Also returns the pillar so far, if the function has changed it."""
    given = copy.deepcopy(pillar)
    try:
        with fresh_facts():
            result = call(name, minion_id, given, settings)
    except BaseException as error:
        raise template.located(error, "ext_pillar()")
    return {"result": result, "pillar": given if given != pillar else None}
