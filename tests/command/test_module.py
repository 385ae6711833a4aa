"""module.run in its two styles, and environ."""
from pathlib import Path


def test_old_style(box):
    changes = box.converge("module.run", "cmd.run", cmd="touch /w/a", creates="/w/a", unknown=1)
    assert changes == {"ret": ""}
    result = box.state("module.run", "cmd.run", cmd="cat", kwargs={"stdin": "given"})
    assert result["changes"] == {"ret": "given"} and "warnings" not in result


def test_old_style_reaches_the_master(box):
    box.pillar("colour: red")
    assert box.state("module.run", "pillar.get", key="colour")["changes"] == {"ret": "red"}


def test_old_style_failures(box):
    assert "not available" in box.fails("module.run", "test.none", test=True)
    assert "'cmd' is missing" in box.fails("module.run", "cmd.run")
    box.fails("module.run", "cmd.has_exec", cmd="no-such-program")
    box.fails("module.run", "cmd.run_all", cmd="false")


def test_new_style(box):
    calls = {"cmd.run": ["touch a", {"cwd": "/w"}], "cmd.run:again": ["ls /w"], "test.ping": None}
    changes = box.converge("module.run", "calls", creates="/w/a", **calls)
    assert changes == {"cmd.run": "", "cmd.run:again": "a", "test.ping": True}


def test_new_style_failures(box):
    box.fails("module.run", "calls", **{"cmd.run": ["touch /w/a"], "test.none": []})
    assert not Path("/w/a").exists()
    result = box.state("module.run", "calls", **{"cmd.run_all": ["false"], "test.ping": []})
    assert (result["result"], result["changes"]) == (False, {"test.ping": True})


def test_wait(box):
    states = box.apply("""
        change: test.succeed_with_changes
        idle: {module.wait: [name: test.ping]}
        told: {module.wait: [test.ping: [], watch: [change]]}
        alias: {module.watch: [test.ping: [], watch: [change]]}""").states
    assert states["alias"]["changes"] == {"test.ping": True}
    assert (states["idle"]["changes"], states["told"]["changes"]) == ({}, {"test.ping": True})


def test_environ_reaches_later_commands(box):
    sls = """
        set: {environ.setenv: [value: {A: one, LANG: False, SHELL: False}, false_unsets: True]}
        same: {environ.setenv: [name: A, value: one]}
        empty: {environ.setenv: [name: USER, value: False]}
        show: {cmd.run: [name: 'echo $A ${LANG-unset} "[${USER-unset}]"']}"""
    states = box.apply(sls).states
    assert states["set"]["changes"] == {"A": "one", "LANG": None, "SHELL": None}
    assert states["same"]["changes"] == {}
    assert states["show"]["changes"]["stdout"] == "one unset []"
    dry = box.apply(sls, "test=True").states
    assert dry["set"]["result"] is None and dry["same"]["changes"] == {"A": "one"}
    assert "quotes" in box.fails("environ.setenv", "A", value=1)


def test_environ_functions(box):
    assert box.render("""{{ [salt['environ.setval']('A', 'a'), salt['environ.get']('A'),
        salt['environ.has_value']('A', 'b'), salt['environ.item'](['A', 'B'], 'none'),
        salt['environ.setenv']({'C': 'c'}, True, True)['A'], salt['environ.items']()] }}""") == (
        "['a', 'a', False, {'A': 'a', 'B': 'none'}, None, {'C': 'c'}]")
