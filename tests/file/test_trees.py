"""The states for directories, links, copies and tidying."""
import os
from pathlib import Path

from box import sh, write


def tree(top="/w", fields="%P"):
    return sh(f"find {top} -mindepth 1 -printf '{fields}\\n' | LC_ALL=C sort").splitlines()


def test_directory(box):
    assert box.converge("file.directory", "/w/a/b/", user="daemon", mode=750, makedirs=True) == {
        "/w/a/b": {"directory": "new"}}
    assert tree(fields="%P %m %u") == ["a 750 daemon", "a/b 750 daemon"]
    write("/w/f", "in the way\n")
    assert "force" in box.fails("file.directory", "/w/f")
    box.converge("file.directory", "/w/f", backupname="/w/f.old")
    assert Path("/w/f").is_dir() and Path("/w/f.old").read_text() == "in the way\n"


def test_recursion_stays_in_the_tree(box):
    sh("""
        mkdir -p /w/d/a/b /w/out
        touch /w/d/f /w/d/a/f /w/d/a/b/f /w/out/f
        mkfifo /w/d/pipe
        ln -s ../out /w/d/link""")
    changes = box.converge("file.directory", "/w/d", user="daemon", dir_mode=700, file_mode=600,
                           recurse=["user", "mode"], max_depth=1)
    assert changes["/w/d/f"] == {"user": "daemon", "mode": "0600"}
    assert tree(fields="%P %m %u") == [
        "d 700 daemon", "d/a 700 daemon", "d/a/b 755 root", "d/a/b/f 644 root", "d/a/f 600 daemon",
        "d/f 600 daemon", "d/link 777 daemon", "d/pipe 600 daemon", "out 755 root",
        "out/f 644 root"]
    assert "not followed" in box.fails("file.directory", "/w/d", user="daemon", recurse=["user"],
                                       follow_symlinks=True)
    assert "recurse must" in box.fails("file.directory", "/w/d", recurse=["owner"])


def test_clean_keeps_what_required_states_manage(box):
    box.tree({"part/wanted": "x\n"})
    sh("cd /w; mkdir -p part own/deep stale; touch part/stale own/deep/f stale/f a.local")
    sls = """
        /w: {file.directory: [clean: True, exclude_pat: '*.local',
                              require: [file: /w/part, file: /w/own, file: /w/sub/f]]}
        /w/part: {file.recurse: [source: salt://part]}
        /w/own: file.directory
        /w/sub/f: {file.managed: [makedirs: True]}"""
    assert box.apply(sls).states["/w"]["changes"]["removed"] == ["/w/part/stale", "/w/stale"]
    assert tree() == ["a.local", "own", "own/deep", "own/deep/f", "part", "part/wanted", "sub",
                      "sub/f"]
    assert not any(state["changes"] for state in box.apply(sls).states.values())


def test_recurse(box):
    box.tree({"t/a": "a\n", "t/odd name/b": "b\n", "t/skip.tmp": ""})
    sh("cd /srv/salt/t; mkdir empty; ln -s a link; chmod 750 a")
    sh("cd /w; mkdir -p a/in; touch 'odd name' stale own.tmp")
    changes = box.converge("file.recurse", "/w", source="salt://t", clean=True, file_mode="keep",
                           exclude_pat="*.tmp", include_empty=True, keep_symlinks=True)
    assert changes["removed"] == ["/w/stale"]
    assert tree(fields="%P %y %m") == ["a f 750", "empty d 755", "link l 777", "odd name d 755",
                                       "odd name/b f 644", "own.tmp f 644"]
    assert "file_mode" in box.fails("file.recurse", "/w", source="salt://t", mode=644)


def test_recurse_goes_on_after_a_failure(box):
    box.tree({"t/bad": "{{ undefined }}", "t/good": "{{ name }} {{ port }}\n"})
    result = box.state("file.recurse", "/w", source="salt://t", template="jinja",
                       context={"port": 80})
    assert result["result"] is False and "/w/bad" in result["comment"]
    assert list(result["changes"]) == ["/w/good"]
    assert Path("/w/good").read_text() == "/w/good 80\n"


def test_recurse_over_several_batches(box):
    box.tree({f"t/{n}": os.urandom(900_000 if n % 10 == 0 else n) for n in range(120)})
    box.converge("file.recurse", "/w/t", source="salt://t")
    sh("diff -r /srv/salt/t /w/t")


def test_symlink(box):
    assert box.converge("file.symlink", "/w/l", target="one") == {"new": "/w/l"}
    box.converge("file.symlink", "/w/l", target="two")
    assert box.converge("file.symlink", "/w/l", target="two", user="daemon") == {
        "ownership": "daemon:daemon"}
    write("/w/d/f", "")
    assert "force" in box.fails("file.symlink", "/w/d", target="l")
    box.converge("file.symlink", "/w/d", target="l", force=True)
    assert tree(fields="%P %l") == ["d l", "l two"]


def test_hardlink(box):
    sh("touch /w/f /w/other")
    box.converge("file.hardlink", "/w/d/l", target="/w/f", makedirs=True)
    assert "force" in box.fails("file.hardlink", "/w/other", target="/w/f")
    box.converge("file.hardlink", "/w/other", target="/w/f", force=True)
    assert Path("/w/f").stat().st_nlink == 3


def test_absent_exists_and_missing(box):
    sh("mkdir -p /w/d/sub /w/kept; touch /w/kept/f; ln -s ../kept /w/d/l; ln -s kept /w/l")
    assert box.state("file.exists", "/w/d")["result"] and box.fails("file.missing", "/w/d")
    assert box.converge("file.absent", "/w/d") == {"removed": "/w/d"}
    box.converge("file.absent", "/w/l/")
    assert box.state("file.missing", "/w/d")["result"] and box.fails("file.exists", "/w/d")
    assert tree() == ["kept", "kept/f"]
    assert "root" in box.fails("file.absent", "/w/..", test=True)


def test_copy(box):
    sh("mkdir -p /srv/d/sub; echo x >/srv/d/sub/f; ln -s sub /srv/d/l; chown -hR bin /srv/d")
    assert box.converge("file.copy", "/w/d", source="/srv/d", user="daemon", mode=700) == {
        "/w/d": "/srv/d"}
    box.converge("file.copy", "/w/f", source="/srv/d/sub/f", preserve=True)
    assert tree(fields="%P %m %u") == ["d 700 daemon", "d/l 777 daemon", "d/sub 755 daemon",
                                       "d/sub/f 644 daemon", "f 644 bin"]
    assert "the same" in box.fails("file.copy", "/w/d", source="/w/d/sub", force=True)
    assert box.state("file.copy", "/w/d", source="/w/f", force=True)["changes"]
    assert tree(fields="%P %y") == ["d f", "f f"]


def test_rename_to_another_file_system(box):
    sh("mount -t tmpfs none /w; mkdir /srv/d; touch -d @1000 /srv/d/f; chown bin /srv/d/f")
    assert "makedirs" in box.fails("file.rename", "/w/new/d", source="/srv/d")
    box.converge("file.rename", "/w/new/d", source="/srv/d", makedirs=True)
    assert sh("stat -c '%Y %U' /w/new/d/f") == "1000 bin" and not Path("/srv/d").exists()


def test_touch(box):
    assert box.state("file.touch", "/w/f", test=True)["result"] is None and tree() == []
    assert box.state("file.touch", "/w/f")["changes"] == {"new": "/w/f"}
    assert box.state("file.touch", "/w/f", mtime="1000")["changes"] == {"touched": "/w/f"}
    assert Path("/w/f").stat().st_mtime == 1000
    assert "seconds" in box.fails("file.touch", "/w/f", atime="soon")


def test_mknod(box):
    box.converge("file.mknod", "/w/pipe", ntype="p", user="daemon")
    assert box.converge("file.mknod", "/w/pipe", ntype="p", mode=640) == {"mode": "0640"}
    assert tree(fields="%P %y %m %u") == ["pipe p 640 daemon"]
    assert "another type" in box.fails("file.mknod", "/w/pipe", ntype="c", major=1, minor=3)


def test_tidied(box):
    sh("""
        cd /w; mkdir sub; touch new.log; truncate -s 2K big.log
        touch -d '9 days ago' old.log sub/old.log keep.log old.txt""")
    choice = {"matches": [r".*\.log"], "exclude": ["keep"], "time_comparison": "mtime"}
    assert box.converge("file.tidied", "/w", age=7, **choice) == {
        "removed": ["/w/old.log", "/w/sub/old.log"]}
    assert box.converge("file.tidied", "/w", age=7, size="2k", **choice) == {
        "removed": ["/w/big.log"]}
    assert "not a size" in box.fails("file.tidied", "/w", size="2 lots")


def test_pruned(box):
    sh("mkdir -p /w/d/empty/deep /w/d/full; touch /w/d/full/f")
    assert "not empty" in box.fails("file.pruned", "/w/d")
    assert box.converge("file.pruned", "/w/d", ignore_errors=True) == {
        "deleted": ["/w/d/empty", "/w/d/empty/deep"]}


def test_retention_schedule(box):
    sh("cd /w; touch README 20201230 20201231 20210105 20210120 20210201 20210202 20210203")
    changes = box.converge("file.retention_schedule", "/w", strptime_format="%Y%m%d",
                           retain={"most_recent": 1, "first_of_month": 2, "first_of_year": "all"})
    assert changes == {"retained": ["20210203", "20210201", "20210105", "20201230"],
                       "deleted": ["20210202", "20210120", "20201231"],
                       "ignored": ["README", "..", "."]}
    assert "no rule" in box.fails("file.retention_schedule", "/w", retain={"latest": 1})


def test_unprivileged_user(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("echo old >/w/f; chmod 0 /w/f; chown -R deploy: /w")
    box.tree({"t/sub/f": "x\n", "t.sls": """
        /w/f: {file.managed: [mode: 600]}
        again: {file.managed: [name: /w/f, contents: new, backup: minion]}
        /w/t: {file.recurse: [source: salt://t, dir_mode: 700]}
        /w/l: {file.symlink: [target: f]}
        /w/c: {file.copy: [source: /w/t]}
        /w/given: {file.managed: [contents: x, user: root]}"""})
    states = box.thinctl("--out=json", "box", "state.apply", "t").states
    assert [name for name, state in states.items() if not state["result"]] == ["/w/given"]
    assert tree() == ["c", "c/sub", "c/sub/f", "f", "l", "t", "t/sub", "t/sub/f"]
    assert sh("cat /home/deploy/.cache/thinctl/file_backup/w/f_*") == "old"


def test_recurse_merges_sources_and_the_first_wins(box):
    box.tree({"one/a": "1", "one/x": "1", "one/y/deep/f": "1", "one/sub/a": "1",
              "two/a": "2", "two/x/f": "2", "two/y": "2", "two/sub/b": "{{ 1 + 1 }}"})
    write("/w/d/stale", "")
    box.converge("file.recurse", "/w/d", source=["salt://gone", "salt://one", "salt://two/"],
                 merge=True, clean=True, template="jinja")
    assert sh("cd /w/d; grep -r . | sort").split() == [
        "a:1", "sub/a:1", "sub/b:2", "x:1", "y/deep/f:1"]


def test_symlink_replaces_a_link_that_leads_nowhere(box):
    os.symlink("gone", "/w/link")
    box.converge("file.symlink", "/w/link", target="also-gone", follow_symlinks=False)
    assert "exists" in box.local("file.symlink", "x", "/w/link", "follow_symlinks=False").said


def test_recurse_never_cleans_away_its_own_source(box):
    box.tree({"site/app/f": "1", "site/app/sub/g": "2", "site/same/same": "3", "site/stale": ""})
    before = sh("find /srv/salt/site | sort")
    os.symlink("/srv/salt/site", "/w/link")
    for name, source, more in [("/srv/salt/site", "app", {}), ("/w/link", "app", {}),
                               ("/srv/salt/site/app", "app", {"include_pat": "f"}),
                               ("/srv/salt/site", "same", {})]:
        assert "own source" in box.fails("file.recurse", name, source=f"salt://site/{source}",
                                         clean=True, **more)
    assert sh("find /srv/salt/site | sort") == before
    box.converge("file.recurse", "/w/link", source="salt://site/app", clean=True, exclude_pat="app")
    assert sh("cd /w/link; find * -type f | sort").split() == ["app/f", "app/sub/g", "f", "sub/g"]
