"""sudo, doas and su, and what else a roster can ask of a login."""
import os
from pathlib import Path

import pytest

from box import sh, write
from terminal import Terminal
from transport.support import allow_sudo, await_no_traces, traces

PASSWORD = "open sesame"
WAYS = {
    "sudo": ({}, "NOPASSWD: ALL", ""),
    "the login's password": ({"passwd": PASSWORD}, "ALL", ""),
    "a password of its own": ({"passwd": "other", "sudo_passwd": PASSWORD}, "ALL", ""),
    "requiretty": ({"tty": True, "sudo_passwd": PASSWORD}, "ALL", ", requiretty, !use_pty"),
    "use_pty": ({"tty": True, "sudo_passwd": PASSWORD}, "ALL", ", use_pty"),
    "use_pty, no terminal": ({}, "NOPASSWD: ALL", ", use_pty, log_output"),
    "doas": ({"sudo_method": "doas", "sudo_passwd": PASSWORD}, "ALL", ""),
    "su": ({"sudo_method": "su", "sudo_passwd": "root's own"}, "ALL", ""),
}


def as_deploy(box, rule="NOPASSWD: ALL", defaults="", **settings):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy", "sudo": True, **settings})
    allow_sudo(rule, defaults)
    write("/etc/doas.conf", "permit keepenv deploy\n").chmod(0o400)
    sh("echo \"root:root's own\" | chpasswd")


@pytest.mark.parametrize("way", WAYS)
def test_every_byte_arrives_as_root_and_nothing_is_left(box, way):
    settings, rule, defaults = WAYS[way]
    as_deploy(box, rule, defaults, **settings)
    contents = b"\n~.\r\n\x03\x04\x1a\x13" + os.urandom(1 << 20)
    box.tree({"f": contents, "t.sls": """
        /run/f: {file.managed: [source: salt://f]}
        prompt: {cmd.run: [name: 'printf "Password: "; printf "Password: " >&2; cat']}"""})
    before = traces()
    run = box.thinctl("-w", "box", "state.apply", "t", "--out=json")
    assert run.status == 0, run.said
    assert Path("/run/f").read_bytes() == contents and Path("/run/f").owner() == "root"
    assert run.states["prompt"]["changes"]["stdout"] == "Password:"
    await_no_traces(before)


@pytest.mark.parametrize("method", ["sudo", "doas", "su"])
def test_a_wrong_password_is_given_once(box, method):
    as_deploy(box, "ALL", sudo_method=method, sudo_passwd="wrong")
    before = traces()
    run = box.thinctl("box", "test.ping", "--retries=2")
    assert run.status == 20 and box.logins() == 1
    assert f"{method} refused the password" in run.stdout or f"{method} failed" in run.stdout
    await_no_traces(before)


@pytest.mark.parametrize("rule, defaults, reason", [
    ("ALL", "", "sudo asks for a password, and no sudo_passwd is set"),
    ("NOPASSWD: ALL", ", requiretty", "set tty: True"),
])
def test_a_refusal_is_explained(box, rule, defaults, reason):
    as_deploy(box, rule, defaults)
    run = box.thinctl("box", "test.ping")
    assert run.status == 20 and reason in run.stdout


@pytest.mark.parametrize("tty", [False, True])
def test_a_refusal_does_not_quote_the_shim(box, tty):
    as_deploy(box, "NOPASSWD: /bin/true", ", !authenticate", tty=tty)
    for words in ["test.ping"], ["-r", "echo 'x' as y"]:
        run = box.thinctl("box", *words)
        assert run.status == 20 and len(run.said) < 500, run.said
        assert "deploy is not allowed to execute '/bin/sh' as root" in run.stdout


@pytest.mark.parametrize("words", [["--ask-sudo-pass"], []])
def test_the_password_can_come_from_the_terminal(box, words):
    as_deploy(box, "ALL")
    terminal = Terminal(box, "box", "cmd.run", "id -un", *words)
    terminal.answer("sudo password", PASSWORD + "\n")
    assert terminal.finish() == 0 and "root" in terminal.text


def test_sudo_user_needs_no_common_group(box):
    as_deploy(box, sudo_user="other")
    sh("useradd --shell /usr/sbin/nologin other; chmod 700 /home/deploy")
    assert box.thinctl("box", "cmd.run", "id -un", "cwd=/", "--out=json").value == "other"
    assert sh("stat -c '%U %a' /var/tmp/.other_*") == "other 700"


def test_set_path_and_cmd_umask_hold_under_sudo(box):
    as_deploy(box, set_path="/w/my bin:$PATH", cmd_umask=77)
    write("/w/my bin/mine", "#!/bin/sh\numask\n").chmod(0o755)
    assert box.thinctl("box", "cmd.run", "mine", "--out=json").value == "0077"
    assert box.thinctl("box", "-r", "mine", "--out=json").value["stdout"] == "0077\n"


def test_a_raw_command_needs_no_thin(box):
    box.start_sshd()
    sh("mount -o remount,ro /var/tmp")
    before = traces()
    run = box.thinctl("box", "-r", "printf '%s\\n' 'a\\b!' \"é\"\nprintf end; echo e >&2; exit 3",
                      "--out=json")
    assert run.status == 20
    assert run.value == {"retcode": 3, "stdout": "a\\b!\né\nend", "stderr": "e\n"}
    await_no_traces(before)


def test_heartbeats_stay_out_of_a_raw_commands_output(box):
    box.start_sshd(box={"host": "127.0.0.1", "keepalive_interval": 0.02,
                        "keepalive_count_max": 1000})
    run = box.thinctl("box", "-r", "for n in $(seq 200000); do printf x; done", "--out=json")
    assert run.value == {"retcode": 0, "stdout": "x" * 200000, "stderr": ""}
    assert box.thinctl("box", "-r", "kill -9 $PPID", "--out=json").value["retcode"] == 137
    run = box.thinctl("box", "-r", "echo so far; sleep 901", "--deadline=3", "--out=json")
    assert run.value["stdout"] == "so far\n" and "deadline" in run.value["stderr"]


def test_pre_flight_runs_until_it_has_succeeded_once(box):
    script = write("/w/pre", 'echo "$@" >>/w/ran; echo "ready: 1" >/etc/salt/grains; test -e /w/ok')
    box.start_sshd(box={"host": "127.0.0.1", "ssh_pre_flight": str(script),
                        "ssh_pre_flight_args": "'a  b' $HOME"})
    sh("mkdir /etc/salt")
    box.tree({"t.sls": "a: test.nop"})
    assert "leaves ssh_pre_flight out" in box.thinctl("box", "state.test", "t").stderr
    run = box.thinctl("box", "cmd.run", "touch /w/job")
    assert run.status == 20 and "ssh_pre_flight: " in run.stdout and not Path("/w/job").exists()
    sh("touch /w/ok; rm /etc/salt/grains")
    assert box.thinctl("box", "grains.get", "ready", "--out=json").value == 1
    box.thinctl("box", "test.ping")
    box.thinctl("box", "test.ping", "--pre-flight")
    assert Path("/w/ran").read_text() == "a  b $HOME\n" * 3
