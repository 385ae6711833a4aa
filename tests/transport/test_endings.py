"""However a run ends, and at whatever stage, nothing of it stays on either side."""
import os
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from transport.support import (BRIEF_LIVENESS, ENDINGS, RELAY_PORT, Background, agent_pids,
                               allow_sudo, await_no_traces, is_sshd, kill, pids, start_relay,
                               traces)

# It ignores TERM, and has a child in another process group and one in another session.
STUBBORN = "trap '' TERM; timeout 999 sleep 901 & setsid -w sleep 902 & sleep 903"


def has_begun():
    return len(pids("sleep 90")) == 3


def is_growing(pattern):
    return lambda: sh(f"find /var/tmp /w -name '{pattern}' -size +0", check=False)


def prepare(box, phase):
    """Returns the condition for the phase, and how many bytes the link carries before it slows."""
    box.tree({"t.sls": f"slow: {{cmd.run: [name: \"{STUBBORN}\"]}}"})
    if phase == "upload":
        return is_growing("upload"), 100_000
    if phase == "transfer":
        box.tree({"t.sls": "/w/big: {file.managed: [source: salt://big]}",
                  "big": os.urandom(40 << 20)})
        return is_growing(".thinctl-*"), os.path.getsize("/opt/thinctl/thinctl-agent")
    if phase == "render":
        box.pillar(f"slow: {{{{ salt['cmd.shell'](\"{STUBBORN}\") }}}}")
    return has_begun, float("inf")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("phase", ["upload", "render", "transfer", "command"])
def test_nothing_is_left(box, phase, ending):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT,
                        **(BRIEF_LIVENESS if ending == "link silent" else {})})
    reached, fast_bytes = prepare(box, phase)
    relay = start_relay(box, fast_bytes)
    end, status = ENDINGS[ending]
    before = traces()
    run = Background(box, "-W" if phase == "upload" else "-w", "box", "state.apply", "t")
    wait_until(reached)
    end(run, relay)
    outcome = run.finish()
    assert outcome.status == status, outcome.said
    await_no_traces(before, lambda trace: ending == "link silent" and is_sshd(trace))


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "SIGKILL", "link silent"])
@pytest.mark.parametrize("how", ["sudo", "sudo with use_pty", "raw"])
def test_nothing_is_left_under_sudo_or_of_a_raw_command(box, how, ending):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT, "user": "deploy", "sudo": True,
                        "tty": "use_pty" in how, **BRIEF_LIVENESS})
    allow_sudo(defaults=", use_pty")
    relay = start_relay(box)
    end, status = ENDINGS[ending]
    before = traces()
    run = Background(box, "-w", "box", "-r" if how == "raw" else "cmd.run", STUBBORN)
    wait_until(has_begun)
    end(run, relay)
    assert run.finish().status == status
    await_no_traces(before, lambda trace: ending == "link silent" and is_sshd(trace))


def test_sudo_is_not_left_with_input_that_nobody_reads(box):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT, "user": "deploy", "sudo": True,
                        "tty": True})
    allow_sudo(defaults=", use_pty")
    reached, fast_bytes = prepare(box, "transfer")
    start_relay(box, fast_bytes)
    before = traces()
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(reached)
    kill(agent_pids()[1:])
    assert run.finish().status == 20
    await_no_traces(before)


def test_a_second_signal_does_not_cut_the_shims_clean_up_short(box):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT})
    reached, fast_bytes = prepare(box, "upload")
    start_relay(box, fast_bytes)
    before = traces()
    run = Background(box, "-w", "box", "test.ping")
    wait_until(reached)
    shim = pids("/bin/sh -c marker")[:1]
    for number in (signal.SIGSTOP, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT):
        kill(shim, number)
    wait_until(lambda: not os.listdir("/var/tmp"))
    run.signal(signal.SIGTERM)
    run.finish()
    await_no_traces(before)


def test_a_template_that_only_computes_is_given_up_too(box):
    box.start_sshd()
    box.tree({"t.sls": "{% do salt['cmd.run']('touch /run/rendering') %}"
                       "{% for a in range(99999) %}{% for b in range(99999) %}"
                       "{% endfor %}{% endfor %}"})
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(Path("/run/rendering").exists)
    kill(pids("ssh "))
    assert "ended early" in run.finish().value["stderr"]


def test_the_first_ctrl_c_lets_the_running_state_end_and_starts_no_other(box):
    box.start_sshd(a={"host": "127.0.0.1"}, b={"host": "127.0.0.1"})
    box.tree({"t.sls": """
        first: {cmd.run: [name: 'touch /w/begun; until [ -e /w/go ]; do sleep 0.01; done']}
        touch /w/second: cmd.run"""})
    run = Background(box, "-w", "*", "state.apply", "t", "--max-procs=1", "-l", "debug")
    wait_until(Path("/w/begun").exists)
    run.signal(signal.SIGINT)
    run.await_message("told the host to stop")
    # The order is on its way; a state that takes a login's time lets it arrive.
    sh("ssh 127.0.0.1 touch /w/go")
    outcome = run.finish()
    results = outcome.by_host
    assert outcome.status == 130 and not Path("/w/second").exists()
    assert [(state["__id__"], state["result"]) for state in results["a"].values()] == [
        ("first", True), ("session", False)]
    assert "not started" in results["b"]["stderr"] and not os.listdir("/var/tmp")


def test_a_lost_host_names_the_state_whose_outcome_is_unknown(box):
    box.start_sshd()
    box.tree({"t.sls": "done: test.nop\nslow: {cmd.run: [name: sleep 901]}\nnever: test.nop"})
    run = Background(box, "box", "state.apply", "t")
    wait_until(lambda: pids("sleep 901"))
    kill(agent_pids()[1:])
    states = run.finish().states
    assert list(states) == ["done", "session"]
    assert "the outcome of 'slow' is unknown" in states["session"]["comment"]
    assert "signal 9" in states["session"]["comment"]


def test_a_command_that_times_out_takes_its_descendants_along(box):
    before = traces()
    assert "Timed out" in box.local("-W", "cmd.run", STUBBORN, "timeout=1").stdout
    await_no_traces(before)


def test_the_deadline_ends_a_run(box):
    box.start_sshd()
    before = traces()
    run = box.thinctl("-w", "box", "cmd.run", STUBBORN, "--deadline=2s")
    assert run.status == 20 and "deadline has passed" in run.stdout
    await_no_traces(before)


@pytest.mark.parametrize("words", [["cmd.run", "sleep 5"], ["-r", "sleep 5"], ["pillar.items"]])
def test_a_quiet_job_outlasts_the_liveness_limit(box, words):
    box.start_sshd(box={"host": "127.0.0.1", **BRIEF_LIVENESS})
    box.pillar("slow: {{ salt['cmd.run']('sleep 5') }}")
    run = box.thinctl("box", *words)
    assert run.status == 0, run.said


def test_a_reader_that_stalls_holds_up_no_signal(box):
    stalled, out = os.pipe()
    master = box.spawn("/opt/thinctl/thinctl", "--local", "cmd.run", "seq 200000", stdout=out)
    wait_until(lambda: os.read(stalled, 1))
    master.terminate()
    assert master.wait() == 143


def start_abandoned_write(box, *words):
    """A run with a command and a temporary file, both of which wait for ever."""
    box.start_sshd()
    box.tree({"t.sls": "/w/f: {file.managed: [contents: x, tmp_dir: /w, "
                       "check_cmd: 'sh -c \"exec sleep 901\"']}"})
    before = traces()
    run = Background(box, *words, "box", "state.apply", "t")
    wait_until(lambda: pids("sleep 901"))
    assert os.listdir("/w")
    return run, before


def test_the_shim_cleans_up_after_a_kill_of_agent_and_janitor(box):
    run, before = start_abandoned_write(box, "-w")
    kill(agent_pids())
    assert run.finish().status == 20
    await_no_traces(before)


@pytest.mark.parametrize("how", ["-w", "-W"])
@pytest.mark.parametrize("power_cut", [False, True])
def test_the_next_run_sweeps_up(box, how, power_cut):
    run, before = start_abandoned_write(box, how)
    victims = pids("/bin/sh -c marker") + agent_pids() + (pids("sleep 901") if power_cut else [])
    kill(victims, signal.SIGSTOP)
    kill(victims)
    assert run.finish().status == 20 and os.listdir("/var/tmp") and os.listdir("/w")
    assert box.thinctl("-W", "box", "test.ping").status == 0
    await_no_traces(before)


def test_a_sweep_leaves_alone_what_is_not_an_abandoned_run(box):
    run, _ = start_abandoned_write(box, "-W")
    write("/var/tmp/.root_abcdef_thin/notes", "mine").parent.chmod(0o700)
    during = traces()
    assert box.local("-W", "test.ping").status == 0
    assert during <= traces()
    run.signal(signal.SIGTERM)
    run.finish()


def test_a_daemon_lives_on_and_holds_neither_the_run_nor_the_lock(box):
    box.start_sshd()
    box.tree({"t.sls": "'sleep 901 & setsid sleep 902 &': cmd.run", "u.sls": "a: test.nop"})
    assert box.thinctl("-w", "box", "state.apply", "t").status == 0
    assert box.thinctl("-w", "box", "state.apply", "u", "queue=False").status == 0
    assert len(pids("sleep 90")) == 2 and not os.listdir("/var/tmp")
