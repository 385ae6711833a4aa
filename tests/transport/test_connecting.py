"""Time limits, retries, multiplexers and whatever else stands between thinctl and sshd."""
import json
import signal
import socket
from pathlib import Path

import pytest

from box import CONFIG, sh, write
from transport.support import (RELAY_PORT, Background, await_no_traces, kill, pids, start_relay,
                               traces)

MULTIPLEXED = "Host *\n ControlMaster auto\n ControlPath /run/mux\n ControlPersist 600\n"


def ping(box, *words):
    return box.thinctl("box", "test.ping", "--out=json", *words)


def test_a_server_that_never_speaks_meets_the_timeout(box):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT, "timeout": 0.5})
    with socket.create_server(("127.0.0.1", RELAY_PORT)):
        before = traces()
        run = ping(box)
    assert run.status == 20 and "no login within the timeout of 0.5 s" in run.value["stderr"]
    await_no_traces(before)


def test_connecting_is_retried(box):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT})
    run = Background(box, "box", "test.ping", "--retries=100", "-l", "info")
    run.await_message("trying again")
    start_relay(box)
    assert run.finish().value is True


def test_a_job_that_has_started_is_not_retried(box):
    box.start_sshd()
    run = box.thinctl("box", "cmd.run", "echo >>/w/ran; pkill -x ssh; sleep 901", "--retries=3")
    assert run.status == 20 and Path("/w/ran").read_text() == "\n" and box.logins() == 1


def test_descriptors_stay_flat_over_a_thousand_connections(box):
    wrapper = write("/w/ssh", """
        #!/bin/sh
        read -r _ _ _ master _ </proc/$PPID/stat
        cd /proc/$PPID/fd && worker=$(echo *) && cd /proc/$master/fd && echo $worker / * >>/w/seen
        exec ssh "$@"
        """)
    wrapper.chmod(0o755)
    hosts = {f"h{n}": {"host": "127.0.0.1", "port": 9} for n in range(980)}
    box.start_sshd(**hosts, **{f"up{n}": {"host": "127.0.0.1"} for n in range(8)},
                   **{f"retried{n}": {"host": "127.0.0.1", "port": 9, "retries": 2}
                      for n in range(4)}, last={"host": "127.0.0.1", "port": 9})
    run = box.thinctl("*", "test.ping", "--ssh-program=/w/ssh", "--max-procs=2", "--out=json")
    counts = [[len(side.split()) for side in line.split("/")]
              for line in Path("/w/seen").read_text().splitlines()]
    assert len(json.loads(run.stdout)) == 993 and len(counts) == 1001
    # Within the few that are open for a moment while a process starts.
    for side in (0, 1):
        assert max(count[side] for count in counts) <= min(count[side] for count in counts) + 6


def test_no_control_master_is_created(box):
    box.start_sshd()
    write("/root/.ssh/config", MULTIPLEXED)
    assert ping(box).value is True
    assert not Path("/run/mux").exists() and not pids("ssh ", "ssh:")


def test_a_healthy_control_master_is_used_and_a_stuck_one_is_bypassed(box):
    box.start_sshd(box={"host": "127.0.0.1", "timeout": 4})
    write("/root/.ssh/config", MULTIPLEXED)
    sh("ssh 127.0.0.1 true >/dev/null 2>&1")
    master = pids("ssh ", "ssh:")
    assert ping(box, "-w").value is True
    assert box.logins() == 1 and pids("ssh ", "ssh:") == master
    kill(master, signal.SIGSTOP)
    run = ping(box)
    assert run.value is True and "the ControlMaster at /run/mux does not answer" in run.stderr
    assert pids("ssh ", "ssh:") == master


def test_only_what_the_user_has_set_is_passed(box):
    box.start_sshd()
    write("/w/bin/ssh", '#!/bin/sh\necho "$@" >/w/argv\n/usr/bin/ssh "$@"\n').chmod(0o755)
    assert ping(box, "--ssh-program=/w/bin/ssh").value is True
    assert Path("/w/argv").read_text().partition(" exec ")[0] == (
        "-T -e none -o ControlMaster=no -o RemoteCommand=none -l root"
        " -o LogVerbose=*:kex_exchange_identification():*,*:userauth_pubkey():*,"
        "*:ssh_session2_open():* -- 127.0.0.1")


def test_a_config_file_options_a_jump_host_and_ipv6(box):
    box.start_sshd(box={"host": "inner", "ssh_options": ["SetEnv=LC_PAPER=A4"]},
                   six={"host": "[::1]"})
    box.restart_sshd("AcceptEnv LC_*")
    write("/w/config", "Host inner\n HostName 127.0.0.2\n ProxyJump 127.0.0.1\n")
    box.configure(ssh_config_file="/w/config")
    before = traces()
    run = box.thinctl("-w", "*", "environ.item", "[SSH_CONNECTION, LC_PAPER]", "--out=json")
    assert " 127.0.0.2 " in run.by_host["box"]["SSH_CONNECTION"]
    assert run.by_host["box"]["LC_PAPER"] == "A4"
    assert run.by_host["six"]["SSH_CONNECTION"].startswith("::1 ") and box.logins() == 3
    await_no_traces(before)


def test_a_certificate(box):
    box.start_sshd(box={"host": "127.0.0.1", "priv": "/w/key"})
    sh("""ssh-keygen -q -t ed25519 -N '' -f /w/ca; ssh-keygen -q -t ed25519 -N '' -f /w/key
          ssh-keygen -q -s /w/ca -I test -n root /w/key.pub; : >/etc/ssh/test_keys""")
    box.restart_sshd("TrustedUserCAKeys /w/ca.pub")
    assert ping(box).value is True


def test_remote_port_forwards(box):
    box.start_sshd()
    run = box.thinctl("box", "cmd.run", "ss -ltn", "--remote-port-forwards",
                      "7001:localhost:22,7002:localhost:22")
    assert ":7001" in run.stdout and ":7002" in run.stdout


def with_salt_key(box, sshd_settings):
    box.start_sshd()
    box.configure(pki_dir="/w/pki")
    sh("mkdir -p /w/pki/ssh; ssh-keygen -q -t ed25519 -N '' -f /w/pki/ssh/salt-ssh.rsa")
    box.restart_sshd("LogLevel VERBOSE\n" + sshd_settings)


def connections():
    return Path("/run/sshd.log").read_text().count("Connection from")


def test_salts_own_key_takes_no_try_from_the_users(box):
    with_salt_key(box, "MaxAuthTries 1")
    assert ping(box).value is True
    sh("mv /root/.ssh/id_ed25519 '/root/.ssh/key of 127.0.0.1'")
    write("/root/.ssh/config", 'IdentityFile "~/.ssh/key of %h"')
    assert ping(box).value is True and connections() == 2


def test_salts_own_key_is_offered_in_the_same_login_or_alone_if_that_has_no_room(box):
    with_salt_key(box, "MaxAuthTries 2")
    sh("cp /w/pki/ssh/salt-ssh.rsa.pub /etc/ssh/test_keys")
    assert ping(box).value is True and connections() == 1
    sh("ssh-keygen -q -t ecdsa -N '' -f /root/.ssh/id_ecdsa")
    assert ping(box).value is True and connections() == 3


@pytest.mark.parametrize("level", ["INFO", "QUIET"])
def test_a_refused_login_names_its_keys_and_is_not_retried(box, level):
    with_salt_key(box, "PasswordAuthentication no\nKbdInteractiveAuthentication no")
    write("/root/.ssh/config", f"LogLevel {level}")
    sh(": >/etc/ssh/test_keys")
    run = ping(box, "--retries=5", "-l", "debug")
    said, _, keys = run.value["stderr"].partition("ssh offered these keys:")
    assert [line.split()[0] for line in keys.strip().splitlines()] == [
        "/root/.ssh/id_ed25519", "/w/pki/ssh/salt-ssh.rsa"]
    assert "debug1" not in said and connections() == 1
    assert "running ssh -T " in run.stderr and "-i /w/pki/ssh/salt-ssh.rsa" in run.stderr


@pytest.mark.parametrize("level", ["INFO", "QUIET"])
def test_a_connection_that_is_dropped_before_the_greeting_is_tried_again(box, level):
    box.start_sshd(box={"host": "127.0.0.1", "ssh_options": [
        f"LogLevel={level}", "ProxyCommand=/w/proxy"]})
    write("/w/proxy", """
        #!/bin/sh
        mkdir /w/dropped 2>/dev/null || exec ssh -W 127.0.0.1:22 127.0.0.1
        read -r greeting
        """).chmod(0o755)
    run = box.thinctl("box", "-r", "echo out", "--out=json")
    assert (run.value["stdout"], run.value["stderr"]) == ("out\n", "")


def test_a_connection_that_is_closed_after_the_greeting_is_not(box):
    box.start_sshd(box={"host": "127.0.0.1", "ssh_options": ["ProxyCommand=/w/proxy"]})
    write("/w/proxy", "#!/bin/sh\necho >>/w/tries; read -r _; echo SSH-2.0-x\n").chmod(0o755)
    assert ping(box).status == 20 and Path("/w/tries").read_text() == "\n"


@pytest.mark.parametrize("settings, reason", [
    ({"host": "-oProxyCommand=touch /w/ran"}, "cannot be a host name"),
    ({"host": "a$(touch /w/ran)"}, "cannot be a host name"),
    ({"host": "a\x1b[2J"}, "cannot be a host name"),
    ({"user": "a`touch /w/ran`"}, "cannot be a user name"),
    ({"sudo": True, "sudo_user": "-s"}, "cannot be a sudo_user"),
    ({"set_path": "/bin;touch /w/ran"}, "set_path must be"),
    ({"thin_dir": "/w/'; touch /w/ran'"}, "thin_dir must be"),
    ({"sudo": "perhaps"}, "sudo must be True or False"),
])
def test_a_roster_value_cannot_become_an_option_or_shell_syntax(box, settings, reason):
    write(CONFIG / "roster", json.dumps({"box": {"host": "127.0.0.1", **settings}}))
    run = ping(box)
    assert run.status == 64 and reason in run.stderr and "\x1b" not in run.stderr


def test_an_odd_directory_is_only_a_name(box):
    box.start_sshd(box={"host": "127.0.0.1", "thin_dir": '/w/$(touch ran) `x` "*";'})
    assert ping(box).value is True
    assert sh("ls /w") == '$(touch ran) `x` "*";' and not Path("/root/ran").exists()
