"""--history and --show-run."""
import csv
import json
import re
import time

import yaml

from box import CONFIG, THINCTL, sh, write
from history.support import CACHE, DOWN, HISTORY, UP, age, commands, enqueue, runs, shown
from records import query, recorded_text

FORMATS = "highstate nested json yaml txt quiet events grouped table csv markdown".split()
SLS = """
    same: test.nop
    motd: {file.managed: [name: '/w/{{ grains.id }}', contents: 'is {{ pillar.password }}']}
    check: {cmd.run: [name: 'test {{ grains.id }} != web2 || { echo broken >&2; exit 3; }']}"""


def test_who_changed_what_from_which_commit(box):
    box.start_sshd(web1=UP, web2=UP, gone=DOWN)
    box.tree({"t.sls": SLS})
    box.pillar("password: correct-horse")
    for root in ("salt", "pillar"):
        sh(f"cd /srv/{root}; git init -q; git add .; "
           "git -c user.name=a -c user.email=a@example.test commit -qm first")
    write("/srv/pillar/main.sls", "password: battery-staple")
    write("/w/web1", "old\n")
    write("/etc/sudoers.d/deploy", "deploy ALL=(ALL) NOPASSWD: ALL\n")
    live = json.loads(sh(f"su deploy -c \"sudo -H {THINCTL} -c {CONFIG} --out=json '*' "
                         "state.apply t\"", check=False))
    box.thinctl("web1", "test.echo", "fleeting")
    box.thinctl("web1", "state.apply", "t", "test=True")

    first, echo, dry = (everything := runs(box))
    run = everything[first]
    assert (run["operator"], run["user"], run["command"], run["status"]) == (
        "deploy", "root", "'*' state.apply t", 20)
    assert run["roots"] == [
        {"repository": root, "commit": sh(f"git -C {root} rev-parse HEAD"), "dirty": dirty}
        for root, dirty in (("/srv/salt", False), ("/srv/pillar", True))]
    assert run["hosts"] == {"gone": "unreachable", "web1": "changed", "web2": "failed"}
    assert everything[dry]["test"] and not run["test"]
    assert "battery" not in recorded_text(HISTORY) and "fleeting" in recorded_text(HISTORY)

    assert list(runs(box, "web2")) == list(runs(box, "*[2e]")) == [first]
    assert runs(box, "web") == runs(box, "--since=2999-01-01") == runs(box, "--state=same") == {}
    assert len(runs(box, "--since=7d")) == len(runs(box, "--since", run["started"])) == 3
    for glob in ("mo*", "/w/web1", "file.*"):
        ((change,),) = [each["changes"] for each in runs(box, "web1", "--state", glob).values()]
        assert change["changes"]["diff"].endswith("\n+is **********\n")
    assert list(runs(box, "web1", "--state=t")) == [first, dry]

    text = box.thinctl("--history").stdout
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text
    for line in (f"{first}  deploy as root", "(dirty) in /srv/pillar", "unreachable   on gone",
                 "changed       file.managed motd", "would change  cmd.run check", "  dry run\n",
                 "failed        cmd.run check\n                on web2\n", "error         cannot"):
        assert line in text
    assert "+is ***" in box.thinctl("--history", "--state=motd").stdout
    assert yaml.safe_load(box.thinctl("--history", "--out=yaml").stdout) == everything
    rows = list(csv.DictReader(box.thinctl("--history", "web2", "--out=csv").stdout.splitlines()))
    assert [(row["run"], row["id"], row["result"], row["dirty"]) for row in rows] == [
        (first, "motd", "changed", "True"), (first, "check", "failed", "True")]
    assert box.thinctl("--history", "--out=table").stdout.split()[:3] == ["host", "started", "run"]

    def show_in_every_format():
        for name in FORMATS:
            said = box.thinctl("--show-run", first, f"--out={name}")
            assert said.status == 0 and ("broken" in said.stdout) == (name != "quiet"), said.said
        return said.stderr

    assert shown(box, first) == live and "expired" not in show_in_every_format()
    age(86401)
    box.call("test.ping")
    assert "expired" in show_in_every_format()
    left = shown(box, first)
    assert left["gone"] == live["gone"] and shown(box, echo) == {"web1": "The return has expired."}
    assert {state["__id__"]: state["changes"].get("stderr") for state in left["web2"].values()} == {
        "motd": None, "check": "broken"}
    assert runs(box)[first] == run
    assert "repeating" in box.thinctl("--retry-failed", first).stderr
    box.call("--revision=HEAD", "test.ping")
    assert list(runs(box).values())[-1]["roots"] == [{**root, "dirty": False}
                                                     for root in run["roots"]]


def test_a_long_history_is_cut_and_folded(box):
    box.call("test.ping")
    for minutes in range(1, 61):
        then = time.strftime("%Y%m%d%H%M%S000000", time.gmtime(time.time() - 60 * minutes))
        lines = [{"id": then, "directory": "/", "options": {}, "words": ["*", "x\x1b[2J"],
                  "selected": ["a"]}, {"host": "a", "outcome": "succeeded", "return": {}}]
        enqueue(lines)
    latest = box.thinctl("--history", "a")
    assert "and 48 more runs like it" in latest.stdout and "latest 50 runs" in latest.stderr
    assert "\x1b" not in latest.stdout and len(latest.stdout.splitlines()) == 9
    assert len(runs(box)) == 50 and commands(box)[-1] == "test.ping"
    assert (len(runs(box, "--since=1d")), len(runs(box, "a", "--since=630s"))) == (61, 10)


def test_folding_ends_at_whatever_is_different(box):
    for number, word in enumerate("aaaaabaaacccccccFccccBcc"):
        hosts = ["other"] if word == "B" else ["h"]
        enqueue([{"id": f"2026120100{number:02}00000000", "directory": "/", "options": {},
                  "words": ["*", word.replace("F", "c")], "selected": hosts},
                 {"host": hosts[0], "outcome": "failed" if word == "F" else "succeeded",
                  "return": {}}])
    text = box.thinctl("--history", "h").stdout
    assert "".join(map("".join, re.findall(r"'\*' (\w)|and (\d) more", text))) == "a3abaaac5ccc4c"
    assert len(runs(box, "h")) == 23
    assert "not a list" in box.thinctl("--history", "h,other").stderr


def test_a_host_may_have_several_results_in_a_run(box):
    name = "20261201000000000000"
    lines = [{"id": name, "directory": "/", "options": {}, "words": [], "selected": ["a"]},
             *({"host": "a", "step": step, "outcome": outcome, "return": step}
               for step, outcome in enumerate(["succeeded", "failed", "succeeded"]))]
    enqueue(lines)
    assert runs(box)[name]["hosts"] == {"a": "failed"}
    assert box.thinctl("--show-run", name, "--out=txt").stdout == "a: 0\na: 1\na: 2\n"


def test_a_detached_jobs_changes_are_kept_with_its_look_up(box):
    jid = box.call("--async", "state.single", "file.directory", "/w/d")
    box.call("jobs.lookup", f"jid={jid}", "wait=True")
    assert shown(box, jid) == {"local": jid}
    assert commands(box)[0] == "--async state.single file.directory /w/d"
    assert commands(box, "--state=/w/d") == [f"jobs.lookup jid={jid} wait=True"]


def test_the_queries_in_the_guide_work(box):
    box.thinctl("--local", "--id=web3", "state.single", "file.directory", "/w/d")
    guide = open("/usr/src/docs/history.md").read()
    examples = [block.partition("```")[0] for block in guide.split("```sql")[1:]]
    assert examples and all(query(HISTORY, sql) for sql in examples)
    for (table,) in query(HISTORY, "SELECT name FROM sqlite_schema WHERE type = 'table'"):
        (part,) = [part for part in guide.split("\n### ") if part.startswith(f"`{table}`")]
        for (column,) in query(HISTORY, "SELECT name FROM pragma_table_info(?)", table):
            assert f"`{column}`" in part, (table, column)


def test_mistakes_are_named(box):
    box.configure(cachedir=CACHE, job_cache=False)
    box.call("test.ping")
    assert runs(box) == {} and not HISTORY.exists()
    for words, said in (("--since=7d * test.ping", "need --history"),
                        ("--history --since=7", "such as 12h"),
                        ("--history --since=2026-02-30", "must be a date"),
                        ("--history --since=", "needs a value"),
                        ("--history a b", "one host"), ("--history -L a", "--list does not go"),
                        ("--history --retry-failed", "does not go with --history"),
                        ("--history --out=events", "json, yaml, table or csv"),
                        ("--show-run=1 --state=x", "does not go with --show-run"),
                        ("--show-run=1 a", "nothing else"), ("--show-run=../x", "no record")):
        run = box.thinctl(*words.split())
        assert run.status == 64 and said in run.stderr, words
