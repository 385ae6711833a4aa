"""Rosters and targets, and mine.get across them."""
import json
import os
from pathlib import Path

import pytest

from box import CONFIG, sh, wait_until, write
from transport.support import Background

UP, DOWN = {"host": "127.0.0.1"}, {"host": "127.0.0.1", "port": 9}
INI = """
    lone:2222
    [web]
    web[08:10] ansible_user=deploy note="a b"  # a comment
    [db]
    db-[a:e:2].example.test
    windows ansible_connection=winrm
    [prod:children]
    web
    [prod:vars]
    ansible_host = 127.0.0.1
    tier=outer
    [web:vars]
    tier=inner
    """
YAML = """
    all:
      hosts: {'lone:2222': }
      children:
        prod:
          vars: {ansible_host: 127.0.0.1, tier: outer}
          children:
            web:
              vars: {tier: inner}
              hosts: {'web[08:10]': {ansible_user: deploy, note: a b}}
        db:
          hosts: {'db-[a:e:2].example.test': , windows: {ansible_connection: winrm}}
    """


def matches(box, *words):
    run = box.thinctl("--preview-target", "--out=json", *words)
    assert run.status == 0, run.said
    return json.loads(run.stdout)


def fleet(box):
    box.start_sshd(web1={**UP, "grains": {"role": "web"}}, web2={**UP, "grains": {"role": "web"}},
                   db1={**UP, "minion_opts": {"grains": {"role": "db"}}})
    box.configure(nodegroups={"front": "web* and not web2"},
                  ssh_list_nodegroups={"two": "db1,web2"})
    box.pillar("tier: {{ 'data' if grains.role == 'db' else 'front' }}")


@pytest.mark.parametrize("words, expected, logins", [
    (["web*"], "web1 web2", 0),
    (["-L", "db1,web1"], "db1 web1", 0),
    (["-E", r"w.*2|db"], "web2 db1", 0),
    (["-N", "front"], "web1", 0),
    (["-N", "two"], "web2 db1", 0),
    (["-G", "role:d*"], "db1", 0),
    (["-P", "role:(web|x)"], "web1 web2", 0),
    (["-I", "tier:front"], "web1 web2", 0),
    (["-G", "kernel:Linux"], "web1 web2 db1", 3),
    (["-C", "G@role:db and G@kernel:Linux"], "db1", 1),
    (["-C", "web* or not G@kernel:Linux"], "web1 web2", 1),
    (["-C", "db1 and S@127.0.0.0/8"], "db1", 1),
])
def test_a_host_is_asked_only_where_the_answer_depends_on_it(box, words, expected, logins):
    fleet(box)
    assert (matches(box, *words), box.logins()) == (expected.split(), logins)


def test_a_host_is_asked_in_the_login_that_does_the_work(box):
    fleet(box)
    box.pillar("kind: {{ grains.kernel }}-{{ grains.role }}")
    run = box.thinctl("-w", "-I", "kind:Linux-web", "state.single", "test.nop", "x", "--out=json")
    assert (run.status, sorted(run.by_host), box.logins()) == (0, ["web1", "web2"], 3)
    assert not os.listdir("/var/tmp")
    run = box.thinctl("-G", "kernel:Plan9", "test.ping", "--out=json")
    assert (run.status, run.by_host) == (64, {})


def test_only_a_host_that_matches_needs_its_lock(box):
    box.start_sshd()
    Background(box, "box", "state.single", "cmd.run", "touch /w/held; sleep 901")
    wait_until(Path("/w/held").exists)
    for kernel, status in (("Plan9", 64), ("Linux", 20)):
        run = box.thinctl("-G", f"kernel:{kernel}", "state.single", "test.nop", "x", "queue=False")
        assert run.status == status and ("is busy" in run.stdout) == (status == 20)


@pytest.mark.parametrize("words", [["-L", "up,typo"], ["-G", "kernel:Linux"]])
def test_a_host_that_is_unknown_or_cannot_be_asked_fails_the_run(box, words):
    box.start_sshd(up=UP, down=DOWN)
    run = box.thinctl(*words, "test.ping", "--out=json")
    assert run.status == 20 and run.by_host.pop("up") is True
    assert [result["retcode"] for result in run.by_host.values() if result is not True] == [255]
    assert box.thinctl(*words, "--preview-target").status == 20


def test_an_address_needs_no_entry(box):
    box.start_sshd(named=UP)
    for target, id in (("deploy@127.0.0.1", "127.0.0.1"), ("deploy@[::1]:22", "::1"),
                       ("deploy@named", "named")):
        assert box.thinctl(target, "cmd.run", "id -un", "--out=json").by_host == {id: "deploy"}
    assert "refused" in box.thinctl("root@127.0.0.1:9", "test.ping").stdout


def test_the_sshconfig_roster(box):
    box.start_sshd()
    write("/root/.ssh/config", """
        Include more/*
        Host a b *.wild !c # comment
          HostName 127.0.0.1
          User deploy""")
    write("/root/.ssh/more/x", "host=c\n hostname 127.0.0.1")
    box.configure(roster="sshconfig", ssh_user="root")
    assert box.thinctl("*", "cmd.run", "id -un", "--out=json").by_host == {
        "a": "deploy", "b": "deploy", "c": "root"}


@pytest.mark.parametrize("text", [INI, YAML])
def test_an_ansible_inventory(box, text):
    box.start_sshd()
    write(CONFIG / "roster", text)
    write(CONFIG / "host_vars/web10.yml", "tier: own")
    box.configure(roster="ansible")
    assert matches(box, "-N", "prod") == ["web08", "web09", "web10"]
    assert matches(box, "-C", "lone or N@db and not windows") == [
        "lone", "db-a.example.test", "db-c.example.test", "db-e.example.test"]
    assert "has no connection 'winrm'" in box.thinctl("*", "test.ping").stderr
    assert box.thinctl("web08", "cmd.run", "id -un", "--out=json").value == "deploy"
    assert box.thinctl("web08", "config.get", "note", "--out=json").value == "a b"
    assert box.thinctl("-L", "web09,web10", "config.get", "tier", "--out=json").by_host == {
        "web09": "inner", "web10": "own"}


@pytest.mark.parametrize("text, reason", [
    ("[web]\nweb[3:1]", "roster:2: [3:1] is not a range"),
    ("\nweb1 ansible_host", "roster:2: a variable must be written as NAME=VALUE"),
    ("[a:children]\nb\n[b:children]\na", "among its own children"),
    ("all:\n  host: {}", "roster:2: a group has only"),
])
def test_a_wrong_inventory(box, text, reason):
    write(CONFIG / "roster", text.encode())
    run = box.thinctl("--roster=ansible", "*", "test.ping")
    assert run.status == 64 and reason in run.stderr


def test_mine_get_asks_each_host_once_with_its_own_settings(box):
    box.start_sshd(lb1=UP, lb2=UP, web1={**UP, "user": "deploy"},
                   web2={**UP, "mine_functions": {"who": {"mine_function": "test.echo",
                                                          "text": "roster"}}})
    box.pillar("""
        mine_functions:
          who: [mine_function: cmd.run, id -un]
          private: {mine_function: test.ping, allow_tgt: lb1}""")
    box.tree({"t.sls": """
        /w/{{ grains.id }}:
          file.serialize:
            - serializer: json
            - dataset:
                who: {{ salt['mine.get']('web*', 'who') | json }}
                all: {{ salt['mine.get']('web* and G@kernel:Linux', 'who', 'compound') | length }}
                private: {{ salt['mine.get']('web1', 'private') | json }}"""})
    run = box.thinctl("-w", "lb*", "state.apply", "t")
    assert run.status == 0 and box.logins() == 4 and not os.listdir("/var/tmp"), run.said
    for name, private in (("lb1", {"web1": True}), ("lb2", {})):
        assert json.loads(sh(f"cat /w/{name}")) == {
            "who": {"web1": "deploy", "web2": "roster"}, "all": 2, "private": private}


def test_mine_get_is_an_error_rather_than_a_shorter_list(box):
    box.start_sshd(lb=UP, web1=UP, web2=DOWN)
    assert box.thinctl("lb", "mine.get", "*[b1]", "test.ping", "--out=json").value == {
        "lb": True, "web1": True}
    run = box.thinctl("lb", "mine.get", "web*", "test.ping")
    assert run.status == 20 and "cannot ask web2" in run.stdout and "refused" in run.stdout


def test_a_host_cannot_call_mine_get(box):
    box.start_sshd(a=UP, b=UP)
    box.tree({"t.sls": "x: {module.run: [mine.get: [b, pillar.items]]}"})
    assert "cannot be called from the host" in box.thinctl("a", "state.apply", "t").stdout
    assert box.logins() == 1


def test_a_typo_in_an_inventorys_login_variable_gets_a_warning(box):
    write(CONFIG / "roster", "a ansible_usr=x ANSIBLE_PORT=2 ansible_shell_type=sh\n")
    said = box.thinctl("--roster=ansible", "--preview-target", "*").stderr
    assert said.count("has no effect") == 2 and "'ansible_user'" in said
    assert "'ansible_port'" in said


def test_lines_that_end_with_cr_and_a_no_break_space(box):
    write(CONFIG / "roster", b"[web]\ra ansible_port=2\rb\r")
    assert box.thinctl("--roster=ansible", "--preview-target", "--out=json", "*").by_host == [
        "a", "b"]
    write(CONFIG / "roster", "a:\n  host:\xa0x\n  user: y\n")
    assert "line 2 has a no-break space" in box.thinctl("*", "test.ping").stderr


def test_mine_get_matches_pillar_and_grains_with_one_login_for_each_host(box):
    box.start_sshd(lb=UP, web1={**UP, "grains": {"role": "web"}}, db1=UP)
    box.pillar("""
        tier: {{ grains.kernel }}-{{ grains.id[:2] }}
        mine_functions: {test.ping: []}""")
    queries = {"I@tier:Linux-we": ["web1"], "I@tier:*-db or lb": ["lb", "db1"],
               "G@role:web": ["web1"], "G@kernel:Linux and not I@tier:*-lb": ["web1", "db1"]}
    box.tree({"t.sls": "it: {test.nop: [name: \"{{ [" + ", ".join(
        f"salt['mine.get']('{query}', 'test.ping', 'compound') | list" for query in queries)
        + "] }}\"]}"})
    run = box.thinctl("--out=json", "lb", "state.apply", "t")
    assert run.states["it"]["name"] == str(list(queries.values())) and box.logins() == 3
    assert box.call("mine.update") is True


def test_mine_get_logs_in_again_for_a_function_or_grain_that_it_lacks(box):
    box.start_sshd(lb=UP, web1=UP)
    box.tree({"t.sls": """
        {% set found = [salt['mine.get']('web1', 'test.ping'),
                        salt['mine.get']('web1', 'test.true'),
                        salt['mine.get']('web1 and G@fqdn_ip6:none', 'test.ping', 'compound')] %}
        it: {test.nop: [name: "{{ found }}"]}"""})
    run = box.thinctl("--out=json", "lb", "state.apply", "t")
    assert run.states["it"]["name"] == str([{"web1": True}, {"web1": True}, {}])
    assert box.logins() == 4


def test_an_inventory_or_a_group_without_its_option_is_explained(box):
    write("/w/hosts", "[web]\nw1 ansible_port=22\n")
    for words, hint in ([], "needs --roster=ansible"), (["--roster=ansible"], "-N selects"):
        run = box.thinctl(*words, "--roster-file=/w/hosts", "web", "test.ping")
        assert run.status == 64 and hint in run.stderr
