from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, write

TARGETS = """
steady: test.succeed_without_changes
changed: test.succeed_with_changes
broken: test.fail_without_changes
"""


@pytest.mark.parametrize("requisite, outcome", [
    ("require: [steady, changed]", "ran"),
    ("require: [steady, broken]", "failed"),
    ("require: [test: 'st*', sls: nowhere]", "failed"),
    ("require_any: [steady, broken]", "ran"),
    ("onchanges: [steady]", "skipped"),
    ("onchanges: [steady, changed]", "ran"),
    ("onchanges: [steady, broken]", "skipped"),
    ("onchanges_any: [broken]", "skipped"),
    ("onchanges: [changed, broken]", "failed"),
    ("onchanges_any: [changed, broken]", "ran"),
    ("onfail: [steady]", "skipped"),
    ("onfail: [steady, broken]", "ran"),
    ("onfail_all: [steady, broken]", "skipped"),
    ("prereq: [steady]", "skipped"),
    ("prereq: [changed]", "ran"),
    ("unless: ['true', 'false']", "ran"),
    ("unless: [{fun: grains.get, key: id}]", "skipped"),
    ("onlyif: ['true', 'false']", "skipped"),
    ("creates: /w", "skipped"),
])
def test_whether_a_state_runs(box, requisite, outcome):
    state = box.apply(f"it: {{cmd.run: [name: touch /w/ran, {requisite}]}}{TARGETS}").states["it"]
    assert state["result"] is (outcome != "failed")
    assert Path("/w/ran").exists() == (outcome == "ran")


def test_watch_fires_at_once_and_listen_at_the_end(box):
    states = box.apply("heard: {cmd.wait: [name: echo a, listen: [changed]]}\n"
                       "seen: {cmd.wait: [name: echo b, watch: [changed]]}\n"
                       "idle: {cmd.wait: [name: echo c, watch: [steady]]}" + TARGETS).states
    assert [(id, state["changes"].get("stdout")) for id, state in states.items()] == [
        ("heard", None), ("changed", None), ("seen", "b"), ("steady", None), ("idle", None),
        ("broken", None), ("listener_heard", "a")]


def test_a_prereq_runs_before_the_change_that_it_foresees(box):
    write("/w/f", "old")
    states = box.apply("/w/f: {file.managed: [contents: new]}\n"
                       "cat /w/f: {cmd.run: [prereq: [file: /w/f]]}").states
    assert states["cat /w/f"]["changes"]["stdout"] == "old"
    assert Path("/w/f").read_text() == "new\n"


@pytest.mark.parametrize("order", ["drain dir between conf", "conf between dir drain",
                                   "dir conf drain between"])
def test_a_prereq_on_states_that_require_each_other_is_no_cycle(box, order):
    parts = {"drain": "cmd.run: [name: ls /w, prereq: [file: conf, file: dir]]",
             "dir": "file.directory: [name: /w/app]",
             "between": "file.touch: [name: /w/app/seen, creates: /w/app/seen, require: [dir]]",
             "conf": "file.managed: [name: /w/app/conf, contents: new, require: [between]]"}
    tree = "\n".join(f"{name}: {{{parts[name]}}}" for name in order.split())
    run = box.apply(tree)
    assert run.status == 0 and list(run.states) == ["drain", "dir", "between", "conf"], run.said
    assert run.states["drain"]["changes"]["stdout"] == ""
    assert not any(state["changes"] for state in box.apply(tree).states.values())
    assert box.call("state.check", "t")["errors"] == []


def test_a_cycle_is_shown_as_its_chain(box):
    states = box.apply("a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [c]]}\n"
                       "c: {test.nop: [require: [a]]}\nfree: test.nop").states
    assert states["c"]["comment"] == "The requisites form a cycle: a (/srv/salt/t.sls:1) -> " \
        "b (/srv/salt/t.sls:2) -> c (/srv/salt/t.sls:3) -> a"
    assert [state["result"] for state in states.values()] == [False, False, False, True]


def test_failhard_retry_check_cmd_and_umask(box):
    states = box.apply("""
        third-time:
          cmd.run:
            - name: echo >>/w/tries; [ $(wc -l </w/tries) = 3 ]
            - retry: {attempts: 5, interval: 0}
        /w/private: {file.directory: [umask: '077']}
        refuted: {cmd.run: [name: 'true', check_cmd: ['false'], failhard: true]}
        never: test.nop""").states
    assert [state["result"] for state in states.values()] == [True, True, False]
    assert Path("/w/tries").read_text() == "\n" * 3
    assert Path("/w/private").stat().st_mode & 0o777 == 0o700


def test_parallel_states_overlap_and_are_waited_for(box):
    box.tree({"t.jinja": "{{ salt['cmd.run']('echo rendered') }}"})
    run = box.apply("""
        {% for own, other in ['ab', 'ba'] %}
        {{ own }}:
          cmd.run:
            - name: touch /w/{{ own }}; until [ -e /w/{{ other }} ]; do sleep 0.01; done
            - parallel: true
        {% endfor %}
        /w/c: {file.managed: [source: 'salt://t.jinja', template: jinja, parallel: true]}
        cat /w/a /w/b /w/c: {cmd.run: [require: [a, b, /w/c]]}""")
    assert run.status == 0
    assert run.states["cat /w/a /w/b /w/c"]["changes"]["stdout"] == "rendered"


def test_slots_are_filled_at_the_states_turn(box):
    box.apply("""
        echo late >/w/a: cmd.run
        /w/b:
          file.managed:
            - contents: __slot__:salt:cmd.run_all("cat /w/a").stdout ~ -comer""")
    assert Path("/w/b").read_text() == "late-comer\n"


def test_templates_see_what_earlier_states_and_templates_did(box):
    box.pillar("seen: []")
    box.tree({"t.jinja": "{% set _ = pillar.seen.append(name) %}{{ pillar.seen }}",
              "reads.jinja": "{{ pillar.seen }}", "asks.jinja": "{{ salt.cmd.run('ls /w') }}"})
    box.apply("""
        {% for name, source in [('a', 't'), ('b', 'reads'), ('c', 'asks')] %}
        /w/{{ name }}: {file.managed: [source: 'salt://{{ source }}.jinja', template: jinja]}
        {% endfor %}""")
    assert [Path("/w", name).read_text() for name in "abc"] == ["['/w/a']", "['/w/a']", "a\nb"]


def test_reload_pillar(box):
    box.pillar("v: old")
    box.apply("""
        "echo 'v: new' >/srv/pillar/main.sls": {cmd.run: [reload_pillar: true]}
        /w/f: {file.managed: [contents_pillar: v]}""")
    assert Path("/w/f").read_text() == "new\n"


def test_listeners_run_in_the_order_of_those_that_name_them(box):
    states = box.apply("""
        z: {cmd.wait: [name: echo z]}
        y: {cmd.wait: [name: echo y]}
        a: {test.succeed_with_changes: [listen_in: [cmd: y]]}
        b: {test.succeed_with_changes: [listen_in: [cmd: z, cmd: y]]}""").states
    assert list(states)[4:] == ["listener_y", "listener_z"]


def test_reversed_requisites_and_prereq_take_globs(box):
    box.tree({"app/one.sls": "in-sls: test.nop"})
    states = box.apply("""
        include: [app.one]
        web-a: test.nop
        other: {test.nop: [name: web-b]}
        unrelated: test.nop
        deploy-1: test.succeed_with_changes
        stop: {test.succeed_with_changes: [prereq: [test: deploy-*]]}
        bad: {test.fail_without_changes: [require_in: [test: web-*, sls: app.*]]}""").states
    failed = {name for name, state in states.items() if not state["result"]}
    assert failed == {"bad", "web-a", "other", "in-sls"}
    assert list(states)[-2:] == ["stop", "deploy-1"] and states["stop"]["changes"]
    assert "not among the states" in box.apply("a: {test.nop: [watch_in: [test: b*]]}").said


def test_a_state_between_many_others_takes_no_time_with_their_square(box):
    box.tree({"t.sls": """
        hub: {test.nop: [require: [{% for n in range(30000) %}test: s{{ n }},{% endfor %}]]}
        {% for n in range(30000) %}
        z{{ n }}: {test.nop: [require: [test: hub]]}
        {% endfor %}"""})
    assert box.call("state.sls_exists", "t") is True


def test_many_states_may_each_require_a_large_sls(box):
    box.tree({"big.sls": "{% for n in range(2100) %}\nb{{ n }}: test.nop\n{% endfor %}"})
    states = box.apply("""
        include: [big]
        {% for n in range(2100) %}
        t{{ n }}: {test.nop: [order: 1, require: [sls: big]]}
        {% endfor %}""").states
    assert list(states)[2099:2101] == ["b2099", "t0"] and len(states) == 4200


def test_more_parallel_states_than_descriptors(box):
    box.tree({"t.sls": """
        {% for n in range(600) %}
        p{{ n }}: {test.nop: [parallel: true]}
        {% endfor %}"""})
    said = sh(f"ulimit -n 550; {THINCTL} -c {CONFIG} --local state.apply t")
    assert "Succeeded: 600" in said
