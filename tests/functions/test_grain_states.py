"""The states and functions that set grains."""
import pytest
import yaml

from box import sh, write


def kept():
    return yaml.safe_load(sh("cat /etc/salt/grains 2>/dev/null", check=False))


@pytest.fixture
def converge(box):
    return lambda *words, **arguments: box.converge(*words, watch=kept, **arguments)


def test_present(box, converge):
    assert converge("grains.present", "role", value="web") == {"role": "web"}
    assert converge("grains.present", "site/rack", value=12, delimiter="/") == {
        "site": {"rack": 12}}
    converge("grains.present", "site:row", value="b")
    assert kept() == {"role": "web", "site": {"rack": 12, "row": "b"}}
    for name, value in ("site", 1), ("role", [1]), ("role:deeper", 1):
        assert "force=True" in box.fails("grains.present", name, value=value, test=True)
        assert "force=True" in box.fails("grains.present", name, value=value)
    converge("grains.present", "site", value=1, force=True)
    assert kept() == {"role": "web", "site": 1}


def test_absent_and_exists(box, converge):
    write("/etc/salt/grains", "{role: web, site: {rack: 1, row: 2}}")
    assert converge("grains.absent", "role") == {"grain": "role", "value": None}
    assert box.state("grains.exists", "role")["result"] is True
    assert converge("grains.absent", "role", destructive=True) == {"deleted": "role"}
    assert "no grain role" in box.fails("grains.exists", "role")
    converge("grains.absent", "site:row", destructive=True)
    assert "force=True" in box.fails("grains.absent", "site")
    assert kept() == {"site": {"rack": 1}}


def test_lists(box, converge):
    assert "no list" in box.fails("grains.append", "roles", value="a")
    assert converge("grains.list_present", "roles", value=["a", "b"]) == {
        "new": {"roles": ["a", "b"]}}
    converge("grains.list_present", "roles", value=["b", "c"])
    assert converge("grains.append", "roles", value="d") == {"added": "d"}
    assert converge("grains.list_absent", "roles", value=["a", "z"]) == {"deleted": ["a"]}
    assert kept() == {"roles": ["b", "c", "d"]}
    for function in "list_present", "list_absent", "append":
        assert "not a list" in box.fails(f"grains.{function}", "kernel", value="x")
    converge("grains.append", "kernel", value="x", convert=True)
    assert kept()["kernel"] == ["Linux", "x"]


@pytest.mark.parametrize("setter", ["grains.present: [name: role, value: web]",
                                    "module.run: [grains.setval: [role, web]]"])
def test_later_templates_see_the_new_grain(box, setter):
    box.tree({"role.jinja": "{{ grains.get('role') }}"})
    run = box.apply(f"""
        set:
          {setter}
        /w/role:
          file.managed: [source: 'salt://role.jinja', template: jinja]""")
    assert run.status == 0, run.said
    assert sh("cat /w/role") == "web"


def test_a_grain_that_the_master_overrides_cannot_be_set(box):
    box.configure(grains={"role": "db"})
    assert "overrides" in box.fails("grains.present", "role", value="web", test=True)
    assert box.state("grains.present", "role", value="db")["result"] is True


def test_a_detached_job_sets_grains_as_a_plain_run_does(box):
    box.configure(grains={"role": "db"})
    box.tree({"t.sls": """
        role: {grains.present: [value: web]}
        cpu_model: grains.exists
        roles: {grains.list_present: [value: [a, b]]}
        called: {module.run: [grains.append: [roles, c]]}
        less: {grains.list_absent: [name: roles, value: a]}"""})
    job = box.call("--async", "state.apply", "t")
    results = box.local("jobs.lookup", job, "wait=True").value["return"].values()
    assert [result["__id__"] for result in results if not result["result"]] == ["role"]
    assert kept() == {"roles": ["b", "c"]}
    refused = box.apply("""
        rack: {grains.present: [value: 1]}
        /w/rack: {file.managed: [contents: x, template: jinja]}""", "--async")
    assert refused.status != 0 and "sets grains" in refused.said and "rack" not in kept()


def test_grains_from_programs(box):
    box.tree({"one": """
        #!/bin/sh
        echo '{"rack": 4}'"""})
    assert box.call("grains.from_programs", "salt://one") == {"rack": 4}


def test_functions(box):
    assert box.call("grains.setvals", "{a: [1], b: 2}") == {"a": [1], "b": 2}
    assert box.call("grains.append", "a", "[2, 3]") == {"a": [1, 2, 3]}
    assert box.call("grains.remove", "a", "1") == {"a": [2, 3]}
    assert box.call("grains.append", "b", "3") == "The key b is not a valid list"
    assert box.call("grains.set", "c:d", "4")["changes"] == {"c": {"d": 4}}
    assert box.call("grains.delval", "b")["changes"] == {"b": None}
    assert box.local("grains.delkey", "a").status != 0
    box.call("grains.delkey", "a", "force=True")
    assert kept() == {"b": None, "c": {"d": 4}}
    assert box.render("{% do salt['grains.setval']('e', 5) %}{{ grains.e }}") == "5"


def test_the_file_keeps_its_mode_and_its_link(box):
    sh("mkdir /etc/salt; echo 'a: 1' >/w/grains; chmod 640 /w/grains; ln -s /w/grains /etc/salt")
    box.call("grains.setval", "b", "2")
    assert sh("stat -c %a /w/grains; cat /w/grains") == "640\na: 1\nb: 2"
