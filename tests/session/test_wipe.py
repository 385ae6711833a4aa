"""Whatever was called and however it ended, a wipe leaves /var/tmp as it was."""
from pathlib import Path

import pytest

from box import sh, write

OUTCOMES = {
    "ping": (["test.ping"], 0),
    "state run": (["state.apply", "fine"], 0),
    "failed state": (["state.apply", "failing"], 20),
    "render error": (["state.apply", "broken"], 20),
    "unknown function": (["no.such"], 20),
}
TREE = {
    "fine.sls": "/w/f: {file.managed: [contents: x]}",
    "failing.sls": "exit 1: cmd.run",
    "broken.sls": "{{ missing }}",
}


def var_tmp():
    return sh("find /var/tmp -mindepth 1 | sort")


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("how", ["-w", "-W", "ssh_wipe"])
def test_nothing_is_left(box, how, outcome):
    words, status = OUTCOMES[outcome]
    box.start_sshd()
    box.tree(TREE)
    write("/var/tmp/unrelated", "x")
    if how == "ssh_wipe":
        box.configure(ssh_wipe=True)
    run = box.thinctl("box", *words, *([how] if how != "ssh_wipe" else []))
    assert run.status == status, run.said
    assert var_tmp() == "/var/tmp/unrelated"
    assert box.logins() == 1


def test_a_top_file_that_installs_a_package(box):
    box.start_sshd(someid={"host": "127.0.0.1"})
    box.tree({"top.sls": "base: {'*': [tools]}",
              "tools.sls": "tools: {pkg.installed: [names: [dpkg]]}"})
    run = box.thinctl("-w", "someid", "state.apply")
    assert run.status == 0 and "Succeeded: 1\n" in run.stdout, run.said
    assert var_tmp() == ""


def test_a_plain_run_keeps_only_the_thin_and_a_wipe_removes_it(box):
    box.start_sshd()
    box.tree(TREE)
    assert box.thinctl("box", "state.apply", "fine").status == 0
    (kept,) = Path("/var/tmp").iterdir()
    assert kept.match(".root_??????_thin") and kept.stat().st_mode & 0o7777 == 0o700
    assert sorted(path.name for path in kept.rglob("*") if path.is_file()) == [
        "agent", "cksum"]
    assert box.thinctl("-w", "box", "test.ping").status == 0
    assert var_tmp() == ""


def test_a_random_directory_is_another_each_time(box):
    seen = {box.call("-W", "cmd.run", "ls -A /var/tmp") for _ in range(2)}
    assert len(seen) == 2


@pytest.mark.parametrize("existed", [False, True])
def test_a_chosen_directory_is_removed_only_as_far_as_it_was_made(box, existed):
    box.configure(thin_dir="/w/a b/thin")
    if existed:
        write("/w/a b/thin/mine", "x")
    before = sh("find /w | sort")
    box.call("test.ping")
    assert "thinctl-thin-" in sh("ls '/w/a b/thin'")
    box.call("-w", "test.ping")
    assert sh("find /w | sort") == before


def test_a_wipe_that_fails_fails_the_host(box):
    run = box.local("-W", "cmd.run",
                    "cd /var/tmp/.root_*/thinctl-run-* && mkdir busy && mount -t tmpfs x busy")
    assert run.status == 20
    assert "the clean-up failed" in run.stderr
