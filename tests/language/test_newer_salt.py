"""What Salt 3007 and 3008 added to the language, or mended in it."""
from pathlib import Path

from box import sh, write

TRIM = '#jinja2: {"trim_blocks": true}'
BLOCK = "{% if true %}\nx\n{% endif %}\n"
HIDDEN = """
    /w/f: {file.managed: [contents: sesame, no_log: True]}
    commands: {cmd.run: [names: [echo sesame1, echo sesame2; false], no_log: True]}
    forked: {cmd.run: [name: echo sesame, parallel: True, no_log: True]}
    heard: {cmd.wait: [name: echo sesame, listen: [/w/f], no_log: True]}
    strict: {host.absent: [name: sesame.example, ip: 192.0.2.1, no_log: True]}
    shown: {cmd.run: [name: echo plain, onchanges: [/w/f], no_log: False]}"""


def test_no_log_shows_only_the_outcome(box):
    write("/w/f", "old sesame")
    assert "sesame" not in box.apply(HIDDEN, "test=True").said
    report = box.call("state.check", "t")
    assert (report["errors"], report["warnings"], len(report["native"])) == ([], [], 7)
    run = box.apply(HIDDEN, "-l", "debug")
    assert "sesame" not in run.said and Path("/w/f").read_text() == "sesame\n"
    assert [state["result"] for state in run.value.values() if state["__id__"] == "commands"] \
        == [True, False]
    states = run.states
    assert states["/w/f"]["changes"] and states["/w/f"]["name"] == "/w/f"
    assert states["strict"]["result"] is True and not states["strict"]["changes"]
    assert states["shown"]["changes"]["stdout"] == "plain"

    jid = box.call("--async", "state.apply", "t")
    collected = box.local("jobs.lookup", f"jid={jid}", "wait=True")
    assert "no_log is set" in collected.said and "sesame" not in collected.said
    box.call("state.single", "file.managed", "/w/g", "contents=sesame", "no_log=True")
    assert sh("grep -rl no_log /var/cache/salt")
    assert not sh("grep -rl sesame /var/cache/salt", check=False)


def test_a_header_sets_jinjas_options(box):
    box.tree({"part.jinja": BLOCK})
    cases = {
        f"{TRIM}\n{BLOCK}": "x\n\n",
        f"{TRIM}\n{BLOCK}y\n".replace("\n", "\r\n"): "x\ny\n",
        f"\ufeff{TRIM}\n{BLOCK}y": "\ufeffx\ny",
        f"#!/bin/sh\n{TRIM}\n\n{BLOCK}y": "#!/bin/sh\n\nx\ny",
        f"{TRIM}\n": "",
        f"a\n{TRIM}\n": f"a\n{TRIM}\n",
        "#jinja2: trim_blocks: True\n": "#jinja2: trim_blocks: True\n",
        '#jinja2:{"VARIABLE_START_STRING": "<<", "variable_end_string": ">>"}\n<< 1 >>{{ 2 }}':
            "1{{ 2 }}",
        TRIM + "\n{% include 'part.jinja' %}": "x\n",
        "{% include 'part.jinja' %}": "\nx\n",
    }
    assert box.render_each(list(cases)) == [(True, text) for text in cases.values()]

    box.configure(jinja_sls_env={"line_comment_prefix": "it"})
    header = '#!jinja|yaml\n#jinja2: {"line_comment_prefix": null, "trim": 1}\n'
    run = box.apply(header + "it: test.nop")
    assert run.states["it"]["result"]
    assert "t.sls:2: thinctl's Jinja has no option 'trim'" in run.said
    assert "t.sls:3: 'nothing' is undefined" in box.apply(header + "{{ nothing }}").said


def test_unmask_and_literal_keys(box):
    box.pillar("a: {b: 'x[1]'}")
    calls = ["get('a:b', ", "item('a:b', ", "items(", "ls(", "raw('a', ", "keys('a', ",
             "obfuscate("]
    plain, unmasked = box.render_each([
        " ".join(f"{{{{ salt.pillar.{call}{more}) }}}}" for call in calls)
        for more in ("", "unmask=True")])
    assert plain == unmasked and plain[1].startswith("x[1] {'a:b': 'x[1]'}")
    assert box.call("pillar.filter_by", "{'x[1]': found, default: lost}", "a:b") == "found"


def test_a_slot_drops_the_quotes_around_what_it_appends(box):
    box.apply("""
        /w/f:
          file.managed:
            - contents: __slot__:salt:test.echo(a) ~ " b/c"
        """)
    assert Path("/w/f").read_text() == "a b/c\n"


def test_state_max_parallel(box):
    box.configure(state_max_parallel=1)
    run = box.apply("""
        {% for n in range(4) %}
        s{{ n }}: {cmd.run: [name: mkdir /w/lock && sleep 0.1 && rmdir /w/lock, parallel: True]}
        {% endfor %}""")
    assert [state["result"] for state in run.states.values()] == [True] * 4


def test_an_unknown_saltenv_is_an_error(box):
    box.tree({"top.sls": "base: {'*': [t]}"})
    for function in ("state.show_top", "state.highstate", "cp.list_master", "cp.list_states",
                     "cp.list_master_dirs"):
        run = box.local(function, "saltenv=prdo")
        assert run.status == 20 and "file_roots has no environment 'prdo'" in run.said, function


def test_new_grains(box):
    assert box.call("grains.item", "package", "ca_truststore", "fibre_channel_host") == {
        "package": "thinctl", "ca_truststore": "os",
        "fibre_channel_host": Path("/sys/class/fc_host").is_dir()}


def test_the_graph_of_requisites(box):
    box.tree({"top.sls": "base: {'*': [t]}", "t.sls": r"""
        conf: {file.managed: [name: '/w/"a\b"', watch_in: [cmd: reload]]}
        reload: {cmd.wait: [name: sesame, no_log: True]}
        drain: {cmd.run: [prereq: [conf], listen: [reload]]}""",
              "broken.sls": "a: {test.nop: [require: [b]]}"})
    graph = box.call("state.graph", "t")
    assert graph == box.call("state.graph_highstate")
    assert [line.strip() for line in graph.splitlines()] == [
        "digraph states {", "rankdir=LR;", "node [shape=box];",
        r's0 [label="conf\nfile.managed\n/w/\"a\\b\""];',
        r's1 [label="reload\ncmd.wait"];',
        r's2 [label="drain\ncmd.run"];',
        's0 -> s1 [label="watch"];', 's2 -> s0 [label="prereq"];', 's1 -> s2 [label="listen"];',
        "}"]
    run = box.local("state.graph", "broken")
    assert run.status == 20 and "require: id: b" in run.said


def test_a_chain_of_prereqs_follows_its_last_state(box):
    parts = ["a: {cmd.run: [name: echo a, prereq: [b]]}",
             "b: {cmd.run: [name: echo b, prereq: [c]]}",
             "c: {file.managed: [name: /w/f, contents: new]}"]
    for order in (parts, parts[::-1]):
        write("/w/f", "old")
        for changes in (True, False):
            states = box.apply("\n".join(order)).states
            assert [(id, state["result"], bool(state["changes"])) for id, state in states.items()] \
                == [(id, True, changes) for id in "abc"]


def test_env_order_decides_between_pillars(box):
    for env in ("base", "dev"):
        write(f"/w/{env}/top.sls", f"{env}: {{'*': [p]}}")
        write(f"/w/{env}/p.sls", f"from: {env}")
    for order, winner in (([], "dev"), (["dev", "base"], "base"), (["base", "dev"], "dev")):
        box.configure(pillar_roots={"base": ["/w/base"], "dev": ["/w/dev"]}, env_order=order)
        assert box.call("pillar.get", "from") == winner


def test_a_context_keeps_its_own_slspath(box):
    box.state("file.managed", "/w/f", contents="{{ slspath }}", template="jinja",
              context={"slspath": "mine"})
    assert Path("/w/f").read_text() == "mine\n"


def test_states_that_only_newer_salt_has(box):
    run = box.apply("/w/f: file.touch\n/w/key: ssh_pki.private_key_managed")
    assert "ssh_pki.private_key_managed" in run.value[0] and not Path("/w/f").exists()
    assert box.apply("a: saltutil.sync_tops\nb: saltutil.sync_wrapper").status == 0
