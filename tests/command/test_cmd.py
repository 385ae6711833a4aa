"""cmd's states and functions."""
import os
from pathlib import Path

import pytest

from box import sh, wait_until, write


def output(box, command, **arguments):
    result = box.state("cmd.run", command, **arguments)
    assert result["result"] is True, result
    return result["changes"]["stdout"]


def scratch_folders():
    return sh("ls -d /tmp/thinctl-* /var/tmp/thinctl-* /dev/shm/thinctl-* /run/thinctl-*", False)


@pytest.fixture
def ada(box):
    sh("groupadd crew; groupadd other; useradd -m -U -G crew -s /bin/bash ada; chmod 777 /w")


def test_run_converges_and_fails(box):
    changes = box.converge("cmd.run", "echo out; echo err >&2; touch /w/a", creates="/w/a")
    assert (changes["retcode"], changes["stdout"], changes["stderr"]) == (0, "out", "err")
    result = box.state("cmd.run", "exit 3")
    assert (result["result"], result["changes"]["retcode"]) == (False, 3)


@pytest.mark.parametrize("arguments, complaint", [
    ({"cwd": "/w/none"}, "/w/none"),
    ({"cwd": "w"}, "not an absolute path"),
    ({"runas": "nobody-here"}, "no user 'nobody-here'"),
    ({"group": "no-group"}, "no group 'no-group'"),
    ({"shell": "/bin/none"}, "/bin/none"),
    ({"env": "TOKEN=secret"}, "env must be a dict"),
    ({"success_retcodes": ["x"]}, "not a number"),
    ({"output_encoding": "ebcdic"}, "ebcdic"),
    ({"root": "/w/none"}, "/w/none"),
])
def test_bad_arguments_run_nothing(box, arguments, complaint):
    comment = box.fails("cmd.run", "touch /w/ran", **arguments)
    assert complaint in comment and "secret" not in comment
    assert not Path("/w/ran").exists()


def test_environment(box):
    assert output(box, "echo $A.${USER-no}.$LC_TIME", env=[{"A": 1}, {"USER": None}]) == "1.no.C"
    assert output(box, "echo ${LC_TIME-unset}", reset_system_locale=False) == "unset"
    assert output(box, "echo ${LANG-unset} $A", clean_env=True, env={"A": "a"}) == "unset a"
    assert output(box, "echo $PATH", prepend_path="/opt/x") == "/opt/x:" + os.environ["PATH"]


def test_bash_does_not_take_a_command_for_a_login_over_ssh(box):
    box.start_sshd()
    write("/root/.bashrc", "export READINGS=$((READINGS + 1))\n")
    assert box.thinctl("*", "cmd.run", "echo $READINGS", "--out=json").value == "1"


def test_input_and_output(box):
    assert output(box, "wc -l", stdin=r"a\nb\n") == "2"
    assert output(box, "cat", stdin=r"a\nb", stdin_raw_newlines=True) == r"a\nb"
    assert output(box, "echo a; echo b >&2", rstrip=False, redirect_stderr=True) == "a\nb\n"
    assert output(box, r"printf 'a\351'") == "a\ufffd"
    assert output(box, r"printf 'a\351'", output_encoding="latin-1") == "a\xe9"
    assert output(box, "echo secret", hide_output=True) == ""


def test_other_kinds_of_success(box):
    assert output(box, "echo a; exit 4", success_retcodes="2,4") == "a"
    assert output(box, "echo is there; false", success_stdout=["there"]) == "is there"
    assert output(box, "echo exists >&2; false", success_stderr="exists") == ""
    box.fails("cmd.run", "echo gone; false", success_stdout=["there"])


def test_runas_gets_the_login_environment(box, ada):
    write("/home/ada/.profile", "echo welcome\nexport FROM_PROFILE='two\nlines'\n")
    assert output(box, 'echo "$FROM_PROFILE" $HOME $PWD; id -Gn', runas="ada") == (
        "two\nlines /home/ada /home/ada\nada crew")
    assert output(box, "echo $FROM_PROFILE", runas="ada", env={"FROM_PROFILE": "x"}) == "x"
    assert output(box, "id -un; id -gn", runas="ada", group="other") == "ada\nother"
    assert output(box, "id -un; id -gn", group="other") == "root\nother"


def test_user_is_not_runas(box, ada):
    result = box.state("cmd.run", "id -un", user="ada")
    assert result["changes"]["stdout"] == "root"
    assert "runas" in result["warnings"][0]


def test_timeout_ends_the_process_group(box):
    command = "sleep 600 & echo $! >/w/pid; echo started; wait"
    result = box.state("cmd.run", command, timeout=2)
    assert result["result"] is False
    assert result["changes"]["stdout"].endswith("Timed out after 2 seconds")
    assert result["changes"]["stderr"] == "started"
    wait_until(lambda: not sh("ps -o stat= -p $(cat /w/pid) | grep -v Z", check=False))
    assert box.state("cmd.run", "sleep 600", timeout=0.1, ignore_timeout=True)["result"] is True


def test_daemons_and_background_commands_stay(box):
    sh("kill " + output(box, "sleep 600 & echo $!"))
    changes = box.state("cmd.run", "exec sleep 600", bg=True)["changes"]
    assert changes["retcode"] is None
    sh(f"kill {changes['pid']}")
    sh("kill %(pid)d" % box.call("cmd.run_bg", "exec sleep 600"))


def test_stateful(box):
    def state(command, **arguments):
        return box.state("cmd.run", command, **{"stateful": True, **arguments})

    quiet = state("echo changed=no comment=fine")
    assert (quiet["result"], quiet["changes"], quiet["comment"]) == (True, {}, "fine")
    changes = state("echo work; echo changed=yes key=\\'a b\\'")["changes"]
    assert (changes["stdout"], changes["key"]) == ("work", "a b")
    assert state("""echo '{"changed": true, "n": 2}'""")["changes"]["n"] == 2
    for bad in ("echo plain words", "echo [1]", "echo changed=maybe", "false"):
        assert state(bad)["result"] is False
    hidden = state("echo private; echo changed=yes key=1", hide_output=True)["changes"]
    assert (hidden["stdout"], hidden["key"]) == ("", "1")
    probed = state("touch /w/ran", stateful=[{"test_name": "echo changed=yes"}], test=True)
    assert probed["result"] is None and probed["changes"]
    assert not Path("/w/ran").exists()


def test_template(box):
    assert output(box, "echo {{ grains.id }} $PWD", cwd="/{{ 'w' }}", template="jinja") == "box /w"


def test_chroot_leaves_no_mounts(box):
    sh("""mkdir -p /w/r/bin /w/r/dev /w/r/proc /w/r/srv/salt; cp /bin/busybox /w/r/bin
          for file in $(ldd /bin/busybox | grep -o '/[^ ]*'); do cp --parents $file /w/r; done
          ln -s busybox /w/r/bin/sh""")
    command = "test -c /dev/null -a -d /proc/self -a -f /srv/salt/t.sls && echo /*"
    assert "/w" not in output(box, command, root="/w/r", binds=["/srv/salt"])
    assert box.call("cmd.run_chroot", "/w/r", "echo /b*")["stdout"] == "/bin"
    assert "/w/r" not in sh("cat /proc/mounts")


def test_waiting_states_run_only_when_told(box):
    box.tree({"s.sh": "echo script"})
    states = box.apply("""
        change: test.succeed_with_changes
        idle: {cmd.wait: [name: echo idle]}
        wait: {cmd.wait: [name: echo wait, watch: [change]]}
        watch: {cmd.watch: [name: echo watch, watch: [change]]}
        script: {cmd.wait_script: [source: 'salt://s.sh', watch: [change]]}""").states
    assert states["idle"]["changes"] == {}
    for name in ("wait", "watch", "script"):
        assert states[name]["changes"]["stdout"] == name


def test_script(box):
    box.tree({"s.sh": '#!/bin/sh\necho {{ word }} "$2" ${0##*.}; touch /w/ran\n'})
    changes = box.converge("cmd.script", "salt://s.sh", args="a 'b  c'", creates="/w/ran",
                           template="jinja", defaults={"word": "no"}, context={"word": "yes"})
    assert changes["stdout"] == "yes b  c sh"
    result = box.state("cmd.script", "any one two", source="/srv/salt/s.sh")
    assert result["changes"]["stdout"] == "{{ word }} two sh"
    assert not scratch_folders()


def test_missing_script(box):
    assert "salt://none" in box.fails("cmd.script", "salt://none", test=True)
    result = box.state("cmd.script", "salt://none")
    assert result["result"] is False and result["changes"]["cache_error"]


def test_script_is_private_to_its_user(box, ada):
    box.tree({"s": '#!/bin/sh\nid -un; stat -c "%U %a" "$0" "${0%/*}"\n'})
    result = box.state("cmd.script", "salt://s", runas="ada")
    assert result["changes"]["stdout"] == "ada\nada 500\nada 700"
    assert not scratch_folders()


@pytest.mark.parametrize("places", ["/tmp", "/tmp /var/tmp /dev/shm /run"])
def test_script_on_noexec_mounts(box, places):
    write("/srv/config/master", "thin_dir: /srv/thin\n")
    sh(f"for d in {places}; do mount --rbind $d $d; mount -o remount,bind,noexec $d; done")
    box.tree({"s": "#!/usr/bin/env python3\nprint(6 * 7)\n"})
    assert box.call("cmd.script", "salt://s")["stdout"] == "42"


def test_background_script_removes_itself(box):
    sh("mkfifo /w/go")
    box.tree({"s": '#!/bin/sh\nread word </w/go; cp "$0" /w/$word\n'})
    box.state("cmd.script", "salt://s", bg=True)
    sh("echo copy >/w/go")
    wait_until(lambda: not scratch_folders())
    assert Path("/w/copy").exists()


def test_functions_use_a_shell_only_from_the_command_line(box):
    assert box.call("cmd.run", "echo ab | rev") == "ba"
    assert box.render("""{{ [salt['cmd.run']('echo ab | rev'), salt['cmd.shell']('echo ab | rev'),
        salt['cmd.run'](['echo', 'a  b', 1])] }}""") == "['ab | rev', 'ba', 'a  b 1']"


def test_functions(box):
    ended = box.call("cmd.exec_code_all", "sh", "echo out; echo err >&2")
    assert (ended["stdout"], ended["stderr"], ended["retcode"]) == ("out", "err", 0)
    both = "echo out; echo err >&2"
    assert box.call("cmd.run", both) == "out\nerr"
    assert box.call("cmd.run_stdout", both) == "out"
    assert box.call("cmd.run_stderr", both) == "err"
    assert box.call("cmd.retcode", "exit 3", "ignore_retcode=True") == 3
    assert box.local("cmd.run", "exit 3").status != 0
    assert "exit status 3" in box.local("cmd.run", "exit 3", "raise_err=True").said
    assert box.call("cmd.exec_code", "sh", "echo $2", "args=[a, b c]") == "b c"
    assert box.call("cmd.which_bin", "[no-such-program, sh]") == "/usr/bin/sh"
    assert box.call("cmd.which", "no-such-program") is None
    assert box.call("cmd.has_exec", "sh") is True
    assert "/bin/sh" in box.call("cmd.shells")


def test_functions_render_templates(box):
    box.tree({"s": "exit {{ status }}"})
    assert box.call("cmd.run", "echo {{ grains.id }}", "template=jinja") == "box"
    assert box.call("cmd.script_retcode", "salt://s", "status=7", "ignore_retcode=True") == 7


def test_runas_may_start_where_it_could_not_go(box, ada):
    sh("mkdir -m 700 /w/closed; mkdir /w/closed/open; touch /w/closed/open/file")
    assert output(box, "ls", runas="ada", cwd="/w/closed/open") == "file"
