"""What removal and recursive changes must leave alone: mounts, and files that are still wanted."""
import ctypes
import errno
import platform
import struct
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, Run, sh, write

STATX = {"x86_64": 332, "aarch64": 291}


def tree(top="/w"):
    return sh(f"find {top} -mindepth 1 -printf '%P\\n' | LC_ALL=C sort").splitlines()


def snapshot():
    return sh("find /w /srv/data -printf '%p %M %u %s\\n' | sort")


def forbid_statx():
    """Make statx() fail as on a kernel before 4.11, with a seccomp filter."""
    load, jump_if_equal, result, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7fff0000
    steps = [(load, 0, 0, 0), (jump_if_equal, 0, 1, STATX[platform.machine()]),
             (result, 0, 0, fail | errno.ENOSYS), (result, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    set_seccomp, filter_mode = 22, 2
    assert ctypes.CDLL(None).prctl(set_seccomp, filter_mode, program) == 0


CHANGES_TO_A_TREE = {
    "absent": "file.absent: []",
    "clean": "file.directory: [clean: True]",
    "owner": "file.directory: [user: daemon, recurse: [user]]",
    "mode": "file.directory: [mode: 700, recurse: [mode]]",
    "recurse": "file.recurse: [source: salt://tree, clean: True]",
    "symlink": "file.symlink: [target: /srv, force: True]",
    "copy": "file.copy: [source: /srv/salt/tree, force: True]",
    "rename": "file.rename: [source: /srv/salt/tree, force: True]",
    "tidied": "file.tidied: [rmdirs: True]",
    "retention": "file.retention_schedule: [retain: {most_recent: 0}]",
    "archive": "archive.extracted: [source: /srv/a.tar, clean: True, overwrite: True]",
    "parent": "archive.extracted: [source: /srv/a.tar, clean_parent: True]",
}


@pytest.mark.parametrize("old_kernel", [False, True])
def test_a_bind_mount_stops_a_state_before_its_first_change(box, old_kernel):
    box.tree({"tree/new": "", "sub/new": ""})
    write("/srv/data/f", "precious")
    sh("tar -C /srv/salt -cf /srv/a.tar sub")
    sls = ""
    for kind, make, source in [("dir", "mkdir", "/srv/data"), ("file", "touch", "/srv/data/f")]:
        for name, state in CHANGES_TO_A_TREE.items():
            sh(f"""mkdir -p /w/{kind}-{name}/sub; cd /w/{kind}-{name}; touch a sub/a
                   {make} sub/m; mount --bind {source} sub/m""")
            sls += f"/w/{kind}-{name}: {{{state}}}\n"
    box.tree({"t.sls": sls})
    before = snapshot()
    for test in (True, False):
        done = subprocess.run(
            [THINCTL, "-c", CONFIG, "--local", "--out=json", "state.apply", "t", f"test={test}"],
            capture_output=True, text=True, preexec_fn=forbid_statx if old_kernel else None)
        states = Run(done.returncode, done.stdout, done.stderr).states
        assert len(states) == 2 * len(CHANGES_TO_A_TREE)
        for name, state in states.items():
            assert state["result"] is False and not state["changes"], state
            assert f"{name}/sub/m is a mount point" in state["comment"]
    assert snapshot() == before


def test_functions_stop_at_a_mount(box):
    sh("""mkdir -p /srv/data/empty /w/d/a /w/d/m /w/other; touch /srv/data/f /w/d/f
          mount --bind /srv/data /w/d/m; mount -t tmpfs none /w/other""")
    before = snapshot()
    for call in (["file.remove", "/w/d"], ["file.find", "/w/d", "delete=f"],
                 ["file.rmdir", "/w/d", "recurse=True"], ["file.move", "/w/d", "/w/other/d"]):
        assert "/w/d/m is a mount point" in box.local(*call).said
    assert snapshot() == before
    assert box.call("file.find", "/w/d", "type=f") == ["/w/d/f", "/w/d/m/f"]


def test_git_usermod_and_a_move_stop_at_a_mount(box):
    sh("""mkdir -p /srv/data /w/home/m /w/other; touch /srv/data/f; cd /w
          mount -t tmpfs none other; git init -q -b main up; touch up/one; git -C up add .
          commit() { git -C up -c user.name=a -c user.email=a@example.test commit -qm x; }
          commit; git clone -q up behind; touch up/m; git -C up add .; commit
          git -C behind fetch -q; git clone -q up edited; git clone -q up aside; rm edited/m
          mkdir behind/m edited/m aside/uploads; echo x >aside/one
          useradd -M -d /w/home ada; chown ada:ada home /srv/data/f
          for m in home/m behind/m edited/m aside/uploads; do mount --bind /srv/data $m; done""")
    before = snapshot()
    for test in (True, False):
        states = box.apply("""
            a: {git.latest: [name: /w/up, target: /w/behind, force_reset: True]}
            b: {git.latest: [name: /w/up, target: /w/edited, force_reset: True]}
            c: {git.detached: [name: /w/up, target: /w/behind, rev: main, force_checkout: True]}
            d: {git.detached: [name: /w/up, target: /w/edited, rev: main, hard_reset: True]}
            e: {user.present: [name: ada, uid: 4444, allow_uid_change: True]}
            f: {file.rename: [name: /w/other/home, source: /w/home]}""", f"test={test}").states
        assert len(states) == 6
        for state in states.values():
            assert state["result"] is False and "/m is a mount point" in state["comment"], state
    assert "/m is a mount point" in box.local("user.chgid", "ada", "1").said
    assert snapshot() == before

    sh("chown root:root /srv/data/f")
    box.converge("user.present", "ada", uid=4444, allow_uid_change=True)
    box.converge("git.latest", "/w/up", target="/w/aside", force_reset=True)
    assert sh("cat /w/aside/one; stat -c %u /w/home /w/aside/uploads/f") == "4444\n0"


def test_a_removal_that_cannot_succeed_fails_before_any_change(box):
    sh("""mkdir /w/real; touch /w/real/f; ln -s real /w/home
          useradd -M -d /w/home ada; chown -R ada /w/real""")
    for test in (True, False):
        states = box.apply("""
            /w/real/.: {file.absent: []}
            ada: {user.absent: [purge: True]}""", f"test={test}").states
        assert [state["result"] for state in states.values()] == [False, False]
    assert "is a symbolic link" in box.local("user.chhome", "ada", "/w/new", "persist=True").said
    assert sh("ls ~ada/") == "f"


def test_clean_keeps_a_required_crontab(box):
    sh("mkdir -p /var/spool/cron/crontabs; touch /var/spool/cron/crontabs/stale")
    box.apply("""
        'true': {cron.present: []}
        /var/spool/cron/crontabs: {file.directory: [clean: True, require: [cron: 'true']]}""")
    assert tree("/var/spool/cron/crontabs") == ["root"]


def test_a_mount_that_is_named_excluded_or_correct_is_no_obstacle(box):
    sh("""mkdir -p /srv/data /w/named /w/d/m; touch /srv/data/f /w/d/stale
          mount -t tmpfs none /w/named; touch /w/named/stale; mount --bind /srv/data /w/d/m""")
    states = box.apply("""
        /w/named: {file.directory: [clean: True]}
        /w/d: {file.directory: [clean: True, exclude_pat: m, user: root, recurse: [user]]}
        tidy: {file.tidied: [name: /w/d, exclude: [m]]}""").states
    assert all(state["result"] for state in states.values())
    assert tree() == ["d", "d/m", "d/m/f", "named"]


def test_a_move_onto_another_path_of_the_same_file_fails(box):
    sh("mkdir /w/a /w/b; echo x >/w/a/f; mount --bind /w/a /w/b")
    assert "the same" in box.fails("file.rename", "/w/b/f", source="/w/a/f", force=True)
    assert Path("/w/a/f").exists()


@pytest.mark.parametrize("extra", ["order: 1", "unless: 'true'", "parallel: True",
                                   "onchanges: [test: quiet]"])
def test_clean_keeps_the_files_of_any_required_state(box, extra):
    box.tree({"part/sub/wanted": "x\n", "packed/member": "x\n"})
    sh("""tar -C /srv/salt -cf /srv/a.tar packed; mkdir /w/d; ln -s d /w/alias; cd /w/d
          cp -r /srv/salt/part/sub /srv/salt/packed .; ln -s real link; mkdir old
          touch real watched made aliased indirect sub/stale packed/stale old/a.local old/stale""")
    sls = f"""
        quiet: test.nop
        /w/d/indirect: file.managed
        members: {{archive.extracted: [name: /w/d, source: /srv/a.tar, {extra}]}}
        tree: {{file.recurse: [name: /w/d, source: salt://part, {extra}]}}
        /w/d/link: {{file.managed: [{extra}, require: [/w/d/indirect], require_in: [clean]]}}
        /w/d/watched: {{file.managed: [{extra}]}}
        /w/alias/aliased: {{file.managed: [{extra}]}}
        command: {{cmd.run: [name: 'false', creates: /w/d/made]}}
        clean: {{file.directory: [name: /w/d, clean: True, exclude_pat: '*.local',
                                  require: [members, tree, command, /w/alias/aliased],
                                  watch: [/w/d/watched]]}}"""
    stale = ["/w/d/indirect", "/w/d/old/stale", "/w/d/packed/stale", "/w/d/sub/stale"]
    assert sorted(box.apply(sls, "test=True").states["clean"]["changes"]) == stale
    assert box.apply(sls).states["clean"]["changes"]["removed"] == stale
    assert tree("/w/d") == ["aliased", "link", "made", "old", "old/a.local", "packed",
                            "packed/member", "real", "sub", "sub/wanted", "watched"]


def test_clean_spares_all_when_an_archive_was_not_opened(box):
    write("/w/app/conf/f", "")
    clean = box.apply("""
        /w: {archive.extracted: [source: /srv/gone.tar, if_missing: /w/app]}
        /w/app/conf: {file.directory: [clean: True, require: [archive: /w]]}""").states
    assert "nothing is cleaned" in clean["/w/app/conf"]["warnings"][0]
    assert Path("/w/app/conf/f").exists()


def test_a_dry_run_lists_all_that_would_go_and_a_failure_all_that_went(box):
    box.tree({"tree/new": ""})
    names = ["absent", "clean", "recurse", "symlink", "tidied", "retention"]
    sls = "".join(f"/w/{name}: {{{CHANGES_TO_A_TREE[name]}}}\n" for name in names)
    sh("mount -t tmpfs none /w; cd /w;" + "".join(
        f"mkdir -p {name}/sub; touch {name}/sub/a {name}/sub/z; chattr +i {name}/sub/z;"
        for name in names))
    dry = box.apply(sls, "test=True").states
    real = box.apply(sls).states
    for name in names:
        assert f"/w/{name}/sub/a" in str(dry[f"/w/{name}"])
    for name, state in real.items():
        assert state["result"] is False and f"{name}/sub/z" in state["comment"]
        assert state["changes"]["removed"] == [f"{name}/sub/a"]


def test_tidied_takes_no_fresh_or_excluded_file_with_its_directory(box):
    sh("""cd /w; mkdir -p tmp.fresh/sub tmp.excluded tmp.old/sub other
          touch tmp.fresh/sub/f tmp.fresh/old tmp.excluded/keep tmp.old/sub/f other/f tmp.future
          ln -s .. other/loop
          find . -exec touch -h -d '9 days ago' {} +
          touch tmp.fresh/sub/f; touch -d '9 days' tmp.future""")
    changes = box.converge("file.tidied", "/w", age=7, rmdirs=True, matches=["tmp"],
                           exclude=["keep"], followlinks=True,
                           watch=Path("/w/tmp.old/sub/f").exists)
    assert changes == {"removed": ["/w/tmp.old/sub/f", "/w/tmp.old/sub", "/w/tmp.old"]}
    assert len(tree()) == 10


def test_the_clean_up_leaves_a_mount_and_later_runs_succeed(box):
    write("/srv/data/f", "precious")
    run = box.local("-w", "cmd.run", "cd /var/tmp/.root_*/thinctl-run-* && mkdir busy && "
                    "mount --bind /srv/data busy && touch later")
    assert "busy is a mount point" in run.stderr
    assert box.call("test.ping") and box.call("-w", "test.ping")
    assert sh("cd /var/tmp/.root_*; find . -type f -printf %f") == "f"
    sh("umount /var/tmp/.root_*/*/busy")
    assert box.call("-w", "test.ping") and tree("/var/tmp") == []
    assert Path("/srv/data/f").exists()


def test_a_wipe_leaves_names_that_only_resemble_its_own(box):
    box.configure(thin_dir="/w/thin")
    sh("mkdir -m 700 /w/thin")
    for name in ("thin-notes", "thin-abc", "run-4000000-notes", "run-4000000-cafe-1"):
        write(f"/w/thin/thinctl-{name}/agent", "")
    write("/w/thin/thinctl-thin-" + "0" * 64, "a file, not a thin")
    before = tree()
    assert box.call("test.ping") and tree() != before
    assert box.call("-w", "test.ping") and tree() == before
