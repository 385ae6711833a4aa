"""--async, and following a job up."""
import os
import signal
from pathlib import Path

import pytest

from box import sh, sharing_thins, wait_until, write
from records import recorded_text
from transport.support import SESSIONS, agent_pids, allow_sudo, await_no_traces, kill, pids, traces

WAIT = "until [ -e /run/go ]; do sleep 0.01; done"


def call(box, *words):
    return box.thinctl("-w", "--out=json", "box", *words)


def detach(box, *words):
    run = call(box, "--async", *words)
    assert run.status == 0 and run.value.isdigit() and len(run.value) == 20, run.said
    return run.value


def is_result(trace):
    return "/.thinctl-job-" in trace


@pytest.mark.parametrize("how", ["-w", "-W", "sudo"])
def test_a_command_outlives_its_login_and_leaves_only_its_result(box, how):
    box.start_sshd(box={"host": "127.0.0.1", **(
        {"user": "deploy", "sudo": True, "tty": True} if how == "sudo" else {})})
    allow_sudo(defaults=", use_pty")
    before = traces()
    jid = detach(box, "cmd.run", f"{WAIT}; echo done", "-W" if how == "-W" else "-w")
    wait_until(lambda: not pids(*SESSIONS, "sudo"))
    assert call(box, "jobs.list").value[jid]["status"] == "running"
    assert call(box, "jobs.lookup", jid).value["status"] == "running"
    sh("touch /run/go")
    await_no_traces(before, is_result)
    (result,) = Path("/var/tmp").iterdir()
    assert result.stat().st_mode & 0o777 == 0o600
    run = call(box, "jobs.lookup", jid)
    assert (run.status, run.value["status"], run.value["return"]) == (0, "succeeded", "done")
    await_no_traces(before)
    assert "there is no job" in call(box, "jobs.lookup", jid).value


def test_a_state_run_takes_along_all_that_it_needs(box):
    box.start_sshd()
    box.pillar("word: hello")
    box.tree({"f": "{{ pillar.word }}", "dir/a": "a", "dir/sub/b": os.urandom(9 << 20),
              "script": "#!/bin/sh\ntouch /w/script", "t.sls": f"""
        wait: {{cmd.run: [name: '{WAIT}']}}
        /w/f: {{file.managed: [source: salt://f, template: jinja]}}
        /w/p: {{file.managed: [contents_pillar: word]}}
        /w/dir: {{file.recurse: [source: salt://dir]}}
        salt://script: {{cmd.script: [unless: [{{fun: file.file_exists, path: /w/script}}]]}}
        line: {{ansible.lineinfile: [path: /w/f, line: more, parallel: True]}}
        'false': cmd.run"""})
    before = traces()
    jid = detach(box, "state.apply", "t")
    wait_until(lambda: call(box, "jobs.lookup", jid).value.get("unfinished") == ["wait"])
    assert f"the detached job {jid}" in call(box, "state.apply", "t", "queue=False").said
    sh("mv /srv/salt /srv/gone; touch /run/go")
    run = call(box, "jobs.lookup", jid, "wait=True")
    assert (run.status, run.value["status"]) == (20, "failed")
    assert {state["__id__"] for state in run.value["return"].values()
            if not state["result"]} == {"false"} and len(run.value["return"]) == 7, run.said
    assert sh("cat /w/f /w/p /w/script; diff -r /w/dir /srv/gone/dir") == "hello\nmore\nhello"
    await_no_traces(before, lambda trace: trace.startswith("/w/"))


def test_a_module_a_script_and_a_dry_run(box):
    box.start_sshd()
    box.tree({"s": "#!/bin/sh\necho script", "t.sls": "/w/d: file.directory"})
    results = [call(box, "jobs.lookup", detach(box, *words), "wait=True").value["return"]
               for words in (["ansible.call", "ping"], ["cmd.script", "salt://s"],
                             ["state.apply", "t", "test=True"])]
    assert results[0]["ping"] == "pong" and results[1]["stdout"] == "script"
    assert results[2].popitem()[1]["result"] is None and not os.listdir("/w")


def test_jobs_take_turns(box):
    box.start_sshd()
    box.tree({"t.sls": f"mkdir /w/mine || exit; {WAIT}; rmdir /w/mine: cmd.run"})
    jids = [detach(box, "state.apply", "t") for _ in range(3)]
    sh("touch /run/go")
    assert [call(box, "jobs.lookup", jid, "wait=True").status for jid in jids] == [0, 0, 0]


@pytest.mark.parametrize("state, need", [
    ("file.managed: [source: salt://late, template: jinja]", "its 'template'"),
    ("file.recurse: [source: salt://, template: jinja]", "its 'template'"),
    ("file.append: [source: salt://late]", "its template"),
    ("file.accumulated: [filename: /w/f, text: x]", "file.accumulated"),
    ("test.nop: [reload_pillar: True]", "its 'reload_pillar'"),
    ("test.nop: [onlyif: [{fun: pillar.get, key: a}]]", "the function pillar.get"),
    ("module.run: [config.get: [a]]", "the function config.get"),
    ("file.touch: [name: '__slot__:salt:pillar.get(a)']", "the function pillar.get")])
def test_a_run_that_would_need_the_master_is_refused(box, state, need):
    box.tree({"late": "{{ salt['cmd.run']('date') }}"})
    run = box.apply(f"/w/first: file.directory\n/w/it:\n  {state}", "--async", "-w")
    assert run.status == 20 and f"t.sls:3: ID '/w/it': {need} needs the master" in run.value[0]
    assert not os.listdir("/w") and not os.listdir("/var/tmp")


def test_what_cannot_be_detached(box):
    assert box.local("--async", "pillar.items").status == 64
    assert box.local("--async", "-r", "true").status == 64
    assert box.local("--pre-flight", "-r", "true").status == 64
    assert "not available" in box.local("--async", "no.such").value
    assert "does not have Salt's state" in box.apply("a: zabbix_host.present", "--async").value[0]
    assert box.call("jobs.list") == {}


def test_kill(box):
    box.start_sshd()
    box.tree({"t.sls": "done: test.nop\nslow: {cmd.run: [name: \"trap '' TERM; sleep 901\"]}"})
    before = traces()
    jid = detach(box, "state.apply", "t")
    wait_until(lambda: pids("sleep 901"))
    assert call(box, "jobs.kill", jid).status == 0
    await_no_traces(before, is_result)
    run = call(box, "jobs.lookup", jid)
    assert (run.status, run.value["status"], run.value["unfinished"]) == (20, "killed", ["slow"])
    assert len(run.value["return"]) == 1


def test_after_a_power_cut_it_is_lost_and_swept_up(box):
    box.start_sshd()
    before = traces()
    jid = detach(box, "cmd.run", "exec sleep 901")
    victims = wait_until(lambda: pids("sleep 901")) + agent_pids()
    kill(victims, signal.SIGSTOP)
    kill(victims)
    wait_until(lambda: not agent_pids())
    assert call(box, "jobs.lookup", jid).value["status"] == "lost"
    await_no_traces(before)


def test_a_result_expires_but_a_running_job_does_not(box):
    box.start_sshd()
    running, ended = detach(box, "cmd.run", WAIT), detach(box, "test.ping")
    call(box, "jobs.read", ended, "wait=True")
    sh("touch -d '23 hours ago' /var/tmp/.thinctl-job-*")
    call(box, "test.ping")
    assert sorted(call(box, "jobs.list").value) == [running, ended]
    sh("touch -d '25 hours ago' /var/tmp/.thinctl-job-*")
    call(box, "test.ping")
    assert list(call(box, "jobs.list").value) == [running]


def test_a_result_is_private_to_its_user_and_its_host(box):
    box.start_sshd(box={"host": "127.0.0.1"}, twin={"host": "127.0.0.1"})
    jid = detach(box, "test.ping")
    call(box, "jobs.read", jid, "wait=True")
    assert box.thinctl("twin", "jobs.lookup", jid).status == 20
    sh("chown deploy /var/tmp/.thinctl-job-*")
    assert call(box, "jobs.list").value == {}


def test_a_result_of_version_1_is_still_read(box):
    write("/var/tmp/.thinctl-job-20261225120000000000-0-000000000000",
          Path(__file__).with_name("job-v1").read_bytes()).chmod(0o600)
    job = box.call("jobs.lookup", "20261225120000000000")
    assert job["status"] == "succeeded" and list(job["return"]) == ["test_|-it_|-it_|-nop"]


@pytest.mark.parametrize("words, reason", [(["ansible.call", "nosuch"], "there is no module"),
                                           (["ansible.call", "template"], "action plugin"),
                                           (["cmd.run"], "cmd")])
def test_a_call_that_cannot_work_is_not_detached(box, words, reason):
    run = box.local("-w", "--async", *words)
    assert run.status == 20 and reason in run.value and not os.listdir("/var/tmp")


def test_a_result_leaves_the_host_only_once_it_is_printed_or_recorded(box):
    def survives(*words):
        jid = box.call("--async", "test.echo", "precious")
        box.local("jobs.lookup", f"jid={jid}", "wait=True", *words)
        stayed = jid in box.call("jobs.list")
        assert not stayed or box.call("jobs.forget", jid) is True
        return stayed

    box.configure(job_cache=False)
    assert not survives()
    assert [words for words in ("--out-file=/dev/full", "--out=quiet", "--static", "--cron")
            if not survives(words)] == []
    box.configure(cachedir=sharing_thins("/w/cache"))
    assert not survives("--out-file=/dev/full") and box.call("jobs.list") == {}
    assert '"return": "precious"' in recorded_text(Path("/w/cache/thinctl/history"))
