"""Trees from git and the repositories of states, across a gap."""
from pathlib import Path

import pytest

from box import CONFIG, sh
from bundle.support import build, run_bundle, thin_bundle, try_build
from git.support import CACHE, commit, git, prepare, served


@pytest.fixture(autouse=True)
def prepared(box):
    prepare()


def test_a_pinned_formula_applies_over_ssh_and_from_a_bundle(box):
    pin = commit("/srv/formula", {
        "motd/init.sls": """
            {% from 'motd/map.jinja' import path %}
            {{ path }}: {file.managed: [source: salt://motd/text, template: jinja]}""",
        "motd/map.jinja": "{% set path = '/run/motd' %}", "motd/text": "{{ pillar.word }}"})
    commit("/srv/formula", {"motd/text": "later"})
    commit("/srv/site", {"top.sls": "base: {'*': [motd]}", "pillar/top.sls": "base: {box: [p]}",
                         "pillar/p.sls": "word: hello"})
    git("/srv/site", "branch feature/x")
    commit("/srv/both", {"top.sls": "", "other.sls": "key: another host's"}, "data")
    git("/srv/both", "tag old")
    commit("/srv/both", {})
    sh("cd /srv/both; git checkout -q --orphan master; git rm -qrf .")
    commit("/srv/both", {"states.sls": ""})
    box.start_sshd()
    with served() as server:
        box.configure(
            gitfs_remotes=[{f"{server}/formula": [{"base": pin}]}, f"{server}/site",
                           f"{server}/both"],
            ext_pillar=[{"git": [{f"master {server}/site": [{"root": "pillar"}]},
                                 f"data {server}/both"]}])
        assert box.thinctl("-w", "box", "state.apply").status == 0
        assert sh("cat /run/motd; rm /run/motd") == "hello"
        packed = str(build())
    assert "feature:x/top.sls" in packed and "p.sls" not in packed.replace("top.sls", "")
    assert "states.sls" in packed and "other.sls" not in packed
    sh(f"rm -r /srv/formula /srv/site {CACHE}")
    assert run_bundle().status == 0 and sh("cat /run/motd") == "hello"


def test_repositories_of_states_are_packed(box):
    first = commit("/srv/private", {"version": "one"}, "trunk")
    git("/srv/private", "tag -am v1 v1")
    commit("/srv/private", {"version": "two"})
    git("/srv/private", "branch master")
    commit("/srv/late", {"version": "late"})
    sh("useradd -m app")

    def fetch(*words):
        return thin_bundle("fetch", "-c", CONFIG, "--sources=/w/s", *words, "*", "t")

    with served() as server:
        url = f"{server}/private"
        secret = url.replace("//", "//ada:se%40cret@")
        box.tree({"t.sls": f"""
            head: {{git.latest: [name: '{secret}', target: /home/app/head, user: app,
                                 rev: trunk, depth: 1, fetch_tags: False, sync_tags: False]}}
            tag: {{git.latest: [name: '{url}', target: /run/tag, rev: v1]}}
            sha: {{git.detached: [name: '{url}', target: /run/sha, rev: '{first}']}}
            clone: {{git.cloned: [name: '{url}', target: /run/clone]}}""", "late.sls": """
            late: {git.latest: [name: 'git@forge:late', target: /run/late]}"""})
        sh(f"git config --global url.{server}/.insteadOf git@forge:")
        assert f"{url} is not packed" in try_build("t", "--arch=none").stderr
        fetched = fetch("--url=git+git@forge:late")
        assert (fetched.status, fetched.stderr, fetched.stdout.count("\n")) == (0, "", 2)
        build("t", "late", "--sources=/w/s")
    assert "cret" not in sh("rm /root/.gitconfig; ls /w/s")
    run = run_bundle("--test")
    assert run.status == 0 and not Path("/run/tag").exists(), run.said
    run = run_bundle()
    assert run.status == 0 and "%40cret" not in run.said, run.said
    assert sh("cat /home/app/head/version /run/*/version") == "twotwolateoneone"
    assert git("/run/clone", "branch --show-current") == "trunk"
    assert git("/run/tag", "remote get-url origin") == url
    assert [state for state in run_bundle().states.values() if state["changes"]] == []
    assert sh("find /tmp /var/tmp -mindepth 1") == ""

    box.tree({"t.sls": f"a: {{git.latest: [name: '{url}', target: /run/a, submodules: True]}}"})
    assert "the network for its 'submodules'" in try_build("t", "--arch=none").stderr
    assert fetch().status == 1
