"""onlyif, unless, creates and check_cmd."""
import json
import os
import subprocess

import pytest

from box import sh, write

PATHS = ["/w/file", "/w/empty", "/w/dir", "/w/link", "/w/broken", "/w/pipe", "/w/none", "/w/file/",
         "'/w/two words'", '"/w/dir"/../file']
OTHERS = ["test ! -f /w/none\n", "[ ! -d /w/dir ]", "[ -f /w/file", "test -f /w/file ]", "[ -f ]",
          "[ ]", "test -e /w/two words", "test -f /w/fil[e]", "test -f /w/fi*", "test -f file",
          "test -f /w/file\nfalse", "test -f\n/w/file", "test -f /w/none -o -f /w/file",
          "test -f '/w/file", "test -x /w/file", "test '-e -f' /w/file", "test '' /w/file",
          "test ! /w/file", "test -f /w/none || true", "test -e $HOME", "test -e /dev/fd/3"]


def holding(box, commands, **arguments):
    more = [{name: value} for name, value in arguments.items()]
    run = box.apply(json.dumps({
        f"s{n}": {"test.succeed_with_changes": [{"onlyif": command}, *more]}
        for n, command in enumerate(commands)}))
    return [command for n, command in enumerate(commands) if run.states[f"s{n}"]["changes"]]


def test_the_answers_are_the_shells(box):
    sh("""cd /w; echo x >file; : >empty; : >'two words'; mkdir dir; mkfifo pipe
          ln -s file link; ln -s none broken""")
    commands = OTHERS + [form.format(f"-{kind} {path}") for kind in "efdsLh" for path in PATHS
                         for form in ("test {}", "[ ! {} ]")]
    assert holding(box, commands) == [
        command for command in commands
        if not subprocess.run(["bash", "-c", command], cwd="/root", capture_output=True).returncode]


@pytest.mark.parametrize("name", ["sh", "fish"])
def test_the_users_shell_runs_each_condition(box, monkeypatch, name):
    write(f"/w/{name}", '#!/bin/sh\necho >>/w/starts; exec /bin/sh "$@"\n').chmod(0o755)
    monkeypatch.setenv("SHELL", f"/w/{name}")
    assert len(holding(box, ["test -d /w", "test -x /w"])) == 2
    assert sh("wc -l </w/starts") == "2"


def test_what_changes_the_answer_counts(box, monkeypatch):
    sh("touch /root/private; echo 'test() { false; }' >/w/functions")
    command = "test -f /root/private"
    assert holding(box, [command]) == [command]
    assert holding(box, [command], runas="daemon") == []
    assert holding(box, ["test -f /w/none"], success_retcodes=[1]) == ["test -f /w/none"]
    monkeypatch.setenv("BASH_ENV", "/w/functions")
    assert holding(box, [command]) == []


def test_a_condition_that_cannot_be_checked_fails_its_state(box):
    sh("ln -s loop /run/loop")
    cases = {"creates: /run/loop/x": "creates could not be checked: /run/loop/x"}
    for kind in ("onlyif", "unless"):
        for how, reason in {"runas: nobody-here, {}: 'true'": "nobody-here",
                            "cwd: /w/none, {}: 'true'": "/w/none",
                            "shell: /w/none, {}: 'true'": "/w/none",
                            "timeout: 0.1, {}: sleep 900": "timed out",
                            "{}: kill -9 $$": "signal 9",
                            "{}: [{{fun: no.such}}]": "not available",
                            "{}: [{{path: /w}}]": "neither a command nor a function"}.items():
            cases[how.format(kind)] = reason
    states = box.apply("\n".join(f"s{n}: {{test.succeed_with_changes: [{case}]}}"
                                 for n, case in enumerate(cases))).states
    for state, reason in zip(states.values(), cases.values(), strict=True):
        assert (state["result"], state["changes"]) == (False, {}), state
        assert "could not be checked" in state["comment"] and reason in state["comment"], state


def test_a_dry_run_allows_for_what_earlier_states_would_create(box):
    tree = "/w/d: file.directory\ntouch x: {cmd.run: [cwd: /w/d, unless: test -e x]}"
    state = box.apply(tree, "test=True").states["touch x"]
    assert state["result"] is None and "unless could not be checked" in state["comment"]
    assert box.apply(tree).status == 0 and os.listdir("/w/d") == ["x"]


def test_an_empty_mapping_is_no_condition(box):
    states = box.apply("""
        a: {test.succeed_with_changes: [onlyif: [{}]]}
        b: {test.succeed_with_changes: [unless: [{}]]}
        c: {test.succeed_with_changes: [unless: [{}, 'true']]}""").states
    assert [(state["result"], bool(state["changes"])) for state in states.values()] == [
        (True, True), (True, True), (True, False)]


def test_check_cmd_does_not_vouch_for_a_state_that_never_ran(box):
    states = box.apply("""
        relative: {file.directory: [check_cmd: ['true']]}
        empty: {test.fail_without_changes: [check_cmd: []]}
        killed: {test.nop: [check_cmd: ['kill -9 $$']]}""").states
    assert [state["result"] for state in states.values()] == [False, False, False]
