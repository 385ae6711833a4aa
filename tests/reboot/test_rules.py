"""When a run reboots and when it does not. A stand-in for shutdown gives the sandbox a boot ID."""
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from bundle.support import build, require_static_engine, run_bundle
from system.support import calls, stand_in
from terminal import Terminal
from transport.support import Background, allow_sudo, await_no_traces, traces

NEW_BOOT = "cat /proc/sys/kernel/random/uuid >/run/boot_id"
REBOOT = "shutdown -r now"


@pytest.fixture(autouse=True)
def shutdown(box):
    sh(f"{NEW_BOOT}; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id")
    stand_in("reboot", "exit 1")
    stand_in("shutdown", NEW_BOOT)


def over_ssh(box, sls, *words):
    box.tree({"t.sls": sls})
    return box.thinctl("--out=json", *words, "box", "state.apply", "t")


def outcomes(run):
    return {name: state["result"] for name, state in run.states.items()}


def test_only_if_needed_asks_the_system(box):
    def verdict():
        return box.state("system.reboot", "it", only_if_needed=True, test=True)

    sh("mkdir -p /boot /lib/modules/999.1-headers/build; touch /boot/vmlinuz-1.0 /boot/vmlinuz-lts")
    assert (verdict()["result"], verdict()["comment"]) == (True, "No reboot is needed")
    # The time of the boot is known only to a second, and what is as old may have been there before.
    started = int(Path("/boot/vmlinuz-1.0").stat().st_ctime)
    wait_until(lambda: write("/run/now", "x").stat().st_ctime >= started + 2)
    for path, reason in {"/run/reboot-required": "/run/reboot-required exists",
                         "/boot/vmlinuz-999.2": "the kernel 999.2 is installed",
                         "/lib/modules/999.3/kernel": "the kernel 999.3 is installed"}.items():
        write(path, "")
        assert verdict()["result"] is None
        assert reason in verdict()["comment"] and verdict()["comment"].endswith("Would reboot")
        Path(path).unlink()
    stand_in("needs-restarting", "echo Core libraries have been updated; exit 1")
    assert "needs-restarting says so" in verdict()["comment"]
    stand_in("needs-restarting", "echo no database >&2; exit 1")
    assert verdict()["result"] is False and "no database" in verdict()["comment"]
    stand_in("needs-restarting")
    assert box.state("system.reboot", "it", only_on_pending_reboot=True)["changes"] == {}
    dry = box.apply("""
        upgrade: {cmd.run: [name: 'true']}
        it: {system.reboot: [only_if_needed: True]}""", "test=True").states["it"]
    assert dry["comment"] == "Would reboot if the earlier changes call for it"
    assert REBOOT not in calls()


def test_runs_that_cannot_go_on_take_only_a_last_reboot(box):
    early = "touch /w/ran: cmd.run\n"
    for words, sls in [
            ([], "r: system.reboot\nz: test.nop"),
            (["--async"], "z: {test.nop: [require: [r]]}\nr: {system.reboot: [order: last]}"),
            ([], "r: {module.run: [system.reboot: [], parallel: True]}\nz: test.nop")]:
        run = box.apply(early + sls, *words)
        assert run.status != 0 and "t.sls:" in run.value[0], run.said
        assert "cannot go on after a reboot, and 'z' follows" in run.value[0]
    assert not Path("/w/ran").exists() and calls() == []

    stand_in("shutdown", "ls -A /var/tmp /w >/run/seen")
    run = box.apply("""
        listens: {system.reboot: [listen: [z]]}
        later: {module.run: [system.reboot: [at_time: 5]]}
        heard: {cmd.wait: [name: touch /w/heard, listen: [z]]}
        r: {system.reboot: [require: [z], message: new kernel, timeout: 0.1, in_seconds: True]}
        z: test.succeed_with_changes""", "-w")
    assert run.status == 0 and run.states["r"]["changes"] == {"reboot": True}, run.said
    assert calls() == ["shutdown -r 5", REBOOT]
    assert sh("cat /run/seen").split() == ["/var/tmp:", "/w:", "heard"]

    stand_in("shutdown", "echo not now; exit 1")
    run = box.apply("r: {system.reboot: [message: new kernel]}")
    assert run.status != 0 and "not now" in run.states["session"]["comment"]
    assert calls()[-1] == f"{REBOOT} new kernel"
    job = box.apply("r: system.reboot", "--async").value
    wait_until(lambda: "not now" in box.local("jobs.lookup", job).said)


def test_a_bundle_takes_only_a_last_reboot(box):
    require_static_engine()
    box.tree({"early.sls": "r: system.reboot\nz: test.nop",
              "last.sls": "include: [python]\nr: system.reboot",
              "python.sls": "#!py\ndef run():\n    return {'z': 'test.nop'}\n"})
    build("early")
    assert "a bundle cannot go on after a reboot" in run_bundle().value[0]
    build("last")
    stand_in("shutdown", "ls -A /var/tmp >/run/seen")
    assert run_bundle("--test").states["r"]["comment"] == "Would reboot" and calls() == []
    run = run_bundle()
    assert (run.status, run.stderr, calls()) == (0, "", [REBOOT]), run.said
    assert sh("cat /run/seen") == ""


def test_what_must_not_reboot(box):
    box.start_sshd()
    sls = """
        kernel: test.succeed_with_changes
        r: {system.reboot: [listen: [kernel]]}
        m: {module.wait: [system.reboot: [], test.true: [], listen: [kernel]]}
        grub: {test.fail_without_changes: [failhard: True]}"""
    for run in over_ssh(box, sls), box.apply(sls):
        for name, changes in ("listener_r", {}), ("listener_m", {"test.true": True}):
            state = run.states[name]
            assert (state["result"], state["changes"]) == (False, changes), run.said
            assert state["comment"].endswith("Not rebooted: the run has stopped")

    for argument, why in [("message: -c, only_if_needed: True", "not start with '-'"),
                          (f"message: {'x' * 9999}, watch: [kernel]", "less than"),
                          ("timeout: -1, listen: [kernel]", "must not be negative")]:
        run = box.apply(f"kernel: test.nop\nr: {{system.reboot: [{argument}]}}")
        assert why in run.states["r"]["comment"]
    for sls in ["it: {test.nop: [unless: [fun: system.reboot]]}",
                "{% do salt['system.shutdown'](5) %}"]:
        assert "a dry run does not stop" in box.apply(sls, "test=True").said
    assert calls() == []


def test_a_host_that_refuses_or_never_goes_down(box):
    box.start_sshd()
    before = traces()
    sls = """
        r: {system.reboot: [timeout: %s]}
        next: {test.nop: [require: [r]]}
        undrain: {test.succeed_with_changes: [onfail: [r]]}"""
    stand_in("shutdown", "echo inhibited by backup; exit 1")
    run = over_ssh(box, sls % 100, "-w", "--rollback")
    assert "were committed" in run.states["r"]["comment"], run.said
    run = over_ssh(box, sls % 100, "-w")
    assert outcomes(run) == {"r": False, "next": False, "undrain": True}, run.said
    assert "inhibited by backup" in run.states["r"]["comment"] and not run.states["r"]["changes"]

    stand_in("shutdown")
    run = over_ssh(box, sls % 1, "-w")
    assert run.status == 20 and outcomes(run) == {"r": False, "session": False}
    assert "not back within 1 s: it has not gone down" in run.states["r"]["comment"]
    run = over_ssh(box, sls % 100, "-w", "--deadline=4")
    assert run.status != 0 and "deadline" in run.said

    box.tree({"t.sls": sls % 100})
    waiting = Background(box, "-w", "-l", "info", "box", "state.apply", "t")
    waiting.await_message("it has not gone down")
    assert "busy" in box.thinctl("-w", "box", "state.apply", "t", "queue=False").said
    waiting.signal(signal.SIGKILL)
    await_no_traces(before)


def test_new_logins_ask_nothing_and_pass_a_dead_control_master(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy", "sudo": True, "tty": True})
    allow_sudo("ALL")
    write("/root/.ssh/config", "ControlPath /run/control")
    box.spawn("sh", "-c", "echo $$ >/run/control.pid; exec ssh -MN deploy@127.0.0.1")
    wait_until(Path("/run/control").exists)
    stand_in("shutdown", f"""touch /run/nologin; {NEW_BOOT}
        (sleep 0.5; kill -STOP $(cat /run/control.pid); sleep 2; kill $PPID; rm /run/nologin
        ) >/dev/null 2>&1 &""")
    box.tree({"t.sls": "kernel: system.reboot\ntest ! -e /run/nologin: cmd.run"})
    terminal = Terminal(box, "--confirm", "box", "state.apply", "t")
    terminal.answer("sudo password", "open sesame\n")
    terminal.expect("Would reboot")
    terminal.answer("Apply", "yes\n")
    assert terminal.finish() == 0, terminal.text
    assert "kernel (rebooting)" in terminal.text and terminal.text.count("sudo password") == 1


def test_changes_are_committed_before_a_reboot(box):
    box.start_sshd()
    run = over_ssh(box, """
        /w/before: file.managed
        r: {module.run: [system.reboot: []]}
        /w/after: file.managed
        check: test.fail_without_changes""", "--guard", "--rollback")
    assert sh("ls /w") == "before" and calls() == [REBOOT], run.said
    assert "were committed" in run.states["r"]["comment"]
    assert "no readable log" in run.states["r"]["comment"]

    lock_out = "/etc/ssh/test_keys: {file.managed: [contents: nobody]}"
    for option, state, why in [("--rollback", "check: test.fail_without_changes", "A state failed"),
                               ("--guard", lock_out, "A new login failed")]:
        run = over_ssh(box, f"/w/undone: file.managed\n{state}\nr: system.reboot", option)
        assert run.states["r"]["result"] is False and why in run.states["r"]["comment"], run.said
        assert sh("ls /w") == "before" and calls() == [REBOOT]


def test_reboot_if_needed_ends_a_run_that_has_not_failed(box):
    box.start_sshd()
    stand_in("shutdown", f"rm /run/reboot-required; {NEW_BOOT}")
    sls = """
        all: {test.succeed_with_changes: [require: [id: 'reboot-*']]}
        heard: {cmd.wait: [name: touch /run/reboot-required, listen: [all]]}
        """
    run = over_ssh(box, sls + "broken: test.fail_without_changes", "--reboot-if-needed")
    assert "Not rebooted, since a state has failed" in run.states["reboot-if-needed"]["comment"]
    sh("rm /run/reboot-required")
    run = over_ssh(box, sls, "--reboot-if-needed")
    assert run.status == 0 and list(run.states)[-1] == "reboot-if-needed", run.said
    assert calls() == [REBOOT] and "Rebooted" in run.states["reboot-if-needed"]["comment"]
    run = over_ssh(box, "it: test.nop", "--reboot-if-needed")
    assert run.states["reboot-if-needed"]["comment"] == "No reboot is needed"
    sh("touch /run/reboot-required")
    run = over_ssh(box, "reboot-if-needed: {system.reboot: [only_if_needed: True]}",
                   "--reboot-if-needed")
    assert [state["changes"] for state in run.value.values()] == [{"reboot": True}, {}]
    assert box.thinctl("--reboot-if-needed", "box", "test.ping").status == 64


def test_a_saved_plan_holds_across_a_reboot(box):
    box.start_sshd()
    box.tree({"conf": "{{ grains.id }}\n"})
    run = over_ssh(box, """
        r: system.reboot
        /w/conf: {file.managed: [source: salt://conf, template: jinja]}""",
                   "--reboot-if-needed", "--save-plan=/run/plan")
    assert run.states["r"]["comment"] == "Would reboot" and calls() == []
    run = box.thinctl("--out=json", "--apply-plan=/run/plan")
    assert outcomes(run) == {"r": True, "/w/conf": True, "reboot-if-needed": True}, run.said
    assert sh("cat /w/conf") == "box" and calls() == [REBOOT]
    assert "Rebooted" in box.thinctl("--history", "--state=r").said


def test_an_orchestration_waits_for_the_next_boot(box):
    box.start_sshd()
    wait = "salt.wait_for_event: [name: salt/minion/*/start, id_list: [box], timeout: %d]"
    box.tree({"kernel.sls": "r: system.reboot", "orch.sls": f"""
        function: {{salt.function: [name: system.reboot, tgt: box]}}
        back: {{{wait % 100}}}
        state: {{salt.state: [tgt: box, sls: kernel]}}
        back already: {{{wait % 100}}}
        command: {{salt.function: [name: cmd.run, tgt: box, arg: ['{REBOOT}']]}}
        back again: {{{wait % 100}}}
        never: {{{wait % 1}}}"""})
    before = traces()
    run = box.thinctl("--out=json", "-w", "--reboot-if-needed", "--orchestrate", "orch")
    assert [name for name, result in outcomes(run).items() if not result] == ["never"], run.said
    assert "it has not gone down" in run.said and calls() == 3 * [REBOOT]
    await_no_traces(before)
    assert run.stdout.count("No reboot is needed") == 1
