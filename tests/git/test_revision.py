"""--revision."""
from pathlib import Path

import pytest

from box import sh, write
from git.support import commit, git, prepare

SITE = "/srv/site"
STATE = "/w/f: {file.managed: [contents: \"%s {{ pillar.word }} {%% include 'lib/part' %%}\"]}"


@pytest.fixture(autouse=True)
def prepared(box):
    prepare()


def applied(box, *words):
    run = box.local(*words, "state.apply", "t")
    assert run.status == 0, run.said
    return Path("/w/f").read_text().strip()


def test_states_pillar_and_submodules_go_back(box, monkeypatch):
    commit("/srv/lib", {"lib/part": "one"})
    commit(SITE, {"salt/t.sls": STATE % "one", "pillar/top.sls": "base: {'*': [p]}",
                  "pillar/p.sls": "word: one"})
    write("/srv/outer", "outer")
    sh(f"""cd {SITE}; git -c protocol.file.allow=always submodule -q add /srv/lib formula
           ln -s ../../outer salt/outer; ln -s site/salt /srv/link""")
    commit(SITE, {})
    git(SITE, "tag good")
    commit(f"{SITE}/formula", {"lib/part": "two"})
    commit(SITE, {"salt/t.sls": STATE % "two", "pillar/p.sls": "word: two", "added/x": ""})
    write(f"{SITE}/salt/t.sls", STATE % "edited")
    box.configure(file_roots={"base": ["/srv/link", f"{SITE}/formula", f"{SITE}/added"]},
                  pillar_roots={"base": [f"{SITE}/pillar"]})
    before = sh(f"cd {SITE}; git status -s; cksum .git/index")
    with monkeypatch.context() as as_in_a_hook:
        as_in_a_hook.setenv("GIT_DIR", "/srv/lib/.git")
        assert applied(box, "--revision=good") == "one one one"
    assert box.call("--revision=good", "cp.list_master") == ["lib/part", "outer", "t.sls"]
    assert box.call("--revision=good", "cp.get_file_str", "salt://outer") == "outer"
    assert applied(box, "--revision=HEAD") == "two two two"
    assert applied(box) == "edited two two"
    assert sh(f"cd {SITE}; git status -s; cksum .git/index") == before


def test_what_has_no_history(box):
    assert "is kept in git" in box.local("--revision=HEAD", "test.ping").stderr
    commit(SITE, {"salt/t.sls": STATE % "one", "salt/lib/part": "one", ".gitignore": "pillar",
                  "pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "word: ignored"})
    box.configure(file_roots={"base": [f"{SITE}/salt"]},
                  pillar_roots={"base": [f"{SITE}/pillar"]})
    assert applied(box, "--revision=HEAD") == "one ignored one"
    assert "pillar is not kept in git" in box.local("--revision=HEAD", "test.ping").stderr
    for revision in "nope", "HEAD..HEAD", "HEAD:salt", "^HEAD":
        run = box.local(f"--revision={revision}", "test.ping")
        assert run.status == 64 and f"{SITE} has no commit '{revision}'" in run.stderr
    assert "a raw command" in box.local("--revision=HEAD", "-r", "true").stderr
