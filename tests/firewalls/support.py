"""Helpers for the tests of the firewalls. All rules stay in the sandbox's own network."""
import json
import shutil
import socket
from pathlib import Path

import yaml

from box import write


def run_all(box, states, *words):
    """Run states, given as (function, arguments), and return their results in order."""
    sls = {f"s{n}": {function: [{key: value} for key, value in arguments.items()]}
           for n, (function, arguments) in enumerate(states)}
    text = "#!yaml\n" + yaml.safe_dump(sls, sort_keys=False)
    return list(box.apply(text.encode(), *words).states.values())


def settle(box, states, watch):
    """Take states through dry run, change and no change together, and return their changes."""
    before = watch()
    for result in run_all(box, states, "test=True"):
        assert result["result"] is None, result
    assert watch() == before
    results = run_all(box, states)
    for result in results:
        assert result["result"] is True and result["changes"], result
    assert changed(box, states) == []
    return [result["changes"] for result in results]


def changed(box, states):
    """The numbers of the states that change something. None may fail."""
    results = run_all(box, states)
    assert all(result["result"] is True for result in results), results
    return [n for n, result in enumerate(results) if result["changes"]]


def refuse(box, cases, watch):
    """Each (function, arguments, text) must fail with that text, and leave everything as it was."""
    before = watch()
    results = run_all(box, [case[:2] for case in cases])
    for result, (_, _, text) in zip(results, cases, strict=True):
        assert result["result"] is False and text in result["comment"], result
        assert not result["changes"], result
    assert watch() == before


def call_all(box, *calls):
    """The values of functions, each given as a name and positional arguments."""
    return json.loads(box.render("{{ [" + ", ".join(
        f"salt[{name!r}](*{arguments!r})" for name, *arguments in map(list, calls))
        + "] | tojson }}"))


def count_calls(*programs):
    """Log each start of these programs, and return a function that takes the log."""
    log = write("/run/calls", "")
    for name in programs:
        script = f'#!/bin/sh\necho {name} >>{log}\nexec {shutil.which(name)} "$@"\n'
        write(f"/usr/local/sbin/{name}", script).chmod(0o755)

    def take():
        calls = Path(log).read_text().split()
        Path(log).write_text("")
        return calls
    return take


def is_reachable(port):
    """Whether a listener on the loopback can be reached. Blocking rules must reject, not drop."""
    with socket.create_server(("127.0.0.1", port)), socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
