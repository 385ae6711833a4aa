"""A condition that only tests a file is answered without a shell, and as the shell would."""
import json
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


@pytest.mark.parametrize("name, starts", [("sh", 1), ("fish", 2)])
def test_only_a_known_shell_is_spared(box, monkeypatch, name, starts):
    write(f"/w/{name}", '#!/bin/sh\necho >>/w/starts; exec /bin/sh "$@"\n').chmod(0o755)
    monkeypatch.setenv("SHELL", f"/w/{name}")
    assert len(holding(box, ["test -d /w", "test -x /w"])) == 2
    assert sh("wc -l </w/starts") == str(starts)


def test_what_changes_the_answer_counts(box, monkeypatch):
    sh("touch /root/private; echo 'test() { false; }' >/w/functions")
    command = "test -f /root/private"
    assert holding(box, [command]) == [command]
    assert holding(box, [command], runas="daemon") == []
    assert holding(box, ["test -f /w/none"], success_retcodes=[1]) == ["test -f /w/none"]
    monkeypatch.setenv("BASH_ENV", "/w/functions")
    assert holding(box, [command]) == []
