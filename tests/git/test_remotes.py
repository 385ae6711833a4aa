"""gitfs_remotes: what is served, and what a remote cannot do."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, wait_until, write
from bundle.support import try_build
from git.support import CACHE, commit, git, prepare, served
from transport.support import pids

A, B = "/srv/a", "/srv/b"


@pytest.fixture(autouse=True)
def prepared(box):
    prepare()


def read(box, *urls):
    """Each file's text, or None."""
    results = box.render_each([f"{{{{ salt['cp.get_file_str']('salt://{url}') or '' }}}}"
                               for url in urls])
    return [text.strip() or None if succeeded else None for succeeded, text in results]


def refusal(box, **settings):
    box.configure(**settings)
    run = box.local("test.ping")
    assert run.status == 64, run.said
    return run.stderr


def test_branches_and_tags_are_environments(box):
    commit(A, {"salt/f": "a", "salt/both": "a", "other/f": "other", "outside": ""})
    git(A, "tag -am v1 v1")
    commit(A, {"salt/f": "a-dev"}, "dev")
    commit(A, {"salt/f": "a-feature"}, "feature/x")
    sh(f"cd {A}; git branch __env__; git branch skipped; git tag blob HEAD:outside\n"
       "git update-ref refs/heads/--upload-pack=x HEAD")
    commit(B, {"f": "b"}, "main")
    box.tree({"both": "local"})
    settings = {"gitfs_root": "salt", "gitfs_saltenv_blacklist": ["sk.*d"], "gitfs_remotes": [
        {f"file://{A}": [{"saltenv": [{"qa": [{"ref": "dev"}, {"root": "other"}]}]}]},
        {B: [{"root": ""}, {"mountpoint": "salt://lib/b/"}, {"all_saltenvs": "main"},
             {"base": "main"}]}]}
    box.configure(**settings)
    assert sorted(box.call("cp.envs")) == ["--upload-pack=x", "base", "feature/x", "qa", "v1"]
    assert read(box, "f", "both", "outside", "lib/b/f", "f?saltenv=v1", "f?saltenv=qa",
                "f?saltenv=feature/x", "lib/b/f?saltenv=qa") == [
        "a", "local", None, "b", "a", "other", "a-feature", "b"]

    commit(A, {"salt/f": "new"}, "master")
    git(A, "branch -D feature/x")
    box.configure(fileserver_backend=["git", "roots"], gitfs_ref_types=["branch"], **settings)
    assert read(box, "f", "both") == ["new", "a"]
    assert sorted(box.call("cp.envs")) == ["--upload-pack=x", "base", "qa"]
    box.configure(fileserver_backend=["gitfs"], **settings)
    assert box.call("cp.list_master") == ["both", "f", "lib/b/f"]
    box.configure(fileserver_backend=["roots"], **settings)
    assert "gitfs_remotes is not used" in box.local("test.ping").stderr


def test_fallback_whitelist_and_local_patterns(box):
    first = commit(A, {"f": "first"})
    commit(A, {"f": "master"})
    commit(A, {"f": "dev"}, "dev")
    commit(A, {"f": "hidden"}, "hidden")
    write("/srv/envs/dev/own", "own")
    box.configure(file_roots={"base": ["/srv/salt"], "__env__": ["/srv/envs/__env__"]},
                  gitfs_remotes=[{A: [{"fallback": "master"}, {"base": first[:10]}]}],
                  gitfs_saltenv_blacklist=["hid*"])
    assert read(box, "f", "f?saltenv=dev", "own?saltenv=dev", "f?saltenv=any") == [
        "first", "dev", "own", "master"]
    assert read(box, "f?saltenv=hidden") != ["hidden"]
    box.configure(gitfs_remotes=[A], gitfs_saltenv_whitelist=["base", "d*"])
    assert box.call("cp.envs") == ["base", "dev"]
    box.configure(gitfs_remotes=[A], gitfs_disable_saltenv_mapping=True,
                  gitfs_saltenv=[{"qa": [{"ref": "dev"}]}, {"none": [{"ref": "absent"}]}])
    assert box.call("cp.envs") == ["base", "qa"]


def test_a_pin_holds_and_needs_no_server(box):
    pin = commit(A, {"f": "pinned"})
    commit(A, {"f": "later"})
    commit(A, {"f": "planted", "top.sls": "evil: {'*': [x]}"}, "evil")
    git(A, f"update-ref refs/heads/{pin} HEAD")
    pulled = commit(A, {"f": "pulled"}, "pull")
    sh(f"cd {A}; git update-ref refs/pull/1/head HEAD; git checkout -q master; git branch -D pull")
    pinned = {"gitfs_remotes": [{A: [{"base": pin}, {"saltenv": [{"pr": [{"ref": pulled}]}]}]}]}
    box.configure(**pinned)
    assert box.call("cp.envs") == ["base", "pr"]
    assert "has no commit " + "a" * 40 in refusal(box, gitfs_remotes=[A], gitfs_base="a" * 40)

    sh(f"mv {A} /srv/gone; rm -r {CACHE}/checkouts")
    box.configure(**pinned)
    assert read(box, "f", "f?saltenv=pr") == ["pinned", "pulled"]
    assert f"cannot fetch {A}: " in refusal(box, gitfs_remotes=[A])
    assert box.local("-r", "echo up").status == 0
    sh(f"rm -r {CACHE}")
    assert f"cannot fetch {A}: " in refusal(box, **pinned)


def test_mistakes_are_named(box):
    commit(A, {"f": ""}, "main")
    for remote, message in [
            ({A: [{"mountpiont": "x"}]}, f"master:2: {A}: there is no setting 'mountpiont'"),
            ({A: [{"base": "nope"}]}, "has no branch, tag or commit 'nope'"),
            ({A: [{"base": "--output=/w/x"}]}, "has no branch, tag or commit"),
            ({A: [{"base": 1.10}]}, "base: must be text"),
            ({A: [{"root": "a/../.."}]}, "root: cannot start with .."),
            ({A: [{"ref_types": ["note"]}]}, "ref_types: thinctl has only"),
            ({A: [{"refspecs": ["+refs/pull/*:refs/x/*"]}]}, "refspecs: thinctl has only"),
            ({A: [{"passphrase": "sesame"}]}, "passphrase is not supported"),
            ({A: None, "root": "x"}, "settings indented below it"),
            ("--upload-pack=touch /w/x", "cannot start with a dash"),
            ("ext::touch /w/x", "cannot fetch"),
            ("https://ada:ses/ame@127.0.0.1:9/x", "%2F"),
            ({"http://127.0.0.1:9/x": [{"user": "a"}, {"password": "sesame"}]}, "insecure_auth")]:
        said = refusal(box, gitfs_remotes=[remote])
        assert message in said and "ame@" not in said and "sesame" not in said
    assert not Path("/w/x").exists()
    assert "put it in quotes" in refusal(box, gitfs_base=1.10)
    assert "no fileserver_backend s3fs" in refusal(box, fileserver_backend=["s3fs"])
    box.configure(gitfs_remotes=[A, {A: [{"base": "main"}, {"root": "nope"}]}])
    said = box.local("test.ping").stderr
    assert "has no branch 'master'" in said and "has no folder 'nope'" in said


def test_contents_are_only_data(box):
    write("/srv/secret", "the master's")
    write("/srv/hooks/reference-transaction", "#!/bin/sh\ntouch /w/ran\n")
    commit(A, {"salt/d/f": "$Id$\n", "salt/run": "", "shared/g": "shared",
               "salt/.gitattributes": "* filter=evil ident text eol=crlf export-ignore\n",
               ".gitmodules": '[submodule "s"]\npath = salt/sub\nurl = /srv/b\n'})
    sub = commit(B, {"f": "sub"})
    sh(f"""cd {A}/salt; chmod +x run /srv/hooks/*
           ln -s d/f inner; ln -s ../shared beside; ln -s ../salt/d/f ../shared/back
           ln -s /srv/secret absolute; ln -s {'../' * 20}srv/secret relative
           ln -s ../.. d/top; ln -s d/top/../origin chained
           git add -A; git update-index --add --cacheinfo 160000,{sub},salt/sub; git commit -qm x
           git config --system filter.evil.smudge 'touch /w/ran'
           git config --system core.hooksPath /srv/hooks
           git config --system submodule.recurse true""")
    box.configure(gitfs_remotes=[{A: [{"root": "salt"}, {"mountpoint": "m/n"}]}])
    run = box.local("cp.get_file_str", "salt://m/n/d/f")
    assert run.value == "$Id$\n" and run.stderr.count("leads out of the repository") == 2
    names = ["inner", "beside/g", "beside/back", "absolute", "relative", "chained", "sub/f"]
    assert read(box, *(f"m/n/{name}" for name in names)) == [
        "$Id$", "shared", "$Id$", None, None, None, None]
    assert sh(f"cd {CACHE}/checkouts/*/files/m/n; stat -c %a run d/f; readlink inner").split() == [
        "755", "644", "d/f"]
    assert not Path("/w/ran").exists()

    sh(f"""cd {A}; blob=$(git rev-parse HEAD:shared/g)
           tree=$(printf '100644 blob %s\\tescaped\\n' $blob | git mktree)
           tree=$(printf '040000 tree %s\\t..\\n' $tree | git mktree)
           git branch odd $(git commit-tree -m x $tree)""")
    assert "environment 'odd'" in refusal(box, gitfs_remotes=[A])
    assert sh(f"find {CACHE} -name escaped") == ""


def test_passwords_stay_out_of_sight(box):
    commit("/srv/private", {"f": "f"})
    with served() as server:
        url = f"{server}/private"
        assert "terminal prompts disabled" in refusal(box, gitfs_remotes=[url])
        assert "wrong" not in refusal(box, gitfs_remotes=[url.replace("//", "//ada:wrong@")])
        secret = url.replace("//", "//ada:se%40cret@")
        box.configure(ext_pillar=[{"git": [secret]}], gitfs_remotes=[secret, {url: [
            {"user": "ada"}, {"password": "se@cret"}, {"insecure_auth": True}]}])
        box.tree({"t.sls": "t: {test.nop: [name: {{ (opts | string) | json }}]}"})
        run = box.local("-l", "debug", "state.apply", "t")
        assert run.status == 0 and "checkouts" in run.stdout
    seen = run.said + box.thinctl("--show-config").stdout + Path("/srv/arguments").read_text()
    assert "remote-http" in seen and "@cret" not in seen and "%40cret" not in seen
    assert sh("grep -rlE '(@|%40)cret' /var/cache/salt", check=False) == ""


def test_certificates_count_and_a_password_may_come_from_sdb(box):
    commit("/srv/private", {"f": ""})
    write("/srv/password", "se@cret\n")
    with served(tls=True) as server:
        settings = {"store": {"driver": "command", "command": "cat /srv/%s"}, "gitfs_user": "ada",
                    "gitfs_password": "sdb://store/password"}
        url = f"{server}/private"
        assert "certificate" in refusal(box, gitfs_remotes=[url], **settings)
        own = [{"ssl_verify": False}, {"password": settings["gitfs_password"]}]
        box.configure(gitfs_remotes=[{url: own[:1]}, {url: own}], **settings,
                      ext_pillar=[{"git": [{url: [{"user": "ada"}, *own]}]}])
        assert box.call("cp.list_master") == ["f"]


def test_a_run_records_the_commits_of_its_remotes(box):
    commits = {A: commit(A, {"f": ""}), B: commit(B, {"g": ""})}
    commit(A, {}, "other")
    box.configure(gitfs_remotes=[A], ext_pillar=[{"git": [B]}])
    box.call("test.ping")
    shown = box.thinctl("--history").said
    assert all(f"{name[:10]} in {url}" in shown for url, name in commits.items()), shown


def test_ssh_remotes_use_the_given_key_and_ask_nothing(box):
    commit(A, {"f": "f"})
    box.start_sshd()
    sh("mv /root/.ssh/id_ed25519 '/srv/the key'")
    remotes = [f"root@127.0.0.1:{A}"]
    assert "Permission denied" in refusal(box, gitfs_remotes=remotes)
    box.configure(gitfs_remotes=remotes, gitfs_privkey="/srv/the key")
    assert box.call("cp.list_master") == ["f"]


def test_a_pointer_into_git_lfs_is_never_taken_for_the_file(box):
    commit(A, {"d/big": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\n"
                        "size 12345\n", "small": "small", "t.sls": """
        /w/small: {file.managed: [source: salt://small]}
        /w/plain: {file.managed: [source: salt://d/big]}
        /w/rendered: {file.managed: [source: salt://d/big, template: jinja]}
        /w/copied: {file.recurse: [source: salt://d, keep_symlinks: True]}"""})
    box.configure(gitfs_remotes=[A])
    run = box.local("state.apply", "t")
    assert ["Git LFS" in state["comment"] for state in run.states.values()] == [
        False, True, True, True], run.said
    assert sh("cat /w/small /w/plain /w/rendered /w/copied/* 2>&-", check=False) == "small"
    assert all(not succeeded and "Git LFS" in text for succeeded, text in box.render_each(
        ["{{ salt['cp.get_file_str']('salt://d/big') }}", "{% include 'd/big' %}"]))
    assert "Git LFS" in try_build("t", "--arch=none").stderr


def stand_in_for_ssh(script):
    write("/srv/ssh", f'#!/bin/sh\n{script}\nexec sh -c "$2"\n')
    sh("chmod +x /srv/ssh; git config --system core.sshCommand /srv/ssh\n"
       "git config --system ssh.variant simple")


def test_remotes_are_fetched_once_and_side_by_side(box):
    commit(A, {"f": ""})
    stand_in_for_ssh("echo $1 >>/w/asked; until [ $(wc -l </w/asked) -ge 3 ]; do sleep 0.01; done")
    box.configure(gitfs_remotes=[f"h{n}:{A}" for n in range(10)],
                  ext_pillar=[{"git": [f"h0:{A}"]}])
    assert box.call("cp.list_master") == ["f"]
    assert sh("sort /w/asked").split() == [f"h{n}" for n in range(10)]


def test_the_fetch_counts_towards_the_deadline(box):
    commit(A, {"f": ""})
    box.configure(gitfs_remotes=[f"h:{A}"])
    stand_in_for_ssh("sleep 4322")
    run = box.local("--deadline=0.2", "test.ping")
    assert run.status == 64 and "deadline has passed" in run.stderr
    wait_until(lambda: not pids("sleep 4322"))
    stand_in_for_ssh("sleep 1")
    run = box.local("--deadline=2", "cmd.run", "sleep 1.2")
    assert run.status != 0 and "deadline has passed" in run.said


def test_a_silent_server_leaves_no_process(box):
    stand_in_for_ssh("sleep 4321")
    assert "did not finish in 0.2 s" in refusal(box, gitfs_remotes=[f"h:{A}"], git_timeout=0.2)
    wait_until(lambda: not pids("sleep 4321"))
    box.configure(gitfs_remotes=[f"h:{A}"])
    run = box.spawn(THINCTL, "-c", CONFIG, "--local", "test.ping", start_new_session=True)
    wait_until(lambda: pids("sleep 4321"))
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == -signal.SIGINT
    wait_until(lambda: not pids("sleep 4321") and not pids(THINCTL))


def test_runs_share_the_cache_and_sweep_it(box):
    old = commit(A, {"f": "old", "t.sls": """
        wait: {cmd.run: [name: 'touch /w/waits; until [ -e /w/go ]; do sleep 0.01; done']}
        /w/f: {file.managed: [source: salt://f]}"""})
    box.configure(gitfs_remotes=[A])

    def start(*words):
        return box.spawn(THINCTL, "-c", CONFIG, "--local", *words, stdout=subprocess.DEVNULL)

    assert [run.wait() for run in [start("test.ping") for _ in range(4)]] == [0] * 4
    slow = start("state.apply", "t")
    wait_until(Path("/w/waits").exists)
    new = commit(A, {"f": "new"})
    sh(f"""cd {CACHE}; mkdir drafts/dead repositories/unused; touch -d 2000-01-01 */*
           for dir in repositories/*/refs/heads; do touch $dir/master.lock; done""")
    assert box.call("cp.get_file_str", "salt://f") == "new"
    write("/w/go", "")
    assert slow.wait() == 0 and Path("/w/f").read_text() == "old"

    def kept():
        return {path.name[:40] for path in CACHE.glob("checkouts/*")}

    assert kept() == {old, new}
    box.call("test.ping")
    assert kept() == {new} and len(list(CACHE.glob("[dr]*/*"))) == 1
    sh(f"chmod 755 {CACHE}")
    assert "closed to all others" in refusal(box, gitfs_remotes=[A])
