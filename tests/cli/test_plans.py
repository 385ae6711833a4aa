"""Saved plans: they apply as they were shown, or not at all."""
import base64
import hashlib
import json
from pathlib import Path

from box import CONFIG, sh, write
from records import recorded_text

PLAN = Path("/run/p.plan")
KEY = Path("/etc/salt/pki/master/thinctl/plan.key")
REFUSED = "no longer what was approved"
TREE = {
    "t.sls": """
        /w/conf:
          file.managed: [source: 'salt://conf', template: jinja, mode: '0644']
        /w/tree:
          file.recurse: [source: 'salt://tree']
        /w/late:
          file.managed: [source: 'salt://late', template: jinja, show_changes: False]
        /w/kept:
          file.managed: [contents: kept]
        restart:
          cmd.run: [name: 'echo ran >>/w/log', onchanges: [file: /w/conf]]
        probe:
          cmd.run:
            - name: 'true'
            - stateful: [test_name: 'echo changed=yes at=$(date +%T.%N) pid=$$']
        gather:
          file.accumulated: [filename: /w/list, text: once, require_in: [file: /w/list]]
        /w/list:
          file.managed: [source: 'salt://list', template: jinja]
        """,
    "conf": "# {{ None | strftime('%s.%f') }}\nport={{ pillar.port }}\n",
    "tree/a": "a\n",
    "late": "{% from 'part' import word %}{{ salt['cmd.run']('echo asked') }} {{ word }}"
            " {{ pillar.colour }}\n",
    "part": "{% set word = 'one' %}",
    "list": "{{ accumulator.gather | join }}\n",
}
PILLAR = "port: 80\ncolour: red\n"


def save(box, *words):
    run = box.local("--save-plan", PLAN, *(words or ("state.apply", "t")))
    assert run.status == 0, run.said
    return run


def apply(box, *words):
    return box.thinctl("--out=json", "--apply-plan", PLAN, *words)


def host_files():
    return sh("find /w -type f -printf '%p %m %s %T@\\n' | sort")


def test_a_plan_is_refused_after_any_change_and_applies_otherwise(box):
    def reset():
        sh("rm -rf /srv/salt/* /w/*; echo old >/w/conf; echo kept >/w/kept")
        box.tree(TREE)
        box.pillar(PILLAR)

    reset()
    dry = save(box).states
    assert PLAN.stat().st_mode & 0o777 == 0o600 and sh("ls /w") == "conf\nkept"
    for change, difference in {
        "sed -i s/0644/0600/ /srv/salt/t.sls": "/w/conf: mode was '0644', and is now '0600'",
        "echo '/w/new: file.touch' >>/srv/salt/t.sls": "/w/new: state added",
        "echo more >>/srv/salt/conf": "now:   +more",
        "echo b >/srv/salt/tree/b": "/w/tree/b has changed",
        "sed -i s/one/two/ /srv/salt/part": "salt://part has changed",
        "sed -i s/80/81/ /srv/pillar/main.sls": "shown: +port=80\n  now:   +port=81",
        "sed -i s/red/blue/ /srv/pillar/main.sls": "the pillar key 'colour' has changed",
        "echo edited >/w/conf": "shown: -old\n  now:   -edited",
        "echo edited >/w/kept": "/w/kept: the dry run has another outcome\n  shown: nothing to do",
        "cp -r /srv/salt/tree /w": "now:   nothing to do",
    }.items():
        sh(change)
        before = host_files()
        run = apply(box)
        assert run.status == 20 and REFUSED in run.value and difference in run.value, run.said
        assert host_files() == before
        reset()
    sh("sed -i '1i# a comment' /srv/salt/t.sls; echo unused >/srv/salt/other")
    before = host_files()
    assert apply(box, "--test").states["/w/conf"]["result"] is None and host_files() == before
    run = apply(box)
    assert run.status == 0, run.said
    assert run.states["/w/conf"]["changes"]["diff"] == dry["/w/conf"]["changes"]["diff"]
    assert sh("cat /w/log /w/late /w/list /w/tree/a") == "ran\nasked one red\nonce\na"
    assert REFUSED in apply(box).value


def test_a_plan_marks_what_it_cannot_foresee(box):
    box.tree(TREE)
    box.pillar(PILLAR)
    save(box)
    states = box.thinctl("--show-plan", PLAN, "--out=json").states
    assert {name: state["warnings"] for name, state in states.items()
            if "warnings" in state and name != "/w/list"} == {
        "/w/late": ["Not foreseen: what the host tells its template at its turn"],
        "restart": ["Not foreseen: what the command does",
                    "Not foreseen: what it finds once '/w/conf' has run"],
        "probe": ["Not foreseen: what the command does"]}
    shown = box.thinctl("--show-plan", PLAN)
    assert shown.stderr == "" and shown.stdout.startswith("Plan:    state.apply t\n")
    assert "+port=80" in shown.stdout and "Not foreseen: what the command does" in shown.stdout


def test_the_real_run_uses_only_what_was_checked(box):
    box.tree({**TREE, "t.sls": """
        sed -i s/one/two/ /srv/salt/part; echo b >/srv/salt/tree/b; echo new >/srv/salt/plain:
          cmd.run
        /w/late: {file.managed: [source: 'salt://late', template: jinja]}
        /w/tree: {file.recurse: [source: 'salt://tree']}
        /w/plain: {file.managed: [source: 'salt://plain']}
        """, "plain": "plain\n", "sly.sls": "/w/{{ opts.test }}: file.touch"})
    box.pillar(PILLAR)
    save(box)
    for state in list(apply(box).states.values())[1:]:
        assert state["result"] is False and "since it was approved" in state["comment"], state
    save(box, "state.apply", "sly", "test=True")
    assert "/w/False: state added" in apply(box).value and host_files() == ""


def test_a_plan_holds_no_secret_and_notices_a_changed_one(box):
    box.tree({"t.sls": """
        /w/short: {file.managed: [contents: '{{ pillar.password }}']}
        /w/given: {file.managed: [contents: 'token={{ pillar.api_token }}']}
        /w/hidden: {file.managed: [contents_pillar: plain, show_changes: False]}
        'true': {cmd.run: [env: {KEY: '{{ pillar.plain }}'}]}
        """})
    pillar = "password: pw-17\nplain: not-known-as-one\n"
    given = "pillar={api_token: from-the-line}"
    box.pillar(pillar)
    save(box, "state.apply", "t", given, "--sudo-passwd=open-sesame")
    text = PLAN.read_bytes()
    text += base64.b64decode(json.loads(text)["hosts"]["box"]["sealed"])
    for secret in (b"pw-17", b"from-the-line", b"token=from-the-line", b"not-known-as-one",
                   b"open-sesame", KEY.read_bytes().strip()):
        digests = [hashlib.new(kind, form).hexdigest().encode()
                   for kind in ("md5", "sha1", "sha256") for form in (secret, secret + b"\n")]
        assert not [form for form in (secret, *digests) if form in text]
    missing = apply(box)
    assert missing.status == 64 and "give that argument again" in missing.stderr
    other = apply(box, "pillar={api_token: some-other-one}")
    assert "/w/given: its file has changed" in other.value and "-one" not in other.said
    for old, new in (("pw-17", "pw-18"), ("not-known", "never-known")):
        box.pillar(pillar.replace(old, new))
        run = apply(box, given)
        assert REFUSED in run.value and "pw-1" not in run.said
    box.pillar(pillar)
    assert apply(box, given).status == 0
    assert sh("cat /w/short /w/given") == "pw-17\ntoken=from-the-line"


def test_a_word_that_only_its_use_shows_to_be_secret_is_not_saved(box):
    box.tree({"t.sls": "bob: {user.present: [password: '{{ pillar.word }}']}"})
    for *words, secret in (
            ("state.apply", "t", "pillar={word: open-sesame}"),
            ("state.single", "file.managed", "/w/f", "show_changes=False", "contents=open-sesame")):
        save(box, *words, secret)
        assert "sesame" not in PLAN.read_text()
        assert apply(box).status == 64 and apply(box, secret).status == 0
        assert "sesame" not in recorded_text()


def test_only_an_intact_plan_of_this_master_is_applied(box):
    save(box, "state.single", "file.touch", "/w/made")
    text, key = PLAN.read_text(), KEY.read_text()
    plan = json.loads(text)
    assert KEY.stat().st_mode & 0o777 == 0o600

    def altered(**members):
        return json.dumps({**plan, **members})

    host = plan["hosts"]["box"]
    for contents, cause in [
        ("", "not a plan"), ("[1]", "not a plan"), ("{}", "not a plan"), (text[:200], "damaged"),
        (altered(version=2), "has version 2"), (altered(command=[]), "damaged"),
        (altered(states=[1]), "damaged"), (altered(hosts={"box": {**host, "states": [9]}}), "box"),
        (altered(hosts={"other": host}), "altered"), (text.replace("/w/made", "/w/x"), "altered"),
        (text + " " * 2**26, "64 MiB at most"),
        (altered(states=[{"key": "k" * 2**20}], hosts={"box": {**host, "states": [0] * 1025}}),
         "more than 1024 MiB"),
    ]:
        PLAN.write_text(contents)
        for option in ("--show-plan", "--apply-plan"):
            run = box.thinctl(option, PLAN)
            assert run.status == 64 and cause in run.stderr and len(run.stderr) < 300, run.said
    KEY.write_text("0" * 64)
    PLAN.write_text(text.replace("/w/made", "/w/\\u001b[2J"))
    shown = box.thinctl("--show-plan", PLAN)
    assert shown.status == 0 and "another key" in shown.stderr and "\x1b" not in shown.stdout
    PLAN.write_text("\ufeff" + json.dumps(plan, indent=2), newline="\r\n")
    assert f"was not made with the key {KEY}" in apply(box).stderr
    KEY.write_text(key)
    KEY.chmod(0o644)
    assert "mode 0600" in apply(box).stderr and host_files() == ""
    KEY.chmod(0o600)
    assert apply(box).status == 0 and Path("/w/made").exists()


def test_what_cannot_be_approved_is_refused_before_any_login(box):
    box.start_sshd()
    for words, cause in [
        ("state.apply --confirm", "needs a terminal"),
        ("state.apply --confirm --test", "this is a dry run"),
        ("state.apply --confirm --cron", "asks no questions"),
        (f"state.apply --confirm --save-plan {PLAN}", "does not go with --confirm"),
        (f"state.test --save-plan {PLAN}", "this is a dry run"),
        (f"test.ping --save-plan {PLAN}", "functions that run states"),
        (f"-r true --save-plan {PLAN}", "does not go with --raw"),
        (f"state.apply --async --save-plan {PLAN}", "does not go with --async"),
        ("state.apply --save-plan /dev/null", "not a regular file"),
        ("state.apply --save-plan /none/p.plan", "cannot write in /none"),
        (f"--show-plan {PLAN}", "no other word"),
    ]:
        run = box.thinctl("box", *words.split())
        assert run.status == 64 and cause in run.stderr, run.said
    assert box.logins() == 0
    run = box.thinctl("box", "state.apply", "missing", "--save-plan", PLAN)
    assert run.status == 20 and "was not written" in run.stderr and not PLAN.exists()


def test_only_the_plans_hosts_are_run(box):
    def roster(**ports):
        write(CONFIG / "roster", json.dumps({name: {"host": "127.0.0.1", "port": port}
                                             for name, port in ports.items()}))

    box.start_sshd()
    box.tree({"t.sls": "/w/{{ grains.id }}: {file.managed: [contents: new]}"})
    roster(a=22, b=22, gone=22, down=1)
    assert box.thinctl("*", "state.apply", "t", "--save-plan", PLAN).status == 20
    assert "unreachable" in box.thinctl("--show-plan", PLAN).stdout.lower()
    roster(a=22, b=22, down=22, new=22)
    write("/w/b", "edited\n")
    box.restart_sshd()
    run = apply(box, "--batch-size=1")
    assert run.status == 20 and sorted(run.by_host) == ["a", "b", "down", "gone"]
    assert REFUSED in run.by_host["b"] and "no dry run" in run.by_host["down"]["stderr"]
    assert sh("cat /w/*") == "new\nedited" and box.logins() == 2
    assert REFUSED in box.thinctl("--retry-failed", "--out=json").by_host["b"]
    sh("rm /w/b")
    assert sorted(box.thinctl("--retry-failed", "--out=json").by_host) == ["b", "down", "gone"]
    assert sh("cat /w/*") == "new\nnew"


def test_a_plan_follows_the_contents_of_a_revision_and_not_its_commit(box):
    def commit(script):
        sh(f"cd /srv/salt; {script}; git add -A; git -c user.name=t -c user.email=t@t commit -qm c")

    box.tree(TREE)
    box.pillar(PILLAR)
    commit("git init -q -b main")
    box.configure(fileserver_backend=["gitfs"], gitfs_remotes=["file:///srv/salt"],
                  gitfs_base="main")
    save(box)
    commit("echo unused >other")
    assert "/w/conf" in apply(box, "--test").states
    commit("sed -i s/one/two/ part")
    assert "salt://part has changed" in apply(box).value
    box.configure(pillar_roots={"base": ["/srv/salt/pillar"]})
    commit("cp -r /srv/pillar .")
    save(box, "state.apply", "t", "--revision", sh("git -C /srv/salt rev-parse HEAD"))
    commit("sed -i s/two/three/ part")
    assert apply(box).status == 0 and sh("cat /w/late") == "asked two red"


def test_each_pass_starts_the_trees_python_and_the_pillars_agent_anew(box):
    module = "def mark(name):\n    return {'name': name, 'result': None if __opts__['test'] " \
             "else True, 'comment': '', 'changes': {'test': str(__opts__['test'])}}\n"
    box.tree({"_states/own.py": module, "t.sls": "'{{ pillar.word }}': own.mark"})
    box.pillar("word: {{ salt['cmd.run']('echo hello') }}")
    save(box)
    assert apply(box).states["hello"]["changes"] == {"test": "False"}
    box.tree({"_states/own.py": module + "# other\n"})
    assert "own.py has changed" in apply(box).value


def test_a_temporary_path_in_a_result_is_no_difference(box):
    box.tree({"t.sls": """
        /w/f: {file.managed: [contents: new]}
        probe:
          cmd.run:
            - name: 'true'
            - stateful: [test_name: 'echo changed=yes in=$(ls -d /var/tmp/.*_thin/thinctl-run-*)']
        """})
    assert "thinctl-run-" in save(box, "-W", "state.apply", "t").states["probe"]["changes"]["in"]
    run = apply(box, "--test")
    assert run.status == 0, run.said
    write("/w/f", "new\n")
    assert "shown: +new" in (refusal := apply(box).value) and "+++" not in refusal


def test_a_plan_has_its_hosts_in_the_rosters_order(box):
    box.start_sshd(slow={"host": "127.0.0.1"}, down={"host": "127.0.0.1", "port": 1})
    box.tree({"t.sls": "nothing: test.nop"})
    assert box.thinctl("*", "state.apply", "t", "--save-plan", PLAN).status == 20
    rows = box.thinctl("--show-plan", PLAN, "--out=csv").stdout.splitlines()
    assert [row.split(",")[0] for row in rows[:3]] == ["host", "slow", "down"]
