"""Trees from git and the repositories of states, across a gap."""
from pathlib import Path

import pytest

from box import CONFIG, sh
from bundle.support import build, run_bundle, thin_bundle, try_build
from git.support import CACHE, commit, git, prepare, served


@pytest.fixture(autouse=True)
def prepared(box):
    prepare()


def fetch(*words):
    return thin_bundle("fetch", "-c", CONFIG, "--sources=/w/s", *words, "*", "t")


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

    with served() as server:
        url = f"{server}/private"
        secret = url.replace("//", "//ada:se%40cret@")
        box.tree({"t.sls": f"""
            head: {{git.latest: [name: '{secret}', target: /home/app/head, user: app,
                                 rev: trunk, depth: 1]}}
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


def link(where, path, url, pin):
    sh(f"""cd {where}; git config -f .gitmodules submodule.a.{path}.path {path}
           git config -f .gitmodules submodule.a.{path}.url {url}; git add .gitmodules
           git update-index --add --cacheinfo 160000,{pin},{path}; git commit -qm link""")
    return git(where, "rev-parse HEAD")


def test_submodules_are_packed(box):
    def release(word):
        deep = commit("/srv/deep", {"f": word})
        commit("/srv/deep", {"f": "later"})
        lib = link("/srv/private-lib", "deep", f"{server}/deep", deep)
        link("/srv/private", "lib", "../private-lib", lib)

    def ship():
        fetched = fetch()
        assert (fetched.status, fetched.stderr, fetched.stdout.count("\n")) == (0, "", 3)
        build("t", "--sources=/w/s")
        sh("mv /srv/deep /srv/away; mv /srv/private-lib /srv/away-lib")
        run = run_bundle()
        assert run.status == 0, run.said
        assert [state for state in run_bundle().states.values() if state["changes"]] == []
        sh("mv /srv/away /srv/deep; mv /srv/away-lib /srv/private-lib")
        return sh("cat /run/latest/lib/deep/f /run/detached/lib/deep/f")

    commit("/srv/private", {})
    commit("/srv/private-lib", {})
    with served() as server:
        url = f"{server}/private".replace("//", "//ada:se%40cret@")
        box.tree({"t.sls": f"""
            a: {{git.latest: [name: '{url}', target: /run/latest, submodules: True]}}
            b: {{git.detached: [name: '{url}', target: /run/detached, rev: 1, submodules: True]}}
            """})
        assert "not packed" in try_build("t", "--arch=none").stderr
        release("one")
        git("/srv/private", "tag 1")
        assert ship() == "oneone"
        release("two")
        assert ship() == "twoone"
        assert git("/run/latest/lib", "remote get-url origin") == f"{server}/private-lib"
        assert sh("grep -rl cret /w/s; ls -A /w/s | grep partial", check=False) == ""

        link("/srv/private", "own", "/srv/own", commit("/srv/own", {}))
        refused = fetch()
        assert refused.status == 1 and "submodules of" in refused.stderr and "/srv/own" in (
            refused.stderr)


def test_a_bundle_of_a_revision_withholds_the_same(box):
    commit("/srv/site", {"t.sls": "/run/f: {file.managed: [contents: 'one {{ pillar.word }}']}",
                         "pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "word: old",
                         "identity": "private"})
    commit("/srv/site", {"t.sls": "", "pillar/p.sls": "word: new"})
    box.configure(file_roots={"base": ["/srv/site"]}, pillar_roots={"base": ["/srv/site/pillar"]},
                  age_identity_file="/srv/site/identity")
    packed = str(build("t", "--revision=HEAD~1"))
    assert "base/t.sls" in packed and "p.sls" not in packed and "identity" not in packed
    assert run_bundle().status == 0 and sh("cat /run/f") == "one old"
