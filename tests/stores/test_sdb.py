"""sdb:// references in settings, the roster and templates."""
import json
from pathlib import Path

from box import CONFIG, sh, wait_until, write
from bundle.support import build, require_static_engine, run_bundle
from stores.support import calls, late, script, stops_the_host

PROFILES = """
env: {driver: env}
safe: {driver: yaml, files: [/srv/a.yaml, /srv/b.yaml], merge: {merge_lists: true}}
tool: {driver: command, command: lookup}
"""


def configure(settings):
    write("/srv/a.yaml", "db: {user: app, password: a, ports: [1]}\nwait: 30s\nat: 127.0.0.1")
    write("/srv/b.yaml", "db: {password: hunter2hunter2, ports: [2]}")
    write("/srv/calls/lookup", "")
    script("lookup", 'echo "$*" >>/srv/calls/lookup; case $1 in fail) exit 1;; empty) ;; '
           '*) echo "<$1>";; esac')
    write(CONFIG / "master", settings)
    write(CONFIG / "master.d/profiles.conf", PROFILES)


def test_templates_read_references(box):
    configure("""
        who: sdb://env/USER
        office: {sites: [fixed, sdb://safe/db:user], floor: 2}
        app.key: sdb://tool/key
        filled: {driver: command, command: [lookup, 'op://%s/x'], public: true}
        """)
    box.pillar("owner: sdb://env/USER")
    expected = {
        "opts.who": "root", "opts.office.sites": "['fixed', 'app']",
        "(opts | json | load_json).who": "root", "salt['config.get']('office:sites:1')": "app",
        "salt['config.option']('wh*', wildcard=True)": "{'who': 'root'}",
        "salt['config.merge']('who')": "root", "salt['config.items']().who": "root",
        "salt['config.dot_vals']('app')": "{'app.key': '<key>'}",
        "salt['config.get']('owner')": "root", "salt['sdb.get']('sdb://safe/db:ports')": "[1, 2]",
        "salt['sdb.get']('sdb://safe/db:none')": "None", "salt['sdb.get']('text')": "text",
        "salt['sdb.get']('sdb://env/NONE')": "None",
        "salt['sdb.get']('sdb://tool/a b;$(id)')": "<a b;$(id)>",
        "salt['sdb.get']('sdb://filled/a/b')": "<op://a/b/x>"}
    results = box.render_each(["{{ %s }}" % text for text in expected])
    assert results == [(True, text) for text in expected.values()]
    assert calls("lookup").count("key") == 1
    said = box.apply("echo {{ salt['sdb.get']('sdb://safe/db:password') }} "
                     "{{ salt['sdb.get']('sdb://filled/key') | length }}: cmd.run").said
    assert "********** 12" in said and "hunter2" not in said


def test_what_cannot_be_resolved_is_an_error(box):
    configure("""
        unset: sdb://env/NONE
        loop: {driver: yaml, files: sdb://loop/x}
        etcd: {driver: etcd}
        lost: {driver: yaml, files: /srv/none}
        filled: {driver: command, command: sh -c 'lookup %s'}
        """)
    causes = {"sdb://tool/fail": "lookup failed with exit status 1",
              "sdb://tool/empty": "has printed nothing", "sdb://tool/--help": "for an option",
              "sdb://tool/a/../../b": "a path elsewhere", "sdb://tool//etc/a": "a path elsewhere",
              "sdb://filled/a;id": "cannot take the place", "sdb://none/a": "no profile 'none'",
              "sdb://etcd/a": "the driver 'etcd'", "sdb://loop/a": "in a circle",
              "sdb://lost/a": "/srv/none", "sdb://env": "has the form"}
    *results, strict, setting = box.render_each(
        [late(f"salt['sdb.get']('{uri}')") for uri in causes]
        + [late("salt['sdb.get']('sdb://env/NONE', strict=True)"), late("opts.get('unset', 1)")])
    for (succeeded, text), cause in zip(results, causes.values()):
        assert not succeeded and cause in text, text
    assert not strict[0] and "/master:1: unset: sdb://env/NONE: the environment has" in setting[1]
    assert calls("lookup") == ["fail", "empty"]
    for expression in "salt['sdb.get']('sdb://tool/fail')", "opts.unset":
        box.tree({"needs": "{{ %s }}" % expression})
        run = box.apply("""
            /w/made: file.managed
            /w/needs: {file.managed: [source: 'salt://needs', template: jinja]}""")
        assert "/srv/salt/needs:1" in run.said and not Path("/w/made").exists()
    configure("ssh_minion_opts:\n  pillarenv: sdb://env/STAGE")
    assert box.call("test.ping") is True and "/master:2: pillarenv" in stops_the_host(box)


def test_thinctls_own_settings(box):
    configure("ssh_timeout: sdb://safe/wait\ngrains: {rack: sdb://tool/r}\n"
              "ssh_passwd: sdb://tool/pw\nvault: {auth: {token: hunter2}}")
    shown = box.thinctl("--show-config").stdout
    assert '"sdb://tool/pw"' in shown and "hunter2" not in shown and calls("lookup") == []
    assert box.call("grains.get", "rack") == "<r>" and calls("lookup") == ["r"]
    for setting, cause in [("ssh_timeout: sdb://env/USER", "/master:1: ssh_timeout must be a time"),
                           ("ssh_timeout: sdb://env/NONE", "/master:1: ssh_timeout: sdb://env/"),
                           ("gitfs_password: sdb://env/NONE", "gitfs_password: sdb://env/NONE"),
                           ("ext_pillar: [git: [sdb://env/NONE]]", "git: sdb://env/NONE"),
                           ("include: sdb://env/USER", "include cannot come from sdb")]:
        configure(setting)
        run = box.local("test.ping")
        assert run.status == 64 and cause in run.stderr


def test_the_roster_resolves_only_for_the_hosts_that_are_selected(box):
    configure("")
    box.start_sshd()
    write(CONFIG / "roster", """
        one: &one
          host: sdb://safe/at
          passwd: sdb://tool/pw
          minion_opts: {dbpw: sdb://tool/db, grains: {who: sdb://env/USER}}
        two: *one
        other:
          grains: {rack: sdb://tool/fail}
        """)
    run = box.thinctl("-L", "one,two", "grains.get", "who", "--out=json")
    assert run.by_host == {"one": "root", "two": "root"} and calls("lookup") == ["pw"]
    assert box.thinctl("one", "config.get", "dbpw", "--out=json").value == "<db>"
    assert "/roster:7: rack: sdb://tool/fail" in box.thinctl("other", "test.ping").said


def test_a_host_can_neither_choose_a_secret_nor_read_the_masters_credentials(box):
    configure("vault: {auth: {token: hunter2}}\next_pillar: [cmd_json: 'echo {}']\n"
              "mine: sdb://tool/mine")
    box.start_sshd()
    box.pillar("copied: {{ grains.get('wish', 'sdb://tool/chosen') }}")
    asked = {"sdb.get": "sdb://tool/any", "vault.read_secret": "secret/any", "config.get": "copied"}
    box.tree({"t.sls": json.dumps({
        **{name: {"module.run": [{name: [word]}]} for name, word in asked.items()},
        "all": {"module.run": [{"config.items": []}]}})})
    states = box.thinctl("box", "state.apply", "t", "--out=json", "--allow-unsupported").states
    assert [states[name]["result"] for name in asked] == [False] * 3
    settings = states["all"]["changes"]["config.items"]
    assert "mine" in settings and not {"vault", "tool", "ext_pillar"} & set(settings)
    write("/etc/salt/grains", "wish: sdb://tool/wish")
    for key in "wish", "copied":
        assert "grains hold a reference" in box.thinctl("box", "config.get", key).said
    assert calls("lookup") == ["mine"]


def test_a_host_gets_only_the_secret_settings_that_are_named_for_it(box):
    named = "run slot old tested dotted.a python grain template".split()
    configure("".join(f"{name}: sdb://tool/{name}\n" for name in named + ["other"])
              + "who: sdb://env/USER\ndb_password: sdb://safe/db:password\n"
              "nested: {a: sdb://tool/nested}\n"
              "hosts.file: sdb://path/hosts\npath: {driver: command, command: echo /w/%s}")
    box.start_sshd()
    write(CONFIG / "roster", "box: {host: 127.0.0.1, minion_opts: {own: sdb://tool/own}}")
    write("/w/by-function", "{{ salt['config.get']('other') }}")
    write("/w/by-opts", "{{ opts.other }}")
    write("/w/by-glob", "{{ salt['config.option']('oth*', wildcard=True) }}")
    write("/w/by-items", "{{ salt['config.items']() }}")
    write("/w/by-key", "{{ opts.db_password }}")
    write("/w/whole", "{{ opts.own }} {{ opts.who }} {{ 'other' in (opts | json | load_json) }}")
    box.tree({"_grains/g.py": "def g():\n    return {'seen': __opts__['grain']}",
              "_modules/m.py": """
        def named():
            return __salt__["config.get"]("python")
        def built():
            return __opts__["OTHER".lower()]
        def whole():
            return sorted(set(dict(__opts__)) & set("other python who".split()))""",
              "t.j2": "{{ opts.template }} {{ grains.seen }}"})
    refused = ["by-function", "by-opts", "by-glob", "by-items", "by-key"]
    box.tree({"t.sls": json.dumps({
        **{name: {"file.managed": [{"name": f"/w/{name}.out"}, {"source": f"/w/{name}"},
                                   {"template": "jinja"}]} for name in refused + ["whole"]},
        "/w/t": {"file.managed": [{"source": "salt://t.j2"}, {"template": "jinja"}]},
        "/w/slot": {"file.managed": [{"contents": "__slot__:salt:config.option(slot)"}]},
        "declared": {"host.present": [{"ip": "192.0.2.1"},
                                      {"onlyif": [{"fun": "config.get", "args": ["tested"]}]}]},
        "old": {"module.run": [{"name": "config.get"}, {"key": "old"}]},
        "new": {"module.run": [{"config.get": ["run"]}, {"config.get:2": ["nested:a"]},
                               {"config.dot_vals": ["dotted"]}, {"m.named": []}, {"m.whole": []}]},
        "built": {"module.run": [{"m.built": []}]}})})
    states = box.thinctl("box", "state.apply", "t", "--out=json").states
    assert {name for name in states if not states[name]["result"]} == {*refused, "built"}
    for name in refused + ["built"]:
        assert "refers to a secret, and nothing that this host runs" in states[name]["comment"]
    assert states["new"]["changes"]["m.whole"] == ["python", "who"]
    assert sh("cat /w/whole.out /w/t /w/slot").split() == [
        "<own>", "root", "False<template>", "<grain><slot>"]
    assert "declared" in Path("/w/hosts").read_text()
    assert sorted(calls("lookup")) == sorted(named + ["nested", "own"])

    job = box.thinctl("box", "--async", "hosts.add_host", "192.0.2.2", "detached")
    assert job.status == 0, job.said
    wait_until(lambda: "detached" in Path("/w/hosts").read_text())
    write("/etc/salt/grains", "wish: sdb://tool/other")
    assert "grains hold a reference" in box.thinctl("box", "config.get", "wish").said
    box.tree({"_pillar/own.py": """
        def ext_pillar(minion_id, pillar):
            return {"seen": __opts__["OTHER".lower()]}"""})
    write(CONFIG / "master.d/pillar.conf", "ext_pillar: [own]")
    assert box.thinctl("box", "pillar.get", "seen", "--out=json").value == "<other>"


def test_yaml_does_not_take_a_secret_apart(box):
    configure("file: {driver: command, command: cat /srv/keys/%s}")
    for secret in "*piece: {x", "!piece x", "piece #1":
        write("/srv/keys/a", f"\ufeff{secret}\r\n".encode())
        box.pillar("a: {{ salt['sdb.get']('sdb://file/a') }}")
        said = stops_the_host(box)
        assert "main.sls:1: YAML takes a part of a secret" in said and "piece" not in said
        box.pillar("a: {{ salt['sdb.get']('sdb://file/a') | json }}\nb: 1 # a remark")
        assert box.call("pillar.items") == {"a": secret, "b": 1}


def test_a_bundle_has_only_the_answers_that_its_templates_got(box):
    require_static_engine()
    configure("who: sdb://env/USER\nunused: sdb://tool/unused")
    box.tree({"t.sls": """
        /w/{{ opts.who }}{{ salt['sdb.get']('sdb://env/NONE') }}: file.managed
        /w/early: {file.managed: [source: 'salt://early', template: jinja]}
        /w/late: {file.managed: [source: 'salt://late', template: jinja]}""",
              "early": "{{ salt['sdb.get']('sdb://env/HOME') }}",
              "late": "{{ salt['sdb.get']('sdb://env/' ~ salt['cmd.run']('echo SHELL')) }}"})
    assert build("t")["readable_secrets"] is False and calls("lookup") == []
    states = run_bundle().states
    assert sh("cat /w/rootNone /w/early") == "/root"
    assert "a bundle holds" in states["/w/late"]["comment"]


def test_python_on_the_master_reads_the_settings_that_hosts_cannot(box):
    configure("vault: {auth: {token: sdb://env/USER}}\next_pillar: [own]")
    box.tree({"_pillar/own.py": """
        def ext_pillar(minion_id, pillar):
            return {"seen": __opts__["vault"]["auth"]["token"]}"""})
    assert box.call("pillar.items") == {"seen": "root"}
