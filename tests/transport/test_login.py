"""Passwords, passphrases, PINs and host keys."""
import os
from pathlib import Path

import pytest

from box import sh, wait_until, write
from terminal import Terminal
from transport.support import Background, allow_sudo, await_no_traces, pids, traces

PASSWORD = "open sesame"
SOFTHSM = "/usr/lib/softhsm/libsofthsm2.so"


def fleet(**settings):
    return {name: {"host": "127.0.0.1", **settings} for name in ("a", "b", "c")}


def passwords_only(box, method="password", /, **roster):
    box.start_sshd(**roster)
    allow_sudo()
    sh(": >/etc/ssh/test_keys")
    box.restart_sshd("UsePAM yes\nKbdInteractiveAuthentication yes\nPasswordAuthentication no"
                     if method != "password" else "KbdInteractiveAuthentication no")


def sshd_log():
    return Path("/run/sshd.log").read_text()


def everything_visible():
    return sh("""cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n'
                 grep -rsI 'ses[a]me' /var/tmp /tmp /w /var/log/auth.log /var/cache/salt""",
              check=False)


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
@pytest.mark.parametrize("source", ["roster", "option"])
def test_a_password_is_in_no_argument_environment_log_or_file(box, method, source):
    in_roster = {"passwd": PASSWORD} if source == "roster" else {}
    passwords_only(box, method, box={"host": "127.0.0.1", "user": "deploy", **in_roster})
    run = Background(box, "box", "cmd.run", "sleep 901; echo ok", "-l", "debug",
                     "--log-file=/w/log", *([] if in_roster else ["--passwd", PASSWORD]))
    wait_until(lambda: pids("sleep 901"))
    assert "sesame" not in everything_visible()
    sh("pkill -x sleep")
    outcome = run.finish()
    assert outcome.value.endswith("ok") and "sesame" not in outcome.said + everything_visible()


def test_a_refused_password_is_never_tried_again(box):
    passwords_only(box, box={"host": "127.0.0.1", "user": "deploy", "passwd": "wrong"})
    before = traces()
    run = box.thinctl("box", "test.ping", "--retries=3")
    assert run.status == 20 and "the host refused the password" in run.stdout
    await_no_traces(before)
    assert sshd_log().count("Failed password") == 1


def test_without_a_password_or_a_terminal_the_login_fails_at_once(box):
    passwords_only(box)
    run = box.thinctl("box", "test.ping")
    assert "asks for a password: there is no terminal to ask on" in run.stdout
    assert "Failed password" not in sshd_log()


@pytest.mark.parametrize("words", [["--askpass"], []])
def test_the_terminal_is_asked_once_for_the_fleet(box, words):
    passwords_only(box, **fleet(user="deploy"))
    terminal = Terminal(box, "*", "test.ping", *words)
    terminal.answer("ssh password", PASSWORD + "\n")
    assert terminal.finish() == 0
    assert terminal.text.count("password") == 1 and PASSWORD not in terminal.text


@pytest.mark.parametrize("words", [["--askpass"], []])
def test_ctrl_c_at_a_prompt_restores_the_terminal(box, words):
    passwords_only(box, **fleet(user="deploy"))
    before = traces()
    terminal = Terminal(box, "*", "test.ping", *words)
    terminal.answer("ssh password", "\x03")
    assert terminal.finish() == 130
    await_no_traces(before)


def test_the_users_own_askpass_stands_in_for_a_terminal(box, monkeypatch):
    passwords_only(box, **fleet(user="deploy"))
    write("/w/askpass", f"#!/bin/sh\necho >>/w/asked; echo {PASSWORD}\n").chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", "/w/askpass")
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert box.thinctl("*", "test.ping").status == 0
    assert Path("/w/asked").read_text() == "\n"


def test_a_jump_host_does_not_get_the_hosts_password(box):
    passwords_only(box, box={"host": "127.0.0.2", "user": "deploy", "passwd": PASSWORD,
                             "ssh_options": ["ProxyJump=deploy@127.0.0.1"]})
    run = box.thinctl("box", "test.ping")
    assert "ssh asks for a jump host's password" in run.stdout
    assert "Accepted" not in sshd_log()
    terminal = Terminal(box, "box", "test.ping")
    terminal.answer("deploy@127.0.0.1's password", PASSWORD + "\n")
    assert terminal.finish() == 0


def test_a_jump_hosts_wrong_password_is_tried_once_for_the_fleet(box):
    passwords_only(box, **fleet(ssh_options=["ProxyJump=deploy@127.0.0.2"]))
    terminal = Terminal(box, "*", "test.ping")
    terminal.answer("deploy@127.0.0.2's password", "wrong\n")
    assert terminal.finish() == 20 and sshd_log().count("Failed password") == 1


def test_a_wrapper_that_stays_around_ssh_still_gets_the_password_through(box):
    passwords_only(box, box={"host": "127.0.0.1", "user": "deploy", "passwd": PASSWORD,
                             "ssh_program": "/w/ssh"})
    write("/w/ssh", '#!/bin/sh\nssh "$@"\nexit\n').chmod(0o755)
    assert box.thinctl("box", "test.ping").status == 0


@pytest.mark.parametrize("version, reason", [
    ("OpenSSH_8.4p1 Debian-5", "/w/ssh is OpenSSH 8.4; before 8.5"),
    ("another 9.9", "/w/ssh -V names no version of OpenSSH")])
def test_an_ssh_that_does_not_mark_a_servers_prompts_gets_no_secret(box, version, reason):
    passwords_only(box, box={"host": "127.0.0.1", "user": "deploy", "passwd": PASSWORD,
                             "ssh_program": "/w/ssh"})
    write("/w/ssh", f"""
        #!/bin/sh
        case $* in
        -V) echo {version} >&2 ;;
        *LogVerbose*) echo command-line: line 0: Bad configuration option: logverbose >&2
            exit 255 ;;
        *) exec ssh "$@" ;;
        esac
        """).chmod(0o755)
    run = box.thinctl("box", "test.ping")
    assert run.status == 20 and reason in run.stdout and "password for" not in sshd_log()
    sh("cp /root/.ssh/id_ed25519.pub /etc/ssh/test_keys")
    assert box.thinctl("box", "test.ping").status == 0


def test_a_passphrase(box):
    box.start_sshd(**fleet())
    sh("ssh-keygen -q -p -P '' -N 'pass phrase' -f /root/.ssh/id_ed25519")
    assert box.thinctl("*", "test.ping", "--priv-passwd", "pass phrase").status == 0
    assert "the passphrase is wrong" in box.thinctl("a", "test.ping", "--priv-passwd=no").stderr
    terminal = Terminal(box, "*", "test.ping")
    terminal.answer("Enter passphrase", "pass phrase\n")
    assert terminal.finish() == 0 and terminal.text.count("Enter passphrase") == 1


def test_a_pkcs11_pin_and_a_wrong_one_is_tried_on_one_host_only(box):
    box.start_sshd(**fleet(ssh_options=[f"PKCS11Provider={SOFTHSM}"], ssh_program="/w/ssh"))
    # SoftHSM rewrites its token at each login, and fails whoever reads it meanwhile.
    write("/w/ssh", """
        #!/bin/sh
        cp -a /var/lib/softhsm/tokens /w/$$
        echo "directories.tokendir = /w/$$" >/w/$$.conf
        SOFTHSM2_CONF=/w/$$.conf exec ssh "$@"
        """).chmod(0o755)
    box.restart_sshd("PasswordAuthentication no\nKbdInteractiveAuthentication no")
    sh(f"""softhsm2-util --init-token --free --label test --pin 4711 --so-pin 0815
           pkcs11-tool --module {SOFTHSM} -l --pin 4711 -k --key-type rsa:2048 --id 01
           ssh-keygen -D {SOFTHSM} >/etc/ssh/test_keys""")
    assert box.thinctl("*", "test.ping", "--priv-passwd=4711").status == 0
    run = box.thinctl("*", "test.ping", "--priv-passwd=1234")
    assert run.status == 20 and run.stdout.count("is not tried again") == 2
    terminal = Terminal(box, "*", "test.ping")
    terminal.answer("Enter PIN", "4711\n")
    assert terminal.finish() == 0 and terminal.text.count("Enter PIN") == 1


def test_an_unknown_host_key(box):
    box.start_sshd()
    known = write("/root/.ssh/known_hosts", "")
    run = box.thinctl("box", "test.ping", "--retries=2")
    assert run.status == 20 and "SHA256:" in run.stdout and "-i would accept it" in run.stdout
    assert box.thinctl("box", "test.ping", "--no-host-keys").status == 0
    for answer, status in (("no", 20), ("yes", 0)):
        assert known.read_text() == ""
        terminal = Terminal(box, "box", "test.ping")
        terminal.answer("continue connecting", answer + "\n")
        assert terminal.finish() == status
    assert known.read_text() != ""


def test_dash_i_accepts_a_new_key_but_not_a_changed_one(box):
    box.start_sshd()
    write("/root/.ssh/known_hosts", "")
    assert box.thinctl("-i", "box", "test.ping").status == 0
    sh("echo 127.0.0.1 $(cat /root/.ssh/id_ed25519.pub) >/root/.ssh/known_hosts")
    run = box.thinctl("-i", "box", "test.ping")
    assert run.status == 20 and "HAS CHANGED" in run.stdout
    assert box.thinctl("--no-host-keys", "box", "test.ping").status == 0


def test_key_deploy(box):
    passwords_only(box, box={"host": "127.0.0.1", "user": "deploy", "sudo": True})
    box.configure(pki_dir="/w/pki")
    keys = write("/home/deploy/.ssh/authorized_keys", "# no newline")
    sh("chown -R deploy /home/deploy/.ssh")
    assert box.thinctl("box", "state.apply", "--test", "--key-deploy").status == 64
    for _ in range(2):
        assert box.thinctl("box", "test.ping", "--key-deploy", "--passwd", PASSWORD).status == 0
    assert box.thinctl("box", "test.ping").status == 0
    assert [line.split()[0] for line in keys.read_text().splitlines()] == ["#", "ssh-rsa"]
    assert os.stat("/w/pki/ssh/salt-ssh.rsa").st_mode & 0o777 == 0o600
