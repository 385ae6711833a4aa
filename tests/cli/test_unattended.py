"""Rolling runs, records, cron, exit codes and metrics."""
import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, sharing_thins, wait_until, write
from records import query, recorded_text
from transport.support import Background, pids

UP, DOWN = {"host": "127.0.0.1"}, {"host": "127.0.0.1", "port": 9}
CONTRIB = Path(__file__).parents[2] / "contrib"
HISTORY = Path("/w/cache/thinctl/history")


def outcomes(run):
    events = map(json.loads, run.stdout.splitlines())
    return {event["host"]: event["outcome"] for event in events if event["event"] == "host"}


@pytest.mark.parametrize("size", ["2", "40%"])
def test_batches_go_in_roster_order_and_wait_for_each_other(box, size):
    box.start_sshd(**{name: UP for name in "edcba"})
    box.tree({"t.sls": "echo {{ grains.id }} $(date +%s.%N) >>/w/log: cmd.run"})
    assert box.thinctl("*", "state.apply", "t", "-b", size, "--batch-wait=0.5").status == 0
    names, times = zip(*map(str.split, Path("/w/log").read_text().splitlines()))
    assert [set(names[:2]), set(names[2:4]), names[4]] == [set("ed"), set("cb"), "a"]
    assert float(times[2]) - float(times[1]) >= 0.5 and float(times[4]) - float(times[3]) >= 0.5


@pytest.mark.parametrize("words", [["-b", "1"], ["--max-procs=1"]])
def test_max_failures_skips_the_rest(box, words):
    box.start_sshd(a=UP, b=DOWN, c=UP, d=UP, e=UP)
    box.tree({"t.sls": "x: test.{{ 'fail_without_changes' if grains.id == 'c' else 'nop' }}"})
    run = box.thinctl("*", "state.apply", "t", "--max-failures=2", "--out=events", *words)
    assert run.status == 20 and box.logins() == 2
    assert outcomes(run) == {"a": "succeeded", "b": "unreachable", "c": "failed", "d": "skipped",
                             "e": "skipped"}


@pytest.mark.parametrize("broken, words, reached", [
    ("", [], "f eb ca d"), ("f", [], "f"), ("e", ["--max-procs=1"], "f eb"),
    ("e", ["--max-failures=2"], "f eb ca d"), ("fe", ["--max-failures=2"], "f eb")])
def test_a_list_of_waves_follows_the_given_order_and_stops_after_a_failure(
        box, broken, words, reached):
    box.start_sshd(**{name: UP for name in "abcdefg"})
    box.tree({"t.sls": "echo {{ grains.id }} >>/w/log; exit {{ (grains.id in '%s')|int }}: cmd.run"
              % broken})
    run = box.thinctl("-L", "f,e,b,f,c,a,d", "state.apply", "t", "-b", "1, 34%", "--out=events",
                      *words)
    log = Path("/w/log").read_text().split()
    assert [sorted(wave) for wave in (log[:1], log[1:3], log[3:5], log[5:]) if wave] == [
        sorted(wave) for wave in reached.split()]
    assert run.status == (20 if broken else 0)
    assert {name for name, outcome in outcomes(run).items() if outcome == "skipped"} == set(
        "abcdef") - set(reached)


@pytest.mark.parametrize("sizes", ["1,,2", "1,0", "1,101%", "2,x"])
def test_a_wrong_wave_is_named(box, sizes):
    run = box.thinctl("--local", "test.ping", "-b", sizes)
    assert run.status == 64 and f"not '{sizes.split(',')[1]}'" in run.stderr


def test_a_record_and_the_repetition_of_what_failed(box, monkeypatch):
    box.start_sshd(a=UP, b=UP, c=UP)
    box.configure(cachedir=sharing_thins("/w/cache"))
    write("/w/tree/t.sls", "test -e /w/{{ grains.id }}{{ pillar.tail }}: cmd.run")
    sh("touch /w/a.ok")
    monkeypatch.chdir("/w/tree")
    assert box.thinctl("*", "state.apply", "t", "pillar={tail: .ok}", "--file-root=.", "-w",
                       "--passwd=hush").status == 20
    monkeypatch.chdir("/")
    ((first, status),) = query(HISTORY, "SELECT id, status FROM runs")
    assert status == 20 and "hush" not in recorded_text(HISTORY)
    sh("touch /w/b.ok")
    assert outcomes(box.thinctl("--retry-failed", "--out=events")) == {
        "b": "succeeded", "c": "failed"}
    sh("touch /w/c.ok")
    assert outcomes(box.thinctl("--retry-failed", "--out=events")) == {"c": "succeeded"}
    assert "nothing to repeat" in box.thinctl("--retry-failed").stderr
    assert sorted(outcomes(box.thinctl("--retry-failed", first, "--out=events"))) == ["b", "c"]
    assert not os.listdir("/var/tmp")
    assert box.thinctl("--retry-failed", "../x").status == 64


def test_a_dry_run_is_repeated_as_one_and_a_killed_run_can_be(box):
    box.start_sshd(a=UP)
    box.configure(cachedir=sharing_thins("/w/cache"), test=True)
    box.tree({"t.sls": "{% do salt['cmd.shell']('test -e /w/go || sleep 901') %}"
                       "/w/d: file.directory"})
    run = Background(box, "a", "state.apply", "t")
    wait_until(lambda: pids("sleep 901"))
    run.signal(signal.SIGKILL)
    run.finish()
    box.configure(cachedir="/w/cache")
    sh("touch /w/go")
    assert box.thinctl("--retry-failed", "--out=json").states["/w/d"]["result"] is None


def test_cron_says_only_what_matters(box):
    box.start_sshd(a=UP, b=UP)
    box.configure(pilar_roots="a typo")
    box.tree({"t.sls": "same: test.nop\n{% if grains.id == 'b' %}/w/d: file.directory{% endif %}"})
    command = f"env -i {THINCTL} -c {CONFIG} --cron '*' state.apply t"
    out = sh(f"{command} --force-color 2>&1")
    assert out.startswith("b:\n") and re.findall(r" ID: (.*)", out) == ["/w/d"]
    assert "\x1b" not in out
    assert sh(f"{command} 2>&1; {command} --out=json 2>&1") == ""
    assert [len(states) for states in json.loads(sh(f"rmdir /w/d; {command} --out=json")).values()
            ] == [1]


def test_under_cron_a_locked_host_is_busy_and_the_others_go_on(box):
    box.start_sshd(a=UP, b={**UP, "user": "deploy"})
    Background(box, "a", "state.single", "cmd.run", "touch /w/held; sleep 901")
    wait_until(Path("/w/held").exists)
    run = box.thinctl("--cron", "*", "state.single", "test.succeed_with_changes", "x",
                      "--out=events")
    assert run.status == 20 and outcomes(run) == {"a": "busy", "b": "succeeded"}
    assert re.search(r"busy with state.single of root@box .* for \d+ s now", run.stdout)


@pytest.mark.parametrize("target, state, words, status", [
    ("up", "test.nop", [], 0),
    ("up", "test.succeed_with_changes", [], 2),
    ("up", "test.succeed_with_changes", ["--test"], 2),
    ("up", "test.fail_without_changes", [], 4),
    ("down", "test.nop", [], 8),
    ("*", "test.fail_with_changes", [], 14),
    ("nobody", "test.nop", [], 64),
])
def test_detailed_exit_codes(box, target, state, words, status):
    box.start_sshd(up=UP, down=DOWN)
    assert box.thinctl(target, "state.single", state, "x", "--detailed-exitcode",
                       *words).status == status


def test_metrics_keep_each_hosts_last_success(box):
    odd = 'odd "\\ name'
    box.start_sshd(a=UP, **{odd: UP}, never=DOWN)

    def run(target, state):
        os.umask(0o077)
        box.thinctl(target, "state.single", state, "x", "--metrics-file=/w/t.prom")
        sh("promtool check metrics </w/t.prom")
        assert os.listdir("/w") == ["t.prom"] and os.stat("/w/t.prom").st_mode & 0o777 == 0o644
        lines = Path("/w/t.prom").read_text().splitlines()
        return dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))

    last = 'thinctl_host_last_success_timestamp_seconds{host="%s"}'
    first, second = run("*", "test.nop"), run("a", "test.fail_without_changes")
    assert first[last % "never"] == "0" and abs(int(first[last % "a"]) - time.time()) < 600
    assert first.keys() == second.keys() and second[last % "a"] == first[last % "a"]
    assert second['thinctl_host_success{host="a"}'] == "0"
    assert second['thinctl_host_states_failed{host="a"}'] == "1"


@pytest.mark.parametrize("path, pattern", [("cron/thinctl", r"^\S+ \* \* \* \* root (.*)"),
                                           ("systemd/thinctl.service", r"^ExecStart=(.*)")])
def test_the_shipped_cron_entry_and_timer(box, path, pattern):
    box.start_sshd()
    box.tree({"top.sls": "base: {'*': [t]}", "t.sls": "/w/d: file.directory"})
    sh(f"ln -s {CONFIG} /etc/salt; ln -s {THINCTL} /usr/local/bin")
    sh(f"systemd-analyze verify --man=no {CONTRIB}/systemd/*")
    (line,) = re.findall(pattern, (CONTRIB / path).read_text(), re.MULTILINE)
    command = "env -i PATH=/usr/local/bin:/usr/bin " + shlex.join(shlex.split(line)) + " 2>&1"
    assert "--deadline" in line and "/w/d" in sh(command) and sh(command) == ""


def test_a_preview_of_a_retry_leaves_it_to_be_done(box):
    box.tree({"t.sls": "test -e /w/go: cmd.run"})
    assert box.local("state.apply", "t").status == 20
    assert box.thinctl("--retry-failed", "--test").status == 0
    assert box.thinctl("--retry-failed").status == 20


def test_cron_hears_of_a_saltfile_that_is_skipped(box, monkeypatch):
    write("/w/Saltfile", "salt-ssh: {}").chmod(0o666)
    monkeypatch.chdir("/w")
    assert "Saltfile is skipped" in box.thinctl("--local", "--cron", "test.ping").stderr


def test_a_bare_retry_takes_the_latest_run_of_this_configuration_and_not_crons(box):
    def latest():
        return query(HISTORY, "SELECT max(id) FROM runs")[0][0]

    def fail(word, *options):
        assert box.local("cmd.run", f"echo {word} >>/w/ran; exit 1", *options).status == 20
        return latest()

    box.configure(cachedir=sharing_thins("/w/cache"))
    sh(f"cp -r {CONFIG} /w/other; echo 'thinctl: {{}}' >/w/Saltfile")
    fail("cron", "--cron")
    assert "no record of a run with this configuration" in box.thinctl("--retry-failed").stderr
    mine = fail("mine")
    crons = fail("cron", "--cron")
    fail("other", "-c", "/w/other")
    fail("saltfile", "--saltfile=/w/Saltfile")
    sh("rm /w/ran")
    assert f"repeating the run {mine} (cmd.run 'echo mine" in box.thinctl("--retry-failed").stderr
    repeated = latest()
    box.call("test.ping")
    run = box.thinctl("--retry-failed")
    assert run.status == 0 and f"--retry-failed {repeated} repeats it" in run.stderr
    assert box.thinctl("--retry-failed", crons).status == 20
    assert sh("cat /w/ran") == "mine\ncron"


def test_a_retry_waits_for_the_end_of_its_run_and_misses_no_host(box):
    box.start_sshd(a=UP, gone=DOWN)
    run = Background(box, "*", "cmd.run", "test -e /w/go || sleep 901")
    wait_until(lambda: pids("sleep 901"))
    assert "has not ended yet" in box.thinctl("--retry-failed").stderr
    run.signal(signal.SIGTERM)
    run.finish()
    sh("touch /w/go")
    write(CONFIG / "roster", "a: 127.0.0.1")
    assert outcomes(box.thinctl("--retry-failed", "--out=events")) == {
        "a": "succeeded", "gone": "unreachable"}


def test_under_cron_a_warning_is_never_lost(box):
    def said(*words):
        run = box.local("--cron", "slsutil.renderer", "string={% do salt['log.warning']('late') %}",
                        *words)
        assert run.status == 0, run.said
        return run.stderr

    def has_both(text):
        return "ssh_timeuot" in text and "late" in text

    box.configure(ssh_timeuot=5)
    assert said() == "" and has_both(sh("cat /var/log/salt/ssh"))
    assert said("--log-file=/w/log", "--log-file-level=error") == "" and has_both(sh("cat /w/log"))
    assert has_both(said("--log-file=/dev/full"))
    sh("ln -sf /w/planted /var/log/salt/ssh")
    assert has_both(said()) and not Path("/w/planted").exists()


def test_output_and_metrics_that_cannot_be_written_fail_the_run(box):
    assert box.local("test.ping", "--out-file=/dev/full").status == 20
    sh("mkfifo /w/pipe; mkdir /w/small; mount -t tmpfs -o size=4k small /w/small")
    run = box.local("test.ping", "--metrics-file=/w/pipe")
    assert run.status == 64 and Path("/w/pipe").is_fifo()
    assert [box.local("test.ping", "--metrics-file=/w/small/m").status for _ in "12"] == [0, 20]
