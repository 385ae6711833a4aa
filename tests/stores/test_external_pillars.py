"""The external pillars cmd_json, cmd_yaml, nodegroups and stack, and commands in pillar files."""
from pathlib import Path

from box import write
from bundle.support import try_build
from stores.support import TWO_HOSTS, calls, count_calls, stops_the_host


def test_commands_add_to_the_pillar_in_their_order(box):
    box.pillar("db: {user: tree, host: tree}")
    box.configure(ext_pillar=[{"cmd_yaml": "echo noise >&2; echo 'db: {host: %s, port: 1}' | cat"},
                              {"cmd_json": """echo '{"db": {"port": 2}, "$HOME": "%s.key"}'"""},
                              {"cmd_json": "echo {}"}])
    assert box.call("pillar.items") == {"db": {"user": "tree", "host": "box", "port": 2},
                                        "$HOME": "box.key"}


def test_a_command_that_gives_no_data_stops_the_host_and_shows_no_output(box):
    write("/srv/bad", "a: 1\npw: *hunter2hunter2")
    failures = [("cmd_yaml", "cat /srv/bad; echo locked >&2; exit 3", "exit status 3: locked"),
                ("cmd_yaml", "cat /srv/bad", "is not valid YAML in line 2"),
                ("cmd_json", "cat /srv/bad", "is not valid JSON in line 1"),
                ("cmd_json", "absent-program", "absent-program"),
                ("cmd_yaml", "true", "has printed nothing"),
                ("cmd_json", "", "the command is empty"),
                ("cmd_json", "echo [1]", "must print a mapping"),
                ("cmd_json", {"command": "echo {}", "pubic": True}, "pubic")]
    box.configure(ext_pillar=[{name: command} for name, command, _ in failures])
    said = stops_the_host(box)
    assert [cause for *_, cause in failures if cause not in said] == [] and "hunter2" not in said


def test_a_failed_command_is_not_run_again_for_the_next_host(box):
    count_calls("false")
    box.configure(ext_pillar=[{"cmd_json": "false"}])
    box.start_sshd(**TWO_HOSTS)
    assert box.thinctl("*", "pillar.items").stdout.count("false failed with exit status 1") == 2
    assert len(calls("false")) == 1


def test_an_id_is_only_ever_a_name(box):
    box.configure(ext_pillar=[{"cmd_yaml": "echo a: %s"}])
    for name in ["a;touch x", "$(id)", "-n", "..", "a/b", "a b", "*"]:
        run = box.thinctl("--local", f"--id={name}", "pillar.items")
        assert run.status != 0 and "cannot take the place of %s" in run.said, name


def test_a_public_command_is_neither_masked_nor_refused_in_a_bundle(box):
    for public in True, False:
        box.configure(ext_pillar=[{"cmd_yaml": {"command": "echo rack: north", "public": public}}])
        run = box.apply("echo {{ pillar.rack }}: cmd.run")
        assert ("north" in run.stdout) == public and (try_build("t").status == 0) == public


def test_a_failed_command_in_a_pillar_template_is_an_error(box):
    for function in "cmd.run", "cmd.run_stdout", "cmd.shell":
        box.pillar(f"\npw: {{{{ salt['{function}']('cat /etc/hosts /srv/none') | json }}}}")
        said = stops_the_host(box)
        assert f"main.sls:1: the command of {function} has failed" in said
        assert "localhost" not in said
    box.pillar("""
        a: {{ salt['cmd.shell']('echo x; exit 1', ignore_retcode=True) }}
        b: {{ salt['cmd.shell']('echo y; exit 2', success_retcodes=[2]) }}
        c: {{ salt['cmd.retcode']('false') }}{{ salt['cmd.run_all']('false').retcode }}""")
    assert box.call("pillar.items") == {"a": "x", "b": "y", "c": 11}
    assert box.render("{{ salt['cmd.shell']('echo z; exit 1') }}") == "z"


def test_nodegroups(box):
    box.pillar("role: web")
    box.configure(nodegroups={"a": "L@box,x", "b": "x*", "c": "I@role:web and N@a"},
                  ext_pillar=["nodegroups", {"nodegroups": {"pillar_name": "groups"}}])
    assert box.call("pillar.items") == {"role": "web", "nodegroups": ["a", "c"],
                                        "groups": ["a", "c"]}


def test_stack(box):
    for name, text in {
        "stack.cfg": """
            core.yml
            kernels/{{ __grains__['kernel'] }}.yml
            roles/{{ pillar.role }}/*.yml
            minions/{{ minion_id }}.yml
            absent{{ not_defined }}.yml""",
        "core.yml": """
            {% from 'lib.jinja' import port %}
            users: {ann: {uid: 1, groups: [a, b]}, bob: {uid: 2}, cy: {uid: 3}}
            lists: {last: [1], first: [1], less: [1, 2], new: [1]}
            kept: {a: core}
            port: {{ port }}""",
        "lib.jinja": "{% set port = 80 %}",
        "kernels/Linux.yml": "next: {{ stack.port + 1 }}\nup: {{ __salt__['test.echo']('yes') }}",
        "roles/web/1.yml": """
            users: {__: remove, bob: ~}
            lists:
              last: [2]
              first: [__: merge-first, 2]
              less: [__: remove, 1]
              new: [__: overwrite, 2]
            kept: {__: merge-first, a: role, b: role}""",
        "roles/web/2.yml": "users: {cy: {__: overwrite, shell: sh}, ann: {groups: none}}",
        "minions/box.yml": """
            uid: {{ __stack__.traverse(stack, 'users:ann:uid') }}
            none: {{ __stack__['traverse'](stack, 'users:bob:uid', 'gone') }}
            fresh: {__: overwrite, at: {{ ymlpath }}}""",
        "web.cfg": "[empty.yml, more.yml]", "empty.yml": "# nothing", "more.yml": "more: 1",
    }.items():
        write(f"/srv/salt/stack/{name}", text)
    box.pillar("role: web")
    box.configure(ext_pillar=[{"stack": ["/srv/salt/stack/stack.cfg", "/srv/__env__.cfg"]},
                              {"stack": {"pillar:role": {"web": "/srv/salt/stack/web.cfg"},
                                         "grains:kernel": {"BSD": "/none"}}}])
    assert box.call("pillar.items") == {
        "role": "web", "users": {"ann": {"uid": 1, "groups": "none"}, "cy": {"shell": "sh"}},
        "lists": {"last": [1, 2], "first": [2, 1], "less": [2], "new": [2]},
        "kept": {"a": "core", "b": "role"}, "port": 80, "next": 81, "up": True, "uid": 1,
        "none": "gone", "fresh": {"at": "/srv/salt/stack/minions/box.yml"}, "more": 1}

    box.configure(ext_pillar=[{"stack": "/srv/salt/stack/web.cfg"}])
    box.tree({"t.sls": "/w/copy: {file.managed: [source: 'salt://stack/more.yml']}"})
    assert "stack/more.yml" in (run := try_build("t")).stderr and run.status == 1
    write("/srv/salt/outside.yml", "a: 1")
    write("/srv/salt/stack/strategy.yml", "__: merge-lost")
    for listed, cause in [("../outside.yml", "outside its folder"), ("strategy.yml", "merge-lost")]:
        write("/srv/salt/stack/web.cfg", listed)
        assert cause in stops_the_host(box)
    Path("/srv/salt/stack/web.cfg").unlink()
    assert "web.cfg" in stops_the_host(box)
