"""Takes many states through the same runs, where a run for each would be too slow."""
from pathlib import Path

import yaml

from box import sh, write


def apply(box, states, test=False):
    """The results, in order, of a list of (function, name, arguments)."""
    sls = {str(number): {function: [{key: value} for key, value in {"name": name, **more}.items()]}
           for number, (function, name, more) in enumerate(states)}
    run = box.apply(("#!yaml\n" + yaml.safe_dump(sls, sort_keys=False)).encode(), f"test={test}")
    return list(run.states.values())


def unchanged(box, states):
    for result in apply(box, states):
        assert result["result"] is True and not result["changes"], result


def converge(box, states, watch):
    """Dry run, change and no change for each. Returns their changes."""
    before = watch()
    for result in apply(box, states, test=True):
        assert result["result"] is None, result
    assert watch() == before
    results = apply(box, states)
    for result in results:
        assert result["result"] is True and result["changes"], result
    unchanged(box, states)
    return [result["changes"] for result in results]


def fail(box, cases):
    """Each case is a state and a piece of its comment."""
    for (*_, reason), result in zip(cases, apply(box, [case[:3] for case in cases]), strict=True):
        assert result["result"] is False and reason in result["comment"], result
        assert not result["changes"], result


def call(box, cases):
    """Each case is a call, as in a template, and its value."""
    text = box.render("".join(f"{{{{ (salt.{case[0]}) | tojson }}}}\n" for case in cases))
    for (expression, expected), line in zip(cases, text.splitlines(), strict=True):
        assert yaml.safe_load(line) == expected, expression


def record(program):
    """Returns a function that gives the command lines of the program since it was last asked."""
    log = write("/run/recorded", "")
    log.chmod(0o666)
    real = sh(f"command -v {program}")
    write(f"/usr/local/bin/{program}", f'#!/bin/sh\necho "$*" >>{log}\nexec {real} "$@"\n')
    Path(f"/usr/local/bin/{program}").chmod(0o755)

    def taken():
        lines = log.read_text().splitlines()
        log.write_text("")
        return lines
    return taken
