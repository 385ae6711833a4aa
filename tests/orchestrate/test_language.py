"""What an orchestration's steps mean, what is checked before them, and how they are reported."""
import csv
import json
import re
from pathlib import Path

import pytest
from box import write

UP = {"host": "127.0.0.1"}
ROSTER = {"db1": {**UP, "grains": {"role": "db"}, "mine_functions": {"grains.get": ["id"]}},
          "web1": {**UP, "grains": {"role": "web"}}, "web2": {**UP, "grains": {"role": "web"}},
          "gone": {**UP, "port": 9, "grains": {"role": "none"}}}
# Every host is this machine, so each notes its own ID, and fails while /w/broken-ID exists.
NOTE = """
    note:
      cmd.run:
        - name: test ! -e /w/broken-{{ grains.id }} && echo {{ grains.id }}:{{ pillar.as }} >>/w/log
    """


@pytest.fixture
def site(box):
    box.start_sshd(**ROSTER)
    box.tree({"note.sls": NOTE, "clean.sls": "fine: test.nop", "top.sls": "base: {'*': [clean]}",
              "other.sls": "base: {'*': [note]}"})
    return box


def orchestrate(box, sls, *words, out="json"):
    box.tree({"o.sls": sls})
    return box.thinctl(f"--out={out}", "--orchestrate", "o", *words)


def noted():
    """What the hosts have noted since the last call."""
    lines = Path("/w/log").read_text().split() if Path("/w/log").exists() else []
    Path("/w/log").unlink(missing_ok=True)
    return lines


def test_steps_run_in_order_and_use_earlier_results(site):
    site.tree({"inner.sls": """
        inner:
          salt.state: [tgt: db1, sls: note, pillar: {as: '{{ pillar.given }}'}]
        """})
    run = orchestrate(site, """
        version:
          salt.function: [name: cmd.run, tgt: db1, arg: ['echo $V', 'env={V: v{{ pillar.n }}}'],
                          kwarg: {python_shell: True}, ssh: True, roster: flat]
        {% for host in salt['roster.match']('role:web', 'grain') %}
        roll-{{ host }}:
          salt.state:
            - tgt: {{ host }}
            - sls: [note, clean]
            - pillar: {as: '__slot__:salt:orchestrate.result(version, db1)'}
            - require: [version]
        {% endfor %}
        highstate: {salt.state: [tgt: [web2, web1], tgt_type: list, highstate: True]}
        top: {salt.state: [tgt: db1, top: other.sls, pillar: {as: top}]}
        excluded: {salt.state: [tgt: db1, sls: 'note,clean', exclude: note, pillar: {as: x}]}
        tried: {salt.state: [tgt: db1, sls: note, test: True, pillar: {as: x}]}
        unneeded: {salt.function: [name: test.ping, tgt: '*', onchanges: [highstate]]}
        manage.down: salt.runner
        mine: {salt.runner: [name: mine.get, arg: [db1, grains.get]]}
        nested: {salt.runner: [name: state.orchestrate, mods: inner, pillar: {given: deep}]}
        on-master:
          cmd.run: [name: 'echo {{ salt.saltutil.runner("manage.up", tgt="web*") | join(",") }}']
        /w/kept:
          file.managed: [contents: '__slot__:salt:orchestrate.result(on-master).stdout']
        """, "pillar={n: 7}")
    assert run.status == 0, run.said
    assert noted() == ["web1:v7", "web2:v7", "db1:top", "db1:deep"]
    steps = run.states
    assert steps["version"]["changes"] == {"ret": {"db1": "v7"}}
    assert steps["version"]["comment"] == "Function ran successfully. Function cmd.run ran on db1."
    assert steps["roll-web1"]["comment"] == "States ran successfully. Updating web1."
    assert steps["roll-web1"]["changes"]["out"] == "highstate"
    assert len(steps["roll-web1"]["changes"]["ret"]["web1"]) == 2
    assert steps["highstate"]["comment"].endswith("No changes made to web2, web1.")
    assert not any(steps[name]["changes"] for name in ["highstate", "excluded", "unneeded"])
    assert steps["tried"]["result"] is None
    assert steps["manage.down"]["changes"] == {"return": ["gone"]}
    assert steps["mine"]["changes"] == {"return": {"db1": "db1"}}
    assert steps["nested"]["changes"]["return"]["retcode"] == 0
    assert Path("/w/kept").read_text() == "web1,web2\n"


def test_which_failures_fail_a_step(site):
    write("/w/broken-web1", "")
    run = orchestrate(site, """
        {% for name, more in [('plain', ''), ('allowed', 'allow_fail: 1'),
                              ('named', 'fail_minions: web1'), ('waves', 'batch: 1')] %}
        {{ name }}: {salt.state: [tgt: 'web*', sls: note, pillar: {as: {{ name }}}, {{ more }}]}
        {% endfor %}
        expected: {salt.function: [name: test.ping, tgt: 'db1,gone', tgt_type: list]}
        excused:
          salt.function: [name: test.ping, tgt: 'db1,gone', tgt_type: list, expect_minions: False]
        nobody: {salt.state: [tgt: 'x*', sls: note, expect_minions: False]}
        nobody-later: {salt.state: [tgt: 'db1 and G@os:Plan9', tgt_type: compound, sls: note]}
        untrue: {salt.function: [name: file.file_exists, tgt: db1, arg: [/w/none]]}
        boot: {salt.wait_for_event: [name: 'salt/minion/*/start', id_list: [gone], timeout: 0.2]}
        echo: {salt.function: [name: cmd.run, tgt: db1, arg: ['echo __slot__:salt:a.b']]}
        steered: {test.nop: [name: '__slot__:salt:orchestrate.result(echo, db1)']}
        one: {salt.function: [name: test.ping, tgt: 'web*', subset: 1]}
        after: {salt.function: [name: test.ping, tgt: db1, require: [plain]]}
        """)
    assert run.status == 20, run.said
    steps = run.states
    assert [name for name in steps if not steps[name]["result"]] == [
        "plain", "waves", "expected", "nobody-later", "untrue", "boot", "steered", "after"]
    assert "form of a slot" in steps["steered"]["comment"]
    assert noted() == ["web2:plain", "web2:allowed", "web2:named"]
    assert steps["plain"]["comment"] == "Run failed on minions: web1"
    assert steps["allowed"]["comment"].endswith("Failed, which the step allows: web1")
    assert steps["waves"]["__hosts__"] == {"web1": "failed", "web2": "skipped"}
    assert "refused" in steps["expected"]["changes"]["ret"]["gone"]
    assert steps["excused"]["changes"] == {"ret": {"db1": True}}
    assert len(steps["one"]["changes"]["ret"]) == 1


def test_a_dry_run_calls_no_function(site):
    site.tree({"inner.sls": "inner: {salt.state: [tgt: db1, sls: note, pillar: {as: x}]}"})
    run = orchestrate(site, """
        call: {salt.function: [name: cmd.run, tgt: db1, arg: [touch /w/log]]}
        insists: {salt.state: [tgt: db1, sls: note, test: False, pillar: {as: x}]}
        reads: {salt.state: [tgt: db1, sls: '__slot__:salt:orchestrate.result(call).db1']}
        nested: {salt.runner: [name: state.orch, arg: [inner], test: False]}
        manage.up: salt.runner
        boot: {salt.wait_for_event: [name: 'salt/minion/*/start', id_list: [db1]]}
        """, "test=True")
    assert run.status == 0, run.said
    assert [step["result"] for step in run.states.values()] == [None] * 6
    assert run.states["call"]["comment"] == "Function cmd.run would be executed on target db1"
    assert not Path("/w/log").exists()


MISTAKES = {
    "salt.state: [tgt: 'wbe*', sls: note]": "no host matches 'wbe*'",
    "salt.state: [tgt: [web1, web3], tgt_type: list, sls: note]": "the roster has no host web3",
    "salt.state: [tgt: [web1], sls: note]": "needs tgt_type: list",
    "salt.state: [tgt: web1, tgt_type: globe, sls: note]": "globe",
    "salt.state: [tgt: web1, sls: [note, ntoe]]": "ntoe",
    "salt.state: [tgt: web1, sls: note, saltenv: prod]": "prod",
    "salt.state: [tgt: web1, top: none.sls]": "no top file none.sls",
    "salt.state: [tgt: web1]": "No highstate or sls",
    "salt.state: [sls: note]": "'tgt' is missing",
    "salt.state: [tgt: web1, sls: note, batch: many]": "many",
    "salt.state: [tgt: web1, sls: note, subset: 0]": "subset must be",
    "salt.state: [tgt: web1, sls: note, test: 'False']": "test must be True or False",
    "salt.state: [tgt: web1, sls: note, bacth: 1]": "did you mean 'batch'",
    "salt.state: [tgt: web1, sls: note, batch_size: 1]": "'batch_size' is not an argument",
    "salt.function: [tgt: web1, name: test.ping, batch_wait: 1]": "did you mean 'batch'",
    "salt.state: [tgt: web1, sls: note, tset: True]": "did you mean 'test'",
    "salt.function: [tgt: web1, name: test.ping, kwargs: {}]": "did you mean 'kwarg'",
    "salt.state: [tgt: web1, sls: note, ret: slack]": "'ret'",
    "salt.state: [tgt: web1, sls: note, require: [frist]]": "first",
    "salt.function: [tgt: web1, name: cmd.rnu]": "cmd.run",
    "salt.function: [tgt: web1, name: cmd.run]": "is missing",
    "salt.function: [tgt: web1, name: state.orch]": "use salt.runner",
    "salt.runner: [name: jobs.active]": "does not have the runner jobs.active",
    "salt.runner: [name: manage.down, removekeys: True]": "removekeys",
    "salt.runner: [name: state.orchestrate, mods: none]": "none",
    "salt.wait_for_event: [name: my/event, id_list: [web1]]": "no event bus",
    "module.run: [saltutil.runner: [cache.clear_all]]": "runner cache.clear_all",
    "test.nop: [name: '__slot__:salt:orchestrate.result(nil)']": "no ID 'nil'",
}


def test_mistakes_are_found_before_the_first_step(site):
    first = "first: {salt.state: [tgt: db1, sls: note, pillar: {as: x}]}\n"
    run = orchestrate(site, first + "".join(
        f"m{n}: {{{state}}}\n" for n, state in enumerate(MISTAKES)))
    assert run.status == 20
    for n, cause in enumerate(MISTAKES.values()):
        (error,) = [line for line in run.value if f"o.sls:{n + 2}: ID 'm{n}'" in line]
        assert cause in error.split(f"'m{n}'")[1]

    site.tree({"inner.sls": "\n\ninner: {salt.state: [tgt: '{{ pillar.to }}', sls: note]}",
               "again.sls": "again: {salt.runner: [name: state.orch, mods: again]}",
               "py.sls": "#!py\ndef run():\n  return {__pillar__['to']: 'test.nop'}",
               "late.sls": "{% do salt['cmd.run']('echo rendered >>/w/log') %}"})
    errors = orchestrate(site, first + """
a: {salt.runner: [name: state.orchestrate, mods: inner, pillar: {to: nobody}]}
b: {salt.runner: [name: state.orchestrate, mods: again]}
c: {salt.runner: [name: state.orchestrate, mods: late]}
d: {salt.runner: [name: state.orchestrate, mods: py, pillar: {to: x}]}""").value
    assert re.search(r"inner.sls:2: .*no host matches 'nobody'\n.*o.sls:3: ID 'a'", errors[0])
    assert len(errors) == 2 and "nested more than 8 deep" in errors[1]
    assert "salt.wheel" in orchestrate(site, first + "key.list_all: salt.wheel").value[0]
    assert "does not tell" in orchestrate(
        site, "{{ salt['roster.match']('os:Debian', 'grain') }}").value[0]
    assert noted() == [] and "Accepted" not in Path("/run/sshd.log").read_text()


def test_an_orchestration_is_checked_and_drawn_with_the_masters_pillar(site):
    site.pillar("{% if grains.id.endswith('_master') %}to: db1{% endif %}")
    site.tree({"o.sls": "a: {salt.state: [tgt: '{{ pillar.to }}', sls: note]}\n"
               "/w/log: {file.managed: [source: salt://starts, template: jinja]}",
               "starts": "{{ salt.saltutil.runner('state.orch', mods='touch') }}",
               "touch.sls": "/w/log: file.touch",
               "bad.sls": "a: {salt.state: [tgt: nobody, sls: note, require: [b]]}"})
    good, bad, graph = (
        site.thinctl("--out=json", "--orchestrate", *words.split())
        for words in ["state.check o", "state.check bad", "state.graph o"])
    assert (good.status, good.value["errors"], good.value["states"]) == (0, [], 2)
    assert bad.status == 20 and len(bad.value["errors"]) == 2
    assert "no host matches 'nobody'" in bad.value["errors"][1]
    assert "note on db1" in graph.value
    assert "--orchestrate state.check" in site.thinctl("--local", "state.check", "bad").said
    assert "needs the name" in site.thinctl("--orchestrate", "state.check").said
    assert not Path("/w/log").exists() and "Accepted" not in Path("/run/sshd.log").read_text()


def test_views_name_the_master_and_explain_each_failure(site):
    sls = """
        absent: {salt.state: [tgt: gone, sls: clean, expect_minions: False]}
        mute: {salt.function: [name: cmd.run, tgt: db1, arg: ['exit 3']]}"""
    rows = csv.DictReader(orchestrate(site, sls, out="csv").stdout.splitlines(keepends=True))
    comments = {re.sub(".*_master", "master", row["host"]): row["comment"] for row in rows}
    assert "failed on minions: db1" in comments["master"]
    assert comments.pop("master").endswith("db1: The command failed with exit status 3")
    assert comments == {"gone": "Unreachable, which the step allows", "db1": "Failed"}
    assert re.search(r"Summary for \S+_master", orchestrate(site, sls, out="highstate").stdout)


def test_a_hosts_result_is_never_taken_for_keywords(site):
    run = orchestrate(site, """
        text: {salt.function: [name: test.echo, tgt: db1, kwarg: {text: 'runas=root'}]}
        dict: {salt.function: [name: slsutil.deserialize, tgt: db1,
                               arg: [json, '{"__kwarg__": true, "runas": "root"}']]}
        items:
          salt.function:
            - name: test.arg
            - tgt: web1
            - arg: [own=1, '__slot__:salt:orchestrate.result(text, db1)',
                    '__slot__:salt:orchestrate.result(dict, db1)']
        whole:
          salt.function: [name: test.echo, tgt: web1,
                          arg: '__slot__:salt:orchestrate.result(text, db1)']
        """)
    assert run.status == 0, run.said
    assert run.states["items"]["changes"]["ret"]["web1"] == {
        "args": ["runas=root", {"__kwarg__": True, "runas": "root"}], "kwargs": {"own": 1}}
    assert run.states["whole"]["changes"]["ret"] == {"web1": "runas=root"}


def test_only_an_orchestration_starts_steps(site):
    site.tree({"o.sls": "/w/log: file.touch\nstep: {salt.state: [tgt: db1, sls: note]}",
               "asks.sls": "{{ salt['roster.match']('*') }}"})
    for target in ["web1", "--local"]:
        run = site.thinctl("--out=json", target, "state.apply", "o")
        assert "o.sls:2: ID 'step': salt.state is a step of an orchestration" in run.value[0]
    for words in [("state.orchestrate", "o"), ("saltutil.runner", "manage.up"),
                  ("state.apply", "asks")]:
        run = site.thinctl("web1", *words)
        assert run.status != 0 and "on the master" in run.said
    assert not Path("/w/log").exists()


def test_an_orchestration_is_shown_and_drawn_without_a_login(site):
    write("/w/outside.yaml", "function: test.ping")
    site.tree({"o.sls": """
        {% import_yaml '/w/outside.yaml' as outside %}
        first: {salt.function: [name: {{ outside.function }}, tgt: '{{ pillar.to }}']}
        {% for host in salt['roster.match']('web*') %}
        {{ host }}: {salt.state: [tgt: {{ host }}, sls: note, require: [salt: first]]}
        {% endfor %}"""})
    shown = site.call("state.orchestrate_show_sls", "o", "pillar={to: db1}")
    assert list(shown) == ["first", "web1", "web2"]
    assert shown["first"]["salt"] == [
        {"name": "test.ping"}, {"tgt": "db1"}, "function", {"order": 10000}]
    assert site.call("state.orch_show_sls", "o", "pillar={to: db1}") == shown
    graph = site.call("state.graph", "o", "pillar={to: db1}")
    assert r's2 [label="web2\nsalt.state\nnote on web2"]' in graph and "s0 -> s2" in graph
    assert site.call("roster.match", "web2,db1", "list") == ["web2", "db1"]
    assert "Accepted" not in Path("/run/sshd.log").read_text()


def test_printing_and_history(site):
    site.pillar("{% if grains.id.endswith('_master') %}db_password: hunter2-secret{% endif %}")
    write("/w/broken-web2", "")
    run = orchestrate(site, """
        tell: {salt.function: [name: test.echo, tgt: db1, arg: [{{ pillar.db_password }}]]}
        hush: {salt.function: [name: test.echo, tgt: db1, arg: [whispered], no_log: True]}
        roll: {salt.state: [tgt: 'web*', sls: note, pillar: {as: {{ pillar.db_password }}}]}
        """, out="highstate")
    assert run.stdout.count("Summary for") == 1
    assert "\n        web2:\n        ----------\n                  ID: note\n" in run.stdout
    ((name, entry),) = json.loads(site.thinctl("--history", "--out=json").stdout).items()
    assert entry["steps"] == [{"name": "tell", "hosts": {"db1": "succeeded"}},
                              {"name": "hush", "hosts": {"db1": "succeeded"}},
                              {"name": "roll", "hosts": {"web1": "changed", "web2": "failed"}}]
    listed = site.thinctl("--history", "web2").stdout
    assert re.search(r"step +roll\n +failed on web2\n", listed)

    shown = {out: site.thinctl("--show-run", name, f"--out={out}").stdout
             for out in ["highstate", "csv", "grouped", "markdown", "table"]}
    assert shown["highstate"] == run.stdout
    rows = [(row["host"], row["id"], row["result"])
            for row in csv.DictReader(shown["csv"].splitlines(keepends=True))]
    assert {("db1", "tell", "True"), ("web1", "roll: note", "True"),
            ("web2", "roll: note", "False")} <= set(rows)
    assert all("roll: note" in shown[out] for out in ["grouped", "markdown", "table"])
    assert "only 1 host" not in shown["grouped"]
    everything = run.said + json.dumps(entry) + "".join(shown.values())
    assert "hunter2" not in everything and "whispered" not in everything


RETRIED = """
    on-master: {cmd.run: [name: echo master >>/w/log]}
    version: {salt.function: [name: cmd.run, tgt: db1, arg: [echo asked >>/w/log; echo v7]]}
    db: {salt.state: [tgt: db1, sls: note, pillar: {as: %s}]}
    nested:
      salt.runner:
        - name: state.orchestrate
        - mods: inner
        - pillar: {as: '__slot__:salt:orchestrate.result(version).db1'}
        - onchanges: [version]
    last: {salt.state: [tgt: db1, sls: note, pillar: {as: last}, require: [db, nested]]}
    """


def test_a_retry_goes_on_from_the_step_that_failed(site):
    site.tree({"inner.sls": """
        prepare: {salt.state: [tgt: db1, sls: note, pillar: {as: prepare}]}
        web: {salt.state: [tgt: 'web*', sls: note, batch: 1, pillar: {as: {{ pillar.as }}}]}
        """})
    write("/w/broken-web2", "")
    assert orchestrate(site, RETRIED % "old").status == 20
    assert noted() == ["master", "asked", "db1:old", "db1:prepare", "web1:v7"]
    again = site.thinctl("--retry-failed")
    assert again.status == 20 and "Done in an earlier run: web1" in again.stdout
    assert "web1:" not in again.stdout and "web2:" in again.stdout
    name = list(json.loads(site.thinctl("--history", "--out=json").stdout))[-1]
    site.tree({"o.sls": "{{ typo }}"})
    assert site.thinctl("--retry-failed").status == 20
    assert "name an earlier run" in site.thinctl("--retry-failed").stderr
    assert noted() == []

    Path("/w/broken-web2").unlink()
    site.tree({"o.sls": RETRIED % "new"})
    run = site.thinctl("--retry-failed", name, "--out=json")
    assert run.status == 0 and "'db' has changed" in run.stderr, run.said
    assert noted() == ["db1:new", "web2:v7", "db1:last"]
    assert "earlier run" in run.states["version"]["comment"]
    assert "nothing to repeat" in site.thinctl("--retry-failed").stderr


def test_a_retry_keeps_the_subset_that_failed(site):
    for host in ["db1", "web1", "web2"]:
        write(f"/w/broken-{host}", "")
    run = orchestrate(site, """
        {% for n in range(6) %}
        s{{ n }}: {salt.state: [tgt: '*[12]', sls: note, subset: 1, pillar: {as: x}]}
        {% endfor %}""")
    again = site.thinctl("--retry-failed", "--out=json")
    assert run.status == again.status == 20
    assert [step["__hosts__"] for step in again.states.values()] == [
        step["__hosts__"] for step in run.states.values()]


def test_a_retry_repeats_what_prepares_for_the_failed_step_or_has_undone_it(site):
    write("/w/broken-web2", "")
    orchestrate(site, """
        drain: {cmd.run: [name: echo drain >>/w/log, prereq: [web]]}
        web: {salt.state: [tgt: 'web*', sls: note, batch: 1, pillar: {as: new}]}
        other: {salt.state: [tgt: 'web*', sls: note, batch: 1, pillar: {as: other}]}
        undo: {cmd.run: [name: echo undo >>/w/log, onfail: [other]]}
        """)
    assert noted() == ["drain", "web1:new", "web1:other", "undo"]
    Path("/w/broken-web2").unlink()
    assert site.thinctl("--retry-failed").status == 0
    assert noted() == ["drain", "web1:new", "web2:new", "web1:other", "web2:other"]
