"""--confirm: a dry run, one question, and the run in the same logins."""
import json
import re
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, sharing_thins, wait_until, write
from records import recorded_text
from terminal import Terminal
from transport.support import agent_pids, await_no_traces, is_sshd, kill, pids, traces

QUESTION = "[y/N] "
SLS = "/w/{{ grains.id }}: {file.managed: [contents: new]}"


def start(box, count, **keys):
    box.start_sshd(**{f"h{n}": {"host": "127.0.0.1", **keys} for n in range(count)})
    box.tree({"t.sls": SLS})


def confirm(box, *words, **options):
    return Terminal(box, "*", "state.apply", "t", "--confirm", *words, **options)


def test_one_question_and_then_what_was_shown_in_the_same_logins(box):
    start(box, 6)
    with open("/run/out", "w") as out:
        terminal = confirm(box, "--max-procs=2", "--batch-size=4", "--out=json", stdout=out)
    terminal.expect("Apply this to 6 hosts? " + QUESTION)
    assert "h[0-5]" in terminal.text and terminal.text.count("+new") == 1
    assert sh("ls /w") == "" and box.logins() == 6 and re.search("[1-6]/6 done", terminal.text)
    # The host is not locked while the operator reads.
    assert box.local("state.single", "file.managed", "/w/h4", "contents=other",
                     "queue=False").status == 0
    terminal.answer(QUESTION, "maybe\n")
    terminal.answer(QUESTION, "Yes\n")
    assert terminal.finish() == 20 and box.logins() == 6
    results = json.loads(Path("/run/out").read_text())
    assert "now:   -other" in results.pop("h4")
    assert [state["result"] for host in results.values() for state in host.values()] == [True] * 5
    assert sh("cat /w/*").split() == ["new"] * 4 + ["other", "new"]


def test_the_tree_may_change_while_the_operator_reads(box):
    box.tree({"t.sls": SLS})
    words = ("--local", "--id=box", "state.apply", "t", "--confirm")
    terminal = Terminal(box, *words)
    terminal.expect(QUESTION)
    box.tree({"t.sls": SLS.replace("new", "newer")})
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 20 and sh("ls /w") == ""
    assert "now:   +newer" in terminal.text
    assert box.thinctl(*words[:-1], "--save-plan=/run/p").status == 0
    terminal = Terminal(box, "--apply-plan=/run/p", "--confirm")
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 0 and "+newer" in terminal.text and sh("cat /w/box") == "newer"
    idle = Terminal(box, *words)
    assert idle.finish() == 0 and QUESTION not in idle.text
    piped = Terminal(box, *words, program=("sh", "-c", 'yes | "$@"', "sh", THINCTL, "-c", CONFIG))
    assert piped.finish() == 64


@pytest.mark.parametrize("keys, status", [("\n", 20), ("\x04", 20), ("\x03", 130), ("deadline", 20),
                                          ("kill", -9)])
def test_every_ending_at_the_question_wipes_and_changes_nothing(box, keys, status):
    start(box, 3)
    before = traces()
    terminal = confirm(box, "-w", "--max-procs=2", *(["--deadline=4"] * (keys == "deadline")))
    if keys == "kill":
        terminal.expect(QUESTION)
        terminal.process.kill()
    elif keys != "deadline":
        terminal.answer(QUESTION, keys)
    assert terminal.finish() == status, terminal.text
    assert keys in ("kill", "deadline") or "clean-up" not in terminal.text
    await_no_traces(before, is_sshd)


def test_heartbeats_keep_a_waiting_login_and_a_lost_one_is_replaced(box):
    start(box, 3, keepalive_interval=1, keepalive_count_max=2)
    terminal = confirm(box)
    terminal.expect(QUESTION)
    agents = len(agent_pids())
    # A session without heartbeats ends in this time.
    assert box.thinctl("h0", "test.sleep", "2.5").status == 0 and len(agent_pids()) == agents
    workers = len(pids(THINCTL))
    kill(pids("ssh ")[:1])
    wait_until(lambda: len(pids(THINCTL)) < workers)
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 0 and "the login was lost while it waited" in terminal.text
    assert box.logins() == 5 and sh("cat /w/*").split() == ["new"] * 3


def test_hosts_beyond_the_limit_of_descriptors_log_in_again(box):
    start(box, 16)
    terminal = confirm(box, "--max-procs=2", program=(
        "prlimit", "--nofile=32", THINCTL, "-c", CONFIG))
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 0 and "only 12 hosts keep their logins" in terminal.text
    assert box.logins() == 20 and sh("cat /w/*").split() == ["new"] * 16


def test_hosts_that_a_failure_holds_back_are_logged_out(box):
    start(box, 3)
    box.tree({"t.sls": "touch /w/{{ grains.id }}; false: cmd.run"})
    terminal = confirm(box, "-w", "--batch-size=1", "--max-failures=1")
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 20 and sh("ls /w") == "h0" and not agent_pids()


def test_an_approved_run_can_be_guarded_and_rolled_back(box):
    start(box, 2)
    box.tree({"t.sls": SLS + "\ntest {{ grains.id }} = h0: cmd.run"})
    terminal = confirm(box, "--guard", "--rollback", "--batch-size=1")
    terminal.answer(QUESTION, "y\n")
    assert terminal.finish() == 20 and "has rolled back" in terminal.text
    # The third is the guard's, on the host that kept its change.
    assert sh("ls /w") == "h0" and box.logins() == 3


def test_ctrl_c_during_the_run_logs_out_the_hosts_that_wait(box):
    start(box, 3)
    box.tree({"t.sls": "touch /w/{{ grains.id }}; until [ -e /run/go ]; do sleep 0.01; done:"
                       " cmd.run"})
    terminal = confirm(box, "-w", "--max-procs=1")
    terminal.answer(QUESTION, "y\n")
    wait_until(lambda: terminal.text and Path("/w/h0").exists())
    terminal.answer("", "\x03")
    wait_until(lambda: terminal.text and len(agent_pids()) == 2)
    sh("touch /run/go")
    assert terminal.finish() == 130 and sh("ls /w") == "h0" and not agent_pids()
    assert "clean-up" not in terminal.text


def test_the_history_has_one_run_for_each_command_and_says_how_it_was_approved(box):
    start(box, 2)
    box.configure(cachedir=sharing_thins("/w/.cache"))
    for answer, status in (("n\n", 20), ("y\n", 0)):
        terminal = confirm(box)
        terminal.answer(QUESTION, answer)
        assert terminal.finish() == status
    sh("rm /w/*")
    assert box.thinctl("*", "state.apply", "t", "--save-plan=/run/p").status == 0
    write("/w/h1", "edited\n")
    assert box.thinctl("--apply-plan=/run/p").status == 20
    runs = json.loads(box.thinctl("--history", "--out=json").stdout).values()
    assert [(run["command"], run["test"], run["hosts"]) for run in runs] == [
        ("'*' state.apply t --confirm", False, {"h0": "skipped", "h1": "skipped"}),
        ("'*' state.apply t --confirm", False, {"h0": "changed", "h1": "changed"}),
        ("'*' state.apply t", True, {"h0": "changed", "h1": "changed"}),
        ("'*' state.apply t --apply-plan=/run/p", False, {"h0": "changed", "h1": "failed"})]
    declined, confirmed, _, applied = (run["changes"] for run in runs)
    assert "not approved" in declined[0]["error"]["stderr"]
    assert [change["result"] for change in confirmed] == [True, True]
    assert "now:   -edited" in applied[1]["error"]
    # The two refusals differ only in what a listing has no room for.
    assert box.thinctl("--apply-plan=/run/p").status == 20
    latest = box.thinctl("--history").stdout.split("\n\n")[-1]
    assert "on h[0-1]" in latest and latest.count("no longer what was approved") == 1


def test_the_history_lacks_a_word_that_only_its_use_shows_to_be_secret(box):
    start(box, 1)
    box.configure(cachedir=sharing_thins("/w/cache"))
    history = Path("/w/cache/thinctl/history")
    box.tree({"t.sls": """
        until [ -e /w/go ]; do touch /w/waits; sleep 0.05; done; false: cmd.run
        bob: {user.present: [password: '{{ pillar.get("word", "other") }}']}"""})
    given = r'pillar={word: "open\x2dsesame", colour: red}'
    declined = confirm(box, given)
    declined.answer(QUESTION, "n\n")
    assert declined.finish() == 20
    plain = Terminal(box, "*", "state.apply", "t", given)
    wait_until(Path("/w/waits").exists)
    assert b"sesame" not in b"".join(path.read_bytes() for path in history.iterdir())
    write("/w/go", "")
    assert plain.finish() == 20 and "sesame" not in recorded_text(history)
    runs = json.loads(box.thinctl("--history", "--out=json").stdout).values()
    assert [run["words"][3] for run in runs] == [
        'pillar={"word": "**********", "colour": "red"}'] * 2
    assert "held a secret" in box.thinctl("--retry-failed").stderr
    assert box.thinctl("*", "state.apply", "t", "pillar={colour: red}").status == 20
    assert "pillar={colour: red}" in box.thinctl("--retry-failed").stderr
