"""The external pillar git."""
import pytest

from box import sh
from git.support import commit, prepare

A, B = "/srv/a", "/srv/b"
TOP = "'{{ saltenv }}': {'*': [main]}"


@pytest.fixture(autouse=True)
def prepared(box):
    prepare()


def test_remotes_merge_include_and_mount(box):
    box.pillar("{own: local, word: local}")
    commit(A, {"p/top.sls": TOP, "p/main.sls": """
        include: [lib.shared]
        {% from 'lib/map.jinja' import word %}
        word: {{ word }}"""})
    commit(A, {"p/main.sls": "dev: True"}, "dev")
    pin = commit(B, {"shared.sls": "shared: pinned", "map.jinja": "{% set word = 'git' %}",
                     "top.sls": "base: {'*': [absent]}"})
    commit(B, {"shared.sls": "shared: later"})
    remotes = [{"git": [A, f"dev {A}", {f"{pin} {B}": [{"root": ""}, {"mountpoint": "lib"}]}]}]
    box.configure(ext_pillar=remotes, git_pillar_root="p")
    assert box.call("pillar.items") == {
        "own": "local", "word": "git", "shared": "pinned", "dev": True}
    box.configure(ext_pillar=remotes, git_pillar_root="p", pillarenv="dev")
    assert box.call("pillar.items") == {"dev": True}
    box.configure(ext_pillar=remotes, git_pillar_root="p", git_pillar_includes=False)
    assert "lib/map.jinja" in box.local("pillar.items").said
    box.configure(ext_pillar=remotes, git_pillar_root="typo")
    assert "has no folder 'typo'" in box.local("pillar.items").said
    box.configure(ext_pillar=[{"git": [f"nope {A}"]}])
    run = box.local("pillar.items")
    assert run.status == 64 and "has no branch, tag or commit 'nope'" in run.stderr

    sh(f"rm -r {B}")
    box.configure(ext_pillar=[{"git": [{f"{pin} {B}": [{"mountpoint": "lib"}]}]}])
    assert box.call("pillar.get", "own") == "local"


def test_the_branch_follows_the_environment(box):
    commit(A, {"top.sls": TOP, "main.sls": "from: main"}, "main")
    commit(A, {"main.sls": "from: dev"}, "dev")
    box.tree({"t.sls": "t: {test.nop: [name: {{ pillar['from'] }}]}"})

    def pillar_in(env, *settings):
        box.configure(ext_pillar=[{"git": [{f"__env__ {A}": [{"base": "main"}, *settings]}]}])
        run = box.local("state.apply", "t", *([f"pillarenv={env}"] if env else []))
        return run.states["t"]["name"] if run.status == 0 else run.said

    assert (pillar_in(None), pillar_in("dev")) == ("main", "dev")
    assert "has no branch for the environment 'typo'" in pillar_in("typo")
    assert pillar_in("other", {"fallback": "dev"}) == "dev"
    assert pillar_in("dev", {"all_saltenvs": "main"}) == "main"


def test_a_top_file_for_another_environment_names_the_setting(box):
    commit("/srv/main", {"top.sls": "base: {'*': [p]}", "p.sls": "a: 1"}, "main")
    box.configure(ext_pillar=[{"git": ["main /srv/main"]}])
    assert "whose setting env is 'main', has no environment" in box.local("pillar.items").said
