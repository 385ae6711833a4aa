"""Runs the state functions of _states."""
from typing import Any, Dict, List, Mapping, Sequence, Set

from thinctl import failures, loader
from thinctl.dunders import OPTS, RUNNING, STATES
from thinctl.failures import Refusal
from thinctl.loader import Function
from thinctl.signature import Signature

Low = Dict[str, Any]
# The modules whose mod_init() has returned True.
INITIALIZED: Set[str] = set()


def bind(name: str, function: Function, low: Low, keywords: Low, strict: bool) -> Low:
    """`keywords` is the part of `low` that is not the state runner's."""
    signature = Signature(function)
    missing = [key for key in signature.required if key not in low]
    unknown = [key for key in keywords if key not in signature.names]
    if missing:
        raise Refusal("{} needs the argument '{}'".format(name, "', '".join(missing)))
    if unknown and strict and not signature.takes_any:
        raise Refusal("{} has no argument '{}'".format(name, "', '".join(map(str, unknown))))
    bound = {key: low[key] for key in signature.names if key in low}
    return {**keywords, "name": low["name"], **bound} if signature.takes_any else bound


def checked(name: str, result: Any) -> Low:
    if not isinstance(result, Mapping):
        raise Refusal("{} must return a dict, not {!r}".format(name, result))
    missing = [key for key in ("name", "result", "changes", "comment") if key not in result]
    if missing:
        raise Refusal("the result of {} lacks '{}'".format(name, "', '".join(missing)))
    if not isinstance(result["changes"], Mapping):
        raise Refusal("the changes of {} must be a dict, not {!r}".format(name, result["changes"]))
    comment = result["comment"]
    lines = comment if isinstance(comment, (list, tuple)) else [comment]
    own = dict(result, changes=dict(result["changes"]), comment="\n".join(map(str, lines)),
               result=None if result["result"] is None else bool(result["result"]))
    for part in result.get("sub_state_run") or ():
        add_part(own, checked(name, dict(part, name=part["low"]["name"])))
    return own


def add_part(whole: Low, part: Low) -> None:
    whole["comment"] += "\n{name}: {comment}".format(**part)
    if part["changes"]:
        whole["changes"][part["name"]] = part["changes"]
    if part["result"] is not True and whole["result"] is not False:
        whole["result"] = part["result"]


def call(name: str, function: Function, args: List[Any], keywords: Low) -> Any:
    try:
        return function(*args, **keywords)
    except BaseException as error:
        raise Refusal("{} raised {}".format(name, failures.describe(error)))


def run(low: Low, keywords: Low, env: str, itself: bool, watch: bool,
        lows: Sequence[Low] = ()) -> Low:
    """Runs the state's function if `itself`, and with `watch` also its module's mod_watch()."""
    module = low["state"]
    name = module + "." + low["fun"]
    loader.of("states").set_globals({"__env__": env, "__low__": low, "__lowstate__": lows})
    RUNNING.forget()
    files = loader.serving("states", name)
    function = files.find(name)
    if function is None:
        reason = files.why_absent(name)
        raise Refusal("there is no state function '{}'{}".format(name, reason and ": " + reason))
    initialize = files.find(module + ".mod_init", anywhere=False)
    if initialize and module not in INITIALIZED:
        if call(module + ".mod_init", initialize, [low], {}):
            INITIALIZED.add(module)
    watcher = files.find(module + ".mod_watch", anywhere=False) if watch else None
    changes = {}
    if itself:
        result = checked(name, call(name, function, [], bind(name, function, low, keywords, True)))
        changes = result["changes"]
        is_enough = result.get("skip_watch") or changes and not result.get("force_mod_watch")
        if watcher is None or is_enough or result["result"] is False:
            return result
    elif watcher is None:
        raise Refusal("{} cannot listen: its module has no mod_watch()".format(name))
    name = module + ".mod_watch"
    extra = {"sfun": low["fun"]}
    bound = bind(name, watcher, {**low, **extra}, {**keywords, **extra}, False)
    result = checked(name, call(name, watcher, [], bound))
    return dict(result, changes={**changes, **result["changes"]})


def single(fun: str, name: object, **keywords: object) -> Low:
    """state.single, which modules written before __states__ use in its place."""
    module, _, function = fun.partition(".")
    outer = OPTS["test"]
    OPTS["test"] = bool(keywords.pop("test", False)) or outer
    try:
        result = checked(fun, STATES[fun](name=name, **keywords))
    finally:
        OPTS["test"] = outer
    return {"{0}_|-{1}_|-{1}_|-{2}".format(module, name, function): result}
