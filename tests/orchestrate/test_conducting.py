"""Running an orchestration's steps: logins, waves, locks, and how the run ends."""
import json
import re
import signal
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, Run, sh, wait_until, write
from records import recorded_text
from terminal import Terminal
from transport.support import (Background, agent_pids, allow_sudo, await_no_traces, is_sshd, kill,
                               kill_agent, pids, traces)

QUESTION = "Run this orchestration? [y/N] "
NOTE = "note: {cmd.run: [name: 'echo {{ grains.id }}:{{ pillar.word }} >>/w/log']}"
PAUSE = "'touch /run/waiting; until [ -e /run/go ]; do sleep 0.01; done'"


def start(box, count, **keys):
    box.start_sshd(**{f"h{n}": {"host": "127.0.0.1", **keys} for n in range(count)})
    box.tree({"note.sls": NOTE})


def orchestrate(box, sls, *words):
    box.tree({"o.sls": sls})
    return box.thinctl("--orchestrate", "o", "--out=json", *words)


def pause_in(box, sls, *words):
    box.tree({"o.sls": sls})
    run = Background(box, "--orchestrate", "o", *words)
    wait_until(lambda: Path("/run/waiting").exists() or run.process.poll() is not None)
    assert run.process.poll() is None, run.finish().said
    return run


def log():
    return sh("cat /w/log; rm /w/log").split()


def test_each_step_has_its_own_settings_and_facts_in_one_login(box):
    start(box, 3, ssh_pre_flight=str(write("/run/pre", "echo once >>/w/pre\n")))
    write("/srv/pillar/top.sls", "base: {'h*': [main]}")
    write("/srv/pillar/main.sls", "word: {{ grains.get('colour', 'none') }}\nid: {{ grains.id }}")
    box.configure(file_roots={"base": ["/srv/salt"], "dev": ["/srv/salt/dev"]})
    box.tree({"dev/note.sls": NOTE.replace(":{{", ":dev:{{")})
    run = orchestrate(box, """
        nobody:
          salt.state: [tgt: 'colour:red', tgt_type: grain, sls: note, expect_minions: False]
        listed:
          salt.state: [tgt: [h2, h0], tgt_type: list, sls: note, batch: 1, pillar: {word: one}]
        dry: {salt.state: [tgt: h1, sls: note, test: True]}
        paint: {salt.function: [name: grains.setval, tgt: h1, arg: [colour, red]]}
        fresh: {salt.state: [tgt: 'G@colour:red and I@id:h1', tgt_type: compound, sls: note]}
        other: {salt.state: [tgt: 'id:h0', tgt_type: pillar, sls: note, saltenv: dev]}
        some: {salt.function: [name: test.ping, tgt: 'h.', tgt_type: pcre, subset: 2]}
        """, "--max-procs=2", "--pre-flight")
    assert run.status == 0, run.said
    assert log() == ["h2:one", "h0:one", "h1:red", "h0:dev:red"]
    assert len(run.states["some"]["changes"]["ret"]) == 2
    assert box.logins() == 3 and sh("cat /w/pre").split() == ["once"] * 3 and not agent_pids()


def test_the_mine_shares_the_logins_and_follows_the_steps(box):
    start(box, 3, mine_functions={"word": [{"mine_function": "cmd.run"}, "cat /w/word"]})
    box.tree({"ask.sls": """
        echo {{ salt['mine.get']('h[12]', 'word').values() | join(',') }} >>/w/log: cmd.run"""})
    write("/w/word", "old")
    run = orchestrate(box, """
        before: {salt.state: [tgt: h0, sls: ask]}
        change: {salt.function: [name: cmd.run, tgt: h1, arg: [echo new >/w/word]]}
        after: {salt.state: [tgt: h0, sls: ask]}
        other: {salt.function: [name: test.ping, tgt: h2]}""", "-w")
    assert run.status == 0 and log() == ["old,old", "new,old"] and box.logins() == 3, run.said


def test_waves_stop_after_a_failure_that_the_step_does_not_allow(box):
    start(box, 4)
    step = """
        it:
          salt.function:
            - name: match.glob
            - arg: ['h[03]']
            - tgt: 'h*'
            - batch: 1,2,100%%
            - %s
        """
    run = orchestrate(box, step % "allow_fail: 1", "--out=nested")
    assert run.status == 20 and box.logins() == 3
    assert re.search(r"succeeded +1  h0\nfailed +2  h1, h2\nskipped +1  h3\nTo repeat", run.stderr)
    run = orchestrate(box, step % "allow_fail: 1\n            - fail_minions: [h2]")
    assert run.status == 0 and run.states["it"]["changes"]["ret"]["h3"] is True
    run = orchestrate(box, "it: {salt.function: [name: test.ping, tgt: 'h0', batch: '0,x']}")
    assert run.status == 20 and "batch" in run.stdout and box.logins() == 7
    write(CONFIG / "roster", "down: {host: 127.0.0.1, port: 1}")
    run = orchestrate(box, "it: {salt.state: [tgt: down, sls: note]}", "--detailed-exitcode")
    assert run.status & 12 == 12


def test_parallel_steps_meet_but_take_turns_on_one_host(box):
    start(box, 2)
    step = "%s: {salt.function: [name: cmd.run, tgt: %s, parallel: True, arg: ['%s']]}\n"
    meet = "touch /w/%s; until [ -e /w/%s ]; do sleep 0.01; done"
    alone = "mkdir /w/mine && sleep 0.2 && rmdir /w/mine"
    run = orchestrate(box, step % ("a", "h0", meet % ("a", "b")) + step % ("c", "h0", alone)
                      + step % ("d", "h0", alone) + step % ("b", "h1", meet % ("b", "a")))
    assert run.status == 0 and len(run.states) == 4 and box.logins() == 2, run.said


def test_the_lock_is_held_between_steps_and_each_step_has_its_queue(box):
    start(box, 1, user="deploy")
    box.tree({"nop.sls": "it: test.nop", "pause.sls": "it: {cmd.run: [name: %s]}" % PAUSE})
    sh("chmod 1777 /run")
    run = pause_in(box, """
        ping: {salt.function: [name: test.ping, tgt: h0]}
        first: {salt.state: [tgt: h0, sls: nop]}
        between: {cmd.run: [name: %s]}
        """ % PAUSE)
    cron = box.thinctl("h0", "state.apply", "nop", "--cron")
    assert cron.status == 20 and "busy with an orchestration" in cron.said
    sh("touch /run/go")
    assert run.finish().status == 0 and box.logins() == 2

    sh("rm /run/go /run/waiting")
    other = Background(box, "h0", "state.apply", "pause")
    wait_until(Path("/run/waiting").exists)
    box.tree({"o.sls": """
        ping: {salt.function: [name: test.ping, tgt: h0]}
        hasty: {salt.state: [tgt: h0, sls: nop, queue: False]}
        patient: {salt.state: [tgt: h0, sls: nop]}"""})
    run = Background(box, "--orchestrate", "o")
    run.await_message("waiting: the host is busy")
    sh("touch /run/go")
    results = [state["result"] for state in run.finish().states.values()]
    assert results == [True, False, True] and other.finish().status == 0


def test_a_lost_login_is_replaced_and_descriptors_limit_the_kept_ones(box):
    start(box, 5)
    steps = """
        one: {salt.state: [tgt: '%s', sls: note, pillar: {word: one}]}
        between: {cmd.run: [name: %s]}
        two: {salt.state: [tgt: '%s', sls: note, pillar: {word: two}]}"""
    run = pause_in(box, steps % ("h0", PAUSE, "h0"))
    kill(pids("ssh "))
    sh("touch /run/go")
    run = run.finish()
    assert run.status == 0 and "h0: the login was lost while it waited" in run.stderr, run.said
    assert log() == ["h0:one", "h0:two"] and box.logins() == 2
    box.tree({"o.sls": steps % ("*", PAUSE, "*")})
    said = sh(f"prlimit --nofile=24 {THINCTL} -c {CONFIG} --orchestrate o --max-procs=2 2>&1")
    assert said.count("keep their logins") == 1 and len(log()) == 10 and box.logins() > 7


@pytest.mark.parametrize("ending, status", [("gently", 130), ("twice", 130), ("deadline", 20),
                                            ("kill", -9)])
def test_every_ending_wipes_all_hosts_and_starts_nothing_more(box, ending, status):
    start(box, 3)
    box.tree({"pause.sls": "it: {cmd.run: [name: %s]}" % PAUSE})
    before = traces()
    box.tree({"o.sls": """
        idle: {salt.function: [name: test.ping, tgt: h0]}
        slow: {salt.state: [tgt: 'h[12]', sls: pause, batch: 1]}
        here: {cmd.run: [name: touch /w/y]}
        """})
    run = Background(box, "--orchestrate", "o", "-W" if ending == "twice" else "-w",
                     *["--deadline=5"] * (ending == "deadline"))
    if ending != "deadline":
        wait_until(Path("/run/waiting").exists)
    if ending == "gently":
        run.signal(signal.SIGINT)
        run.await_message("Ctrl-C again")
        sh("touch /run/go")
    elif ending == "twice":
        run.interrupt_twice()
    elif ending == "kill":
        run.signal(signal.SIGKILL)
    run = run.finish()
    assert run.status == status and box.logins() <= 2, run.said
    assert ending != "gently" or run.states["slow"]["__hosts__"]["h2"] == "skipped"
    await_no_traces(before, is_sshd)


def test_a_function_that_a_gentle_stop_lets_finish_keeps_its_result(box):
    start(box, 1)
    step = "{salt.function: [name: cmd.run, tgt: h0, parallel: True, arg: [%s]]}" % PAUSE
    assert box.thinctl("h0", "test.ping").status == 0
    run = pause_in(box, f"a: {step}\nb: {step}")
    run.signal(signal.SIGINT)
    run.await_message("Ctrl-C again")
    sh("touch /run/go")
    outcomes = [state["__hosts__"]["h0"] for state in run.finish().states.values()]
    assert sorted(outcomes) == ["skipped", "succeeded"]


def test_no_step_starts_once_the_agent_on_the_master_has_died(box):
    start(box, 2)
    box.tree({"inner.sls": """
        slow: {salt.function: [name: cmd.run, tgt: 'h*', batch: 1, arg: [%s]]}
        next: {salt.function: [name: cmd.run, tgt: h0, arg: [touch /w/x]]}""" % PAUSE})
    before = traces()
    run = pause_in(box, "outer: {salt.runner: [name: state.orchestrate, mods: inner]}", "-w")
    kill_agent()
    wait_until(run.out.read_text)
    sh("touch /run/go")
    assert run.finish().status == 20 and box.logins() == 1
    await_no_traces(before, is_sshd)


def test_one_password_and_one_display_for_all_steps(box):
    start(box, 2, user="deploy")
    allow_sudo("ALL")
    box.pillar("db_password: hunter2hunter2")
    box.tree({"o.sls": """
        first: {salt.function: [name: cmd.run, tgt: h0, arg: ['echo {{ pillar.db_password }} out']]}
        second: {salt.function: [name: cmd.run, tgt: 'h*', arg: [%s]]}""" % PAUSE})
    terminal = Terminal(box, "--orchestrate", "o", "--sudo", "--ask-sudo-pass", "--stream")
    terminal.answer("sudo password: ", "open sesame\n")
    wait_until(lambda: re.search(r"1/2 steps done, 2 running.*\n h0 .* second: .*\n h1 .* second: ",
                                 terminal.text) or terminal.process.poll() is not None)
    sh("touch /run/go")
    assert terminal.finish() == 0 and terminal.text.count("password") == 1, terminal.text
    assert re.search(r"h0.*\*\*\* out", terminal.text) and "2 hosts in" in terminal.text
    assert "hunter2" not in terminal.text + recorded_text() and box.logins() == 2


def test_confirm_holds_every_step_to_its_dry_run_in_the_same_logins(box):
    start(box, 2)
    box.tree({"put.sls": "/w/{{ grains.id }}: {file.managed: [contents: {{ pillar.word }}]}",
              "late.sls": "/w/late: {file.managed: [contents: shown]}",
              "o.sls": """
        drain: {salt.state: [tgt: 'h*', sls: put, pillar: {word: drained}, batch: 1]}
        call: {salt.function: [name: cmd.run, tgt: h0, arg: [%s]]}
        back: {salt.state: [tgt: 'h*', sls: put, pillar: {word: serving}]}
        last: {salt.state: [tgt: 'h*', subset: 1, sls: late]}""" % PAUSE})
    sh("echo serving | tee /w/h0 >/w/h1")

    def confirm():
        terminal = Terminal(box, "--orchestrate", "o", "--confirm")
        terminal.expect(QUESTION)
        assert "+drained" in terminal.text and not Path("/run/waiting").exists()
        return terminal

    terminal = confirm()
    terminal.answer(QUESTION, "n\n")
    assert terminal.finish() == 20 and "the run was not approved" in terminal.text
    assert "retcode" not in terminal.text

    terminal = confirm()
    write("/w/h1", "edited\n")
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 20 and "h1, in the step drain: This is no longer" in terminal.text
    assert sh("cat /w/*").split() == ["serving", "edited"]

    terminal = confirm()
    terminal.answer(QUESTION, "y\n")
    wait_until(lambda: Path("/run/waiting").exists() or terminal.process.poll() is not None)
    box.tree({"late.sls": "/w/late: {file.managed: [contents: not shown]}"})
    sh("touch /run/go")
    assert terminal.finish() == 20 and "no longer what was approved" in terminal.text
    assert sh("cat /w/*").split() == ["serving"] * 2 and box.logins() == 6, terminal.text


def test_each_step_is_kept_or_rolled_back_before_the_next(box):
    start(box, 1)
    box.tree({"put.sls": """
        /w/file: {file.managed: [contents: {{ pillar.word }}]}
        {% if pillar.word == 'bad' %}health: test.fail_without_changes{% endif %}"""})
    steps = """
        one: {salt.state: [tgt: 'kernel:Linux', tgt_type: grain, sls: put, pillar: {word: one}]}
        two: {salt.state: [tgt: h0, sls: put, pillar: {word: %s}]}
        look: {salt.function: [name: cmd.run, tgt: h0, arg: [cat /w/file]]}"""
    run = orchestrate(box, steps % "two", "--rollback")
    assert run.status == 0 and sh("cat /w/file") == "two" and box.logins() == 1, run.said
    run = orchestrate(box, steps % "bad", "--rollback")
    assert run.status == 20 and run.states["look"]["changes"]["ret"] == {"h0": "one"}
    assert list(run.states) == ["one", "two", "look"] and box.logins() == 3
    run = orchestrate(box, steps % "two", "--guard")
    assert run.status == 0 and sh("cat /w/file") == "two" and box.logins() == 6, run.said

    box.tree({"lock.sls": "/etc/ssh/test_keys: {file.managed: [contents: '']}"})
    run = orchestrate(box, """
        one: {salt.state: [tgt: h0, sls: put, pillar: {word: kept}]}
        lock-out: {salt.state: [tgt: h0, sls: lock]}
        look: {salt.function: [name: cmd.run, tgt: h0, arg: [cat /w/file]]}""", "--guard")
    assert run.status == 20 and "A new login failed" in run.stdout
    assert run.states["look"]["changes"]["ret"] == {"h0": "kept"}


def test_events_name_their_step_and_cron_is_silent_without_changes(box):
    start(box, 1)
    box.tree({"nop.sls": "it: test.nop", "inner.sls": "in: {salt.state: [tgt: h0, sls: nop]}"})
    step = "outer: {salt.runner: [name: state.orchestrate, mods: inner]}"
    events = map(json.loads, orchestrate(box, step, "--out=events").stdout.splitlines())
    assert ("h0", "outer/in") in [(event["host"], event.get("step")) for event in events]
    box.tree({"o.sls": "it: {salt.state: [tgt: h0, sls: nop]}"})
    assert box.thinctl("--orchestrate", "o", "--cron") == Run(0, "", "")


def test_what_cannot_work_is_refused_before_any_login(box):
    write(CONFIG / "roster", "h0: {host: 127.0.0.1, port: 1}")
    for words, message in [
            ("--orchestrate", "needs the name"), ("h0 --orchestrate o", "no target"),
            ("h0 state.orchestrate o", "runs on the master"), ("--orchestrate o -r", "--raw"),
            ("--orchestrate o --async", "--async"), ("--local state.orch o --async", "--async"),
            ("--orchestrate o -b 2", "a step's `batch`"), ("--orchestrate o -L", "target of its"),
            ("--orchestrate o --max-failures=1", "`allow_fail`"),
            ("--orchestrate o --save-plan=/run/p", "use --confirm"),
            ("--orchestrate o --offline", "--offline"),
            ("--orchestrate o --id=h0", "another --id")]:
        run = box.thinctl(*words.split())
        assert run.status == 64 and message in run.stderr, words
