"""--guard with a real sshd: the master locks itself out, or goes away, and the host recovers."""
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from guard.support import WAITING, family, go_on, pause_in, report, sls, snapshot
from transport.support import (BRIEF_LIVENESS, ENDINGS, RELAY_PORT, SESSIONS, agent_pids,
                               allow_sudo, await_no_traces, is_sshd, kill, pids, start_relay,
                               traces)

CHANGE = "/w/conf: {file.managed: [contents: new]}\n"
SSHD_SCRIPT = """
    #!/bin/sh
    listener='^sshd: /usr/sbin/sshd'
    [ $1 = status ] && { pgrep -f "$listener" || exit 3; exit; }
    while pkill -f "$listener"; do sleep 0.01; done
    [ $1 = stop ] || /usr/sbin/sshd -f /run/sshd_config -E /run/sshd.log"""
RESTART = "\nsshd: {service.running: [watch: [file: /run/sshd_config]]}"
# Each has its states, and what the result gives as the reason.
LOCK_OUTS = {
    "sshd_config refuses": (
        "/run/sshd_config: {file.append: [text: DenyUsers deploy]}" + RESTART, "accepted no key"),
    "sshd_config is broken": (
        "/run/sshd_config: {file.append: [text: Nonsense]}" + RESTART, "Connection refused"),
    "a script edits sshd_config and restarts sshd": ("""
        /etc/ssh/more.conf: {file.managed: [contents: Banner none]}
        /w/script: {file.managed: [mode: 755, contents: [
            'echo DenyUsers deploy >>/etc/ssh/more.conf', /etc/init.d/sshd restart]]}
        . /w/script: cmd.run""", "accepted no key"),
    "authorized_keys": (
        "/etc/ssh/test_keys: {file.managed: [contents: '']}", "accepted no key"),
    "sudoers": (
        "/etc/sudoers.d/test: {file.managed: [contents: '']}", "sudo"),
    "iptables rejects new connections": (
        "shut: {iptables.append: [table: filter, chain: INPUT, protocol: tcp, dport: 22,"
        " match: tcp, tcp-flags: 'SYN,ACK SYN', jump: REJECT]}", "Connection refused"),
    "nftables drops everything": ("""
        wall: {nftables.table_present: [family: ipv4]}
        input: {nftables.chain_present: [table: wall, table_type: filter, hook: input, priority: 0]}
        shut: {nftables.append: [table: wall, chain: input, proto: tcp, dport: 22, jump: drop]}
        """, "login"),
}


def plain_ssh():
    return sh("ssh -o BatchMode=yes -o ControlPath=none deploy@127.0.0.1 sudo -n id -un")


def start(box, **settings):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy", "sudo": True, **settings})
    allow_sudo(defaults=", use_pty")
    write("/etc/init.d/sshd", SSHD_SCRIPT).chmod(0o755)
    write("/run/initctl", "")
    write("/w/conf", "old\n")


@pytest.mark.parametrize("way", LOCK_OUTS)
def test_plain_ssh_works_again_after_a_lock_out(box, way):
    start(box)
    sh("sed -i '1i Include /etc/ssh/more*.conf' /run/sshd_config; rm -f /etc/init.d/ssh")
    # A ControlMaster would let thinctl in whatever has been broken.
    write("/root/.ssh/config", "ControlPath /run/control")
    box.spawn("ssh", "-MN", "deploy@127.0.0.1")
    wait_until(Path("/run/control").exists)
    states, reason = LOCK_OUTS[way]
    box.tree({"t.sls": sls(CHANGE, states)})
    before = traces()
    # Where the host answers and refuses, nobody waits for the timeout.
    timeout = 60 if reason in ("accepted no key", "sudo") else 5
    run = box.thinctl("-w", "--guard", f"--guard-timeout={timeout}", "--out=json", "box",
                      "state.apply", "t")
    assert run.status == 20 and reason in report(run).partition("The host has")[0], run.said
    lasting = "Cannot be undone:\n  . /w/script (cmd.run)\n" if "script" in way else ""
    assert f"The host has rolled back.\n{lasting}Restored:\n  /w/conf" in report(run)
    assert run.states["/w/conf"]["__rolled_back__"] and Path("/w/conf").read_text() == "old\n"
    assert plain_ssh() == "root"
    await_no_traces(before, is_sshd)


def test_a_run_is_kept_after_one_new_login_to_the_same_machine(box):
    start(box, tty=True)
    box.tree({"t.sls": CHANGE + "/run/sshd_config: {file.append: [text: Banner none]}" + RESTART})
    words = "-w", "--guard", "--out=json", "box"
    before = traces()
    assert box.thinctl(*words, "state.apply", "t", "test=True").status == 0
    assert box.logins() == 1
    run = box.thinctl(*words, "state.apply", "t")
    assert run.status == 0 and "rollback" not in run.states, run.said
    assert box.logins() == 3 and Path("/w/conf").read_text() == "new\n"
    await_no_traces(before, is_sshd)

    # Without --rollback, a failed state is no reason to undo the others.
    box.tree({"t.sls": "/w/conf: file.absent\nbad: test.fail_without_changes"})
    assert "rollback" not in box.thinctl(*words, "state.apply", "t").states
    assert not Path("/w/conf").exists()

    # The operator's password would hide that the keys no longer work.
    box.tree({"t.sls": LOCK_OUTS["authorized_keys"][0]})
    assert "the first login did not need that" in report(box.thinctl(*words, "state.apply", "t"))

    # The address now leads to an sshd with the same keys, but with other processes.
    run = pause_in(box, sls(CHANGE, WAITING), "-w", "--guard", "--guard-timeout=8", "box")
    sh("/etc/init.d/sshd stop; : >/run/sshd.log")
    box.spawn("unshare", "--pid", "--kill-child", "--mount-proc", "/usr/sbin/sshd", "-D", "-f",
              "/run/sshd_config", "-E", "/run/sshd.log")
    wait_until(lambda: "Server listening" in Path("/run/sshd.log").read_text())
    assert "led to another machine" in report(go_on(run))
    assert not Path("/w/conf").exists()


def kill_login(*_):
    """As an sshd does that takes all that it has started with it."""
    shim = pids("/bin/sh -c marker")
    janitor, _, agent = family()
    kill([*pids(*SESSIONS), *shim, janitor, agent])


def interrupt_gently(run, _):
    run.signal(signal.SIGINT)
    run.await_message("Ctrl-C again")
    sh("touch /run/go")


GUARDED_ENDINGS = {
    **{name: end for name, (end, _) in ENDINGS.items()},
    "one Ctrl-C": interrupt_gently,
    "janitor killed": lambda *_: kill(family()[:1]),
    "all told to end": lambda *_: kill(family(), signal.SIGTERM),
    "login killed": kill_login,
}


def test_every_ending_rolls_back(box):
    start(box, port=RELAY_PORT, **BRIEF_LIVENESS)
    old = snapshot()
    tree = sls(CHANGE, "/w/d/new: {file.managed: [makedirs: True]}", WAITING, "last: test.nop")
    for name, end in GUARDED_ENDINGS.items():
        relay = start_relay(box)
        before = traces()
        run = pause_in(box, tree, "-w", "--guard", "box")
        assert snapshot() != old and len(agent_pids()) == 3
        end(run, relay)
        outcome = run.finish()
        await_no_traces(before, is_sshd)
        assert outcome.status != 0 and snapshot() == old, (name, outcome.said)
        if name != "SIGKILL":
            assert "The host has rolled back" in report(outcome) or (
                "The host rolls back by itself" in report(outcome)), name
        if name in ("agent killed", "one Ctrl-C"):
            assert outcome.states["/w/conf"]["__rolled_back__"], name
        relay.kill()
        relay.wait()
        kill(pids(*SESSIONS))
