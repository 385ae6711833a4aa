import json
import re
from pathlib import Path

import pytest

from box import CONFIG, write

CHANGE = "/w/f: {file.managed: [contents: x]}"


@pytest.mark.parametrize("words, reason", [
    ("box state.apply t tset=True", "did you mean 'test'?"),
    ("box state.apply t Test=True", "did you mean 'test'?"),
    ("box state.single file.managed /w/f tset=True", "did you mean 'test'?"),
    ("box cmd.run true Test=True", "did you mean 'test'?"),
    ("box state.apply t test=maybe", "True or False"),
    ("box state.apply t test=1", "True or False"),
    ("box state.apply t test=", "True or False"),
    ("box state.apply t test=None", "True or False"),
    ("box state.apply t test", "one argument too many"),
    ("box state.apply t test = True", "argument 'pillar'"),
    ("box state.apply t test=True test=False", "given twice"),
    ("box state.apply t --test test=False", "both asked for"),
    ("box state.apply t --user test=True", "would take 'test=True'"),
    ("box state.apply t -l test=True", "would take 'test=True'"),
    ("box state.apply t --priv --test", "would take '--test'"),
    ("box state.apply t --tset", "did you mean '--test'?"),
    ("box state.aply t", "did you mean 'state.apply'?"),
    ("box cmd.run true --test", "has no dry run"),
    ("bx state.apply t", "no host in"),
    ("box", "a TARGET and a FUNCTION"),
    ("box test.ping --out=xml", "--out must be one of"),
    ("box test.ping --max-procs=0", "above 0"),
    ("box test.ping --id=x", "goes with --local"),
    ("--local box test.ping", "takes no target"),
])
def test_a_typo_exits_64_before_any_login(box, words, reason):
    box.start_sshd()
    box.tree({"t.sls": CHANGE})
    run = box.thinctl(*words.split())
    assert (run.status, run.stdout, box.logins()) == (64, "", 0)
    assert reason in run.stderr


@pytest.mark.parametrize("words", ["state.apply t --test", "state.apply t test=yes", "state.test t",
                                   "state.sls t True",
                                   "state.single file.managed /w/f contents=x --test"])
def test_every_spelling_of_a_dry_run_changes_nothing(box, words):
    box.tree({"t.sls": CHANGE})
    assert box.local(*words.split()).states["/w/f"]["result"] is None
    assert not Path("/w/f").exists()


@pytest.mark.parametrize("where", ["pillar", "grains", "minion_opts"])
def test_a_host_that_asks_for_a_dry_run_gets_no_real_one_by_default(box, where):
    settings = {} if where == "pillar" else {where: {"test": True}}
    box.start_sshd(box={"host": "127.0.0.1", **settings})
    box.pillar(f"test: {where == 'pillar'}")
    box.tree({"t.sls": CHANGE})
    for words in ("state.apply t", "state.sls_id /w/f t", "state.single file.managed /w/f"):
        run = box.thinctl("box", *words.split())
        assert run.status == 20 and f"this host's {where}" in run.stdout
    assert box.thinctl("box", "state.apply", "t", "--test").status == 0
    assert not Path("/w/f").exists()
    assert box.thinctl("box", "state.apply", "t", "test=False").status == 0
    assert Path("/w/f").exists()


def test_a_function_without_a_dry_run_does_not_run_with_test_true(box):
    assert box.local("cmd.run", "touch /w/f", "test=True").status == 20
    assert not Path("/w/f").exists()


@pytest.mark.parametrize("name, text, reason", [
    ("master", "file_roots: [\n", "master:2: "),
    ("master", "\nssh_wipe: 'yes please'\n", "master:2: ssh_wipe must be True or False"),
    ("master", "file_roots: /srv\n", "master:1: file_roots must be a mapping"),
    ("roster", "box:\n  hots: a\n", "roster:1: host 'box': there is no argument 'hots'"),
    ("roster", "box: -oProxyCommand=x\n", "cannot be a host name"),
    ("roster", "box: {port: 70000}\n", "cannot be a port"),
])
def test_a_wrong_configuration_exits_64_with_its_line(box, name, text, reason):
    write(CONFIG / "roster", "box: 127.0.0.1\n")
    write(CONFIG / name, text.encode())
    run = box.thinctl("box", "test.ping")
    assert run.status == 64 and reason in run.stderr


def test_help_and_version(box):
    assert "--rand-thin-dir" in box.thinctl("--help").stdout
    assert re.fullmatch(r"thinctl \d+\.\d+\.\d+\n", box.thinctl("--version").stdout)


def test_arguments_are_read_as_yaml(box):
    assert box.call("test.arg", "1", "yes", "[a]", "a: b", "0644", "k={x: 1}", "--", "-w") == {
        "args": [1, True, ["a"], "a: b", 644, "-w"], "kwargs": {"k": {"x": 1}}}


def test_nested_output(box):
    run = box.thinctl("--local", "test.echo", "{b: [1, [x], {k: v}], a: \"one\\ntwo\\e[2J\"}")
    assert run.stdout == """\
local:
    ----------
    a:
        one
        two\\x1b[2J
    b:
        - 1
        |_
          - x
        |_
          ----------
          k:
              v
"""


def test_highstate_output(box):
    box.tree({"t.sls": "make: {file.directory: [name: /w/d]}\nbreak: test.fail_without_changes"})
    run = box.thinctl("--local", "state.apply", "t")
    assert run.status == 20
    assert re.sub(r"(Started|Duration|run time): .*", r"\1:", run.stdout) == """\
local:
----------
          ID: make
    Function: file.directory
        Name: /w/d
      Result: True
     Comment: Directory /w/d created
     Started:
    Duration:
     Changes:\x20\x20\x20
              ----------
              /w/d:
                  ----------
                  directory:
                      new
----------
          ID: break
    Function: test.fail_without_changes
      Result: False
     Comment: Failure!
     Started:
    Duration:
     Changes:\x20\x20\x20

Summary for local
------------
Succeeded: 1 (changed=1)
Failed:    1
------------
Total states run:     2
Total run time:
"""


def test_json_output_has_salts_names_and_keys(box):
    results = json.loads(box.apply(CHANGE).stdout)["local"]
    assert sorted(results["file_|-/w/f_|-/w/f_|-managed"]) == [
        "__id__", "__run_num__", "__sls__", "changes", "comment", "duration", "name", "result",
        "start_time"]
