"""Outputters, colour, the live display and the closing table."""
import json
import os
import re
from pathlib import Path

import pytest
import yaml

from box import sh, wait_until
from terminal import Terminal
from transport.support import Background

UP, DOWN = {"host": "127.0.0.1"}, {"host": "127.0.0.1", "port": 9}
MIXED = "same: test.nop\nnew: test.succeed_with_changes\nbad: test.fail_without_changes"
WAITING = ("done: test.nop\n"
           "the slow one: {cmd.run: [name: 'until [ -e /w/go ]; do sleep .01; done']}")


@pytest.mark.parametrize("words, full, terse", [
    ([], "same new bad", ""),
    (["--state-output=terse"], "", "same new bad"),
    (["--state-output=mixed"], "bad", "same new"),
    (["--state-output=changes"], "new bad", "same"),
    (["--state-verbose=False"], "new bad", ""),
])
def test_state_output(box, words, full, terse):
    box.tree({"t.sls": MIXED})
    out = box.thinctl("--local", "state.apply", "t", *words).stdout
    assert re.findall(r" ID: (\w+)", out) == full.split()
    assert re.findall(r" Name: (\w+) - Function", out) == terse.split()
    assert re.search(r"Total states run: +3", out)


@pytest.mark.parametrize("out, load", [("json", json.loads), ("yaml", yaml.safe_load)])
@pytest.mark.parametrize("words", [[], ["--static"], ["--out-indent=-1"]])
def test_the_output_parses_and_has_every_host(box, out, load, words):
    box.start_sshd(a=UP, b=DOWN, c=UP)
    run = box.thinctl("-L", "a,b,c,d", "test.echo", "x\x1b\x9b", f"--out={out}", *words)
    results = load(run.stdout)
    assert (results["a"], results["b"]["retcode"], run.stderr) == ("x\x1b\x9b", 255, "")
    assert (list(results) if "--static" in words else sorted(results)) == list("abcd")
    assert not set(run.stdout) & set("\x1b\x9b")


def test_json_parses_after_a_wrong_command_line(box):
    run = box.thinctl("--out=json", "nobody*", "test.ping")
    assert (run.status, run.by_host) == (64, {})


def test_txt_quiet_and_a_file(box):
    assert box.thinctl("--local", "cmd.run", "seq 2", "--out=txt").stdout == "local: 1\nlocal: 2\n"
    run = box.thinctl("--local", "test.false", "--out=quiet")
    assert run.said == ""
    for words in ([], [], ["--out-file-append"]):
        assert box.thinctl("--local", "test.ping", "--out-file=/w/out", *words).said == ""
    assert Path("/w/out").read_text() == "local:\n    True\n" * 2
    assert box.thinctl("--local", "test.ping", "--out-file=/dev/full").status == 20


def test_events_come_as_they_happen(box):
    box.start_sshd()
    box.tree({"t.sls": WAITING})
    run = Background(box, "box", "state.apply", "t", "--out=events")
    wait_until(lambda: run.out.read_text().endswith("\n"))
    Path("/w/go").touch()
    events = [json.loads(line) for line in run.finish().stdout.splitlines()]
    assert [(event["event"], event["host"], event.get("__id__")) for event in events] == [
        ("state", "box", "done"), ("state", "box", "the slow one"), ("host", "box", None)]
    assert (events[-1]["outcome"], events[-1]["changed"]) == ("succeeded", True)


@pytest.mark.parametrize("words, variables, coloured", [
    ([], {}, True), ([], {"NO_COLOR": "1"}, False), (["--no-color"], {}, False)])
def test_colour_on_a_terminal(box, monkeypatch, words, variables, coloured):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    terminal = Terminal(box, "--local", "test.ping", *words)
    assert terminal.finish() == 0 and ("\x1b[0;36mlocal" in terminal.text) == coloured


def screen(text):
    """What a terminal shows after this output, as far as thinctl's own sequences go."""
    lines, row, column = [""], 0, 0
    for token in re.findall(r"\x1b\[[?\d;]*[A-Za-z]|.|\n", text):
        if token == "\r":
            column = 0
        elif token == "\n":
            row += 1
            lines += [""] * (row + 1 - len(lines))
        elif token in ("\x1b[J", "\x1b[K"):
            lines[row] = lines[row][:column]
            lines = lines[:row + 1] if token.endswith("J") else lines
        elif re.fullmatch(r"\x1b\[\d+A", token):
            row -= int(token[2:-1])
        elif len(token) == 1:
            lines[row] = lines[row][:column].ljust(column) + token + lines[row][column + 1:]
            column += 1
    return lines


@pytest.mark.parametrize("columns, rows", [(40, 6), (120, 40)])
def test_the_live_display_leaves_only_the_table(box, columns, rows):
    box.start_sshd(down=DOWN, **{f"web{n}": UP for n in range(4)})
    box.tree({"t.sls": WAITING})
    terminal = Terminal(box, "*", "state.apply", "t", "--out=quiet", columns=columns, rows=rows)

    def shows_all_at_work():
        shown = screen(terminal.text)
        assert len(shown) <= rows and max(map(len, shown)) < columns
        return "1 failed" in shown[0] and "".join(shown).count("2/2 the slow one") == (
            4 if rows > 6 else 2)

    wait_until(shows_all_at_work)
    Path("/w/go").touch()
    assert terminal.finish() == 20
    left = "\n".join(screen(terminal.text))
    assert re.fullmatch(r"\n5 hosts in [\d.]+ s\nchanged +4  web0.*\nunreachable +1  down\n"
                        r"To repeat.*\n  thinctl --retry-failed \d+\n", left), left


def test_without_a_terminal_there_is_only_the_table(box):
    box.start_sshd(a=UP, b=UP)
    run = box.thinctl("*", "cmd.run", "sleep 0.5")
    assert re.fullmatch(r"\n2 hosts in [\d.]+ s\nsucceeded +2  a, b\n", run.stderr)


def test_help_fits_two_screens(box):
    lines = box.thinctl("--help").stdout.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 80


COMPLETE = {
    "bash": """bash -c '. {dir}/thinctl.bash; COMP_LINE=$0; COMP_POINT=${{#0}}
                        _thinctl thinctl "${{0##*[ =]}}"; printf "%s\\n" "${{COMPREPLY[@]}}"' """,
    "fish": "fish -c 'source {dir}/thinctl.fish; complete -C $argv[1]' -- ",
    "zsh": """zsh -fc 'words=("${{(@s: :)0}}"); CURRENT=$#words; PREFIX=$words[-1]
                       compadd() {{ print -l $@ }}; . {dir}/_thinctl' """,
}


@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize("typed, expected", [
    ("w", "web1 web2"), ("web1 pkg.install", "pkg.install"), ("web1 state.ch", "state.check"),
    ("web1 state.apply a,ng", "a,nginx a,nginx.conf"), ("--dead", "--deadline"),
    ("--out js", "json"), ("--orchestrate oth", "other")])
def test_completion(box, monkeypatch, shell, typed, expected):
    Path("/srv/config/roster").write_text("{web1: a, web2: b, db: c}")
    box.tree({"nginx/init.sls": "", "nginx/conf.sls": "", "other.sls": ""})
    monkeypatch.setenv("PATH", "/opt/thinctl:" + os.environ["PATH"])
    command = COMPLETE[shell].format(dir=Path(__file__).parents[2] / "contrib/completions")
    assert sh(f"{command} 'thinctl -c /srv/config {typed}'").split() == expected.split()
