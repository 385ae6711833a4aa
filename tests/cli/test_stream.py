"""--stream: commands' output while they run."""
import json
from pathlib import Path

import pytest

from box import wait_until
from transport.support import Background

WAIT = "until [ -e /w/go ]; do sleep .01; done"


@pytest.mark.parametrize("words", [["cmd.run_all"], ["-r"], ["state.single", "cmd.run"]])
def test_lines_come_before_the_command_ends(box, words):
    box.start_sshd()
    command = f"echo one; printf 'two\\033[2J\\n' >&2; {WAIT}; printf three"
    run = Background(box, "box", "--stream", *words, command)
    wait_until(lambda: run.err.read_text().count("\n") == 2)
    assert sorted(run.err.read_text().splitlines()) == ["box ! two\\x1b[2J", "box | one"]
    Path("/w/go").touch()
    done = run.finish()
    assert done.stderr.splitlines()[2:] == ["box | three"]
    assert "one\\nthree" in json.dumps(done.value)


def test_a_secret_is_masked_however_it_is_split(box):
    box.pillar('password: hunter2hunter2\ntoken: "ab1\\ncd2\\nef3\\ngh4"')
    box.tree({"t.sls": f"""
        halves: {{cmd.run: [name: 'printf "seen\\nis hunter2"; {WAIT}; echo hunter2 hunt']}}
        lines: {{cmd.run: [name: 'echo ab1; sleep .1; printf "%s\\n" cd2 ef3 gh4']}}
        long: {{cmd.run: [name: 'printf %17000shunter2 x; sleep .1; echo hunter2']}}
        {{% set unseen = salt.cmd.run('echo template') ~ pillar.password %}}
        hidden: {{cmd.run: [name: echo hidden, hide_output: true, onlyif: echo condition]}}"""})
    run = Background(box, "--local", "--stream", "state.apply", "t")
    wait_until(lambda: "seen" in run.err.read_text())
    Path("/w/go").touch()
    assert [line.removeprefix("local |").strip() for line in run.finish().stderr.splitlines()] == [
        "seen", "is ********** hunt", "**********", "", "x**********"]


def test_output_as_events_and_where_it_is_refused(box):
    run = box.thinctl("--local", "--stream", "--out=events", "cmd.run", "echo a")
    assert json.loads(run.stdout.splitlines()[0]) == {
        "event": "output", "host": "local", "stdout": "a\n"}
    for option in ("--async", "--cron"):
        run = box.thinctl("--local", "--stream", option, "cmd.run", "true")
        assert run.status == 64 and f"does not go with {option}" in run.stderr
