"""--rollback: what is undone, what is left, and what the result says of it."""
import os
import signal
from pathlib import Path

import pytest

from box import THINCTL, sh, wait_until, write
from bundle.support import assert_refused, build, require_static_engine, run_bundle
from guard.support import (FAILING, LASTING, WAITING, family, go_on, pause_in, report, sls,
                           snapshot)
from transport.support import Background, await_no_traces, kill, pids, traces

LOCAL = "--local", "--id=box", "--rollback"
EVERY_KIND = """
    /w/text: {file.managed: [contents: new, user: daemon, mode: 600, check_cmd: cat]}
    again: {file.append: [name: /w/text, text: more]}
    /w/edited: {file.replace: [pattern: old, repl: new]}
    /w/linked: {file.managed: [contents: new]}
    /w/a/b/c: {file.managed: [contents: new, makedirs: True]}
    /w/program: {file.managed: [user: daemon, replace: False]}
    /w/owned: {file.directory: [user: daemon, dir_mode: 700, recurse: [user, mode]]}
    /w/tree: file.absent
    /w/link: {file.symlink: [target: elsewhere]}
    /w/was-dir: {file.symlink: [target: text, force: True]}
    /w/was-file: {file.directory: [force: True]}
    /w/hard: {file.hardlink: [target: /w/edited]}
    /w/renamed: {file.rename: [source: /w/moving, force: True]}
    /w/copied: {file.copy: [source: /w/owned, force: True]}
    /w/touched: {file.touch: [mtime: 1000]}
    /w/fifo: {file.mknod: [ntype: p]}
    /w/empty: {file.pruned: [recurse: True]}
    /w/synced: {file.recurse: [source: salt://dir, clean: True]}
    /w/unpacked/deep: {archive.extracted: [source: /run/a.tar, enforce_toplevel: False]}
    /w/over: {archive.extracted: [source: /run/a.tar, overwrite: True, enforce_toplevel: False]}
    /w/ini: {ini.options_present: [sections: {s: {k: v}}]}
    /w/acl: {acl.present: [acl_type: user, acl_name: daemon, perms: rw]}
    /w/key.pem: {x509.private_key_managed: [algo: ec, keysize: 256]}
    /w/mounted: {file.managed: [contents: new]}
    /w/to-dir: {file.directory: [mode: 700, follow_symlinks: True, recurse: [mode]]}
    /w/to-file: {file.managed: [mode: 600, replace: False]}
    /w/data: {file.serialize: [dataset: {a: 1}, serializer: json]}
    /w/patched: {file.patch: [source: salt://patch]}
    /w/passwords: {webutil.user_exists: [name: me, password: pw, htpasswd_file: /w/passwords]}
    /w/httpd.conf: {apache.configfile: [config: [Listen: 80]]}
    known.test: {host.present: [ip: 192.0.2.1]}
    colour: {grains.present: [value: red]}
    AAAAC3NzaC1lZDI1NTE5AAAAIJgwdLgHha0g+TUatEWDfowmMa696AhA2MJuXSyojTgi:
      ssh_auth.present: [user: root, enc: ssh-ed25519, config: /w/ssh/keys]
    {% for n in range(6) %}
    /w/parallel/{{ n }}: {file.managed: [contents: new, parallel: True]}
    {% endfor %}"""


def make_old_files(box):
    box.tree({"dir/kept": "new", "dir/sub/added": "new",
              "patch": "--- a\n+++ b\n@@ -1 +1 @@\n-old patched\n+new\n"})
    sh("""mount -t tmpfs w /w; cd /w
        mkdir -p owned/sub tree/closed/deep was-dir/x moving/x renamed/y copied empty/a/b \\
            synced/stale over/d parallel aim /run/a/d/e
        for f in text edited linked program owned/sub/f tree/closed/deep/f was-dir/x/f was-file \\
            moving/x/f renamed/y/f copied/f touched synced/kept synced/stale/f over/d/f acl \\
            mounted parallel/0 parallel/1 /run/mounted aim/f aimed patched; do
            echo "old $f" >$f; done
        ln -s aim to-dir; ln -s aimed to-file
        printf '[s]\\nk = old\\n' >ini; echo new | tee /run/a/d/f >/run/a/d/e/g
        chmod 711 /run/a/d; tar -C /run/a -cf /run/a.tar d
        ln linked second-name; ln -s text link; ln -s /etc tree/out; mkfifo tree/fifo
        chmod 4755 program; chown -R daemon: tree; chmod 500 tree/closed
        mount --bind /run/mounted mounted""")
    os.setxattr("/w/text", "trusted.note", b"kept")
    os.setxattr("/w/tree/closed", "trusted.note", b"kept")


def test_every_kind_of_change_to_files_is_undone_and_a_good_run_is_kept(box):
    make_old_files(box)
    # The run's folder is on the files' own file system, so that hard links can be kept.
    sh("mkdir /w/thin")
    box.configure(thin_dir="/w/thin")
    old, before = snapshot(), traces()
    dry = box.apply(EVERY_KIND, "--rollback", "-w", "test=True")
    assert not any("warnings" in state for state in dry.states.values()), dry.said

    run = box.apply(sls(EVERY_KIND, FAILING), "--rollback", "-w", "--detailed-exitcode")
    assert snapshot() == old and "known.test" not in sh("cat /etc/hosts"), run.said
    assert run.status == 4 and traces() == before
    assert report(run).startswith("A state failed\nThe host has rolled back.\nRestored:\n  /w/text")
    for name, state in run.states.items():
        if name not in ("health", "rollback"):
            assert state["result"] and state["changes"] and state["__rolled_back__"], state
            assert state["comment"].endswith("\nRolled back.") and "warnings" not in state

    run = box.apply(EVERY_KIND, "--rollback", "-w")
    assert run.status == 0 and "rollback" not in run.states, run.said
    assert Path("/w/text").read_text() == "new\nmore\n" and not Path("/w/tree").exists()
    assert os.listdir("/w/thin") == []


def test_a_user_gets_closed_directories_back_and_root_immutable_files(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("""mount -t tmpfs w /w; mkdir -p /w/own/tree/closed; echo old >/w/own/tree/closed/f
        chmod 500 /w/own/tree/closed; chown -R deploy: /w/own
        echo old >/w/fixed; chattr +i /w/fixed""")
    old = snapshot()
    box.tree({"t.sls": "/w/own/tree: file.absent" + FAILING})
    run = box.thinctl("--rollback", "--out=json", "box", "state.apply", "t")
    assert run.states["/w/own/tree"]["__rolled_back__"] and snapshot() == old, run.said
    run = box.apply(sls("""
        open: {file.managed: [name: /w/fixed, attrs: '', replace: False]}
        /w/fixed: {file.managed: [contents: new, attrs: a]}""", FAILING), "--rollback")
    assert run.states["/w/fixed"]["result"] and "Not restored" not in report(run), run.said
    assert snapshot() == old and sh("lsattr /w/fixed").split()[0].strip("-") == "i"


def test_a_bundle_rolls_back(box):
    require_static_engine()
    box.tree({"t.sls": "/w/new: file.touch" + FAILING})
    build("t")
    before = traces()
    assert report(run_bundle("--rollback")).endswith("Restored:\n  /w/new")
    assert traces() == before
    assert_refused(run_bundle("--guard"), "--guard")


def test_what_cannot_be_undone_is_named(box):
    write("/w/cut", "old contents")
    box.tree({"_states/own.py": """
        def made(name):
            if not __opts__['test']:
                open(name, 'w').close()
            return dict(name=name, result=None if __opts__['test'] else True, comment='',
                        changes={'made': name})"""})
    tree = """
        command: {cmd.run: [name: touch /w/by-command]}
        skipped: {cmd.run: [name: 'false', unless: 'true']}
        crew: group.present
        /w/by-python: own.made
        secret: {file.managed: [name: /w/hush, contents: x, no_log: True, onlyif: 'true']}
        """
    cut = "cut: {module.run: [file.truncate: [path: /w/cut, length: 3]]}"
    dry = box.apply(tree, "--rollback", "test=True").states
    run = box.apply(sls(tree, cut, FAILING), "--rollback")
    for states in dry, run.states:
        assert [name for name, state in states.items() if state.get("warnings") == LASTING] == [
            "command", "crew", "/w/by-python"]
    assert report(run).endswith("""
Cannot be undone:
  command (cmd.run)
  crew (group.present)
  /w/by-python (own.made)
Restored:
  secret (file.managed)
  /w/cut""")
    assert run.states["command"]["__rolled_back__"] is False
    assert sorted(os.listdir("/w")) == ["by-command", "by-python", "cut"]
    assert Path("/w/cut").read_text() == "old contents"
    assert "warnings" not in box.apply(tree).states["command"]
    assert list(box.apply(FAILING, "--rollback").states) == ["health"]


def test_what_others_have_done_meanwhile_stays(box):
    sh("""cd /w; mkdir home home/dir guarded
        for f in edited deleted gone log home/dir/f home/f home/mode guarded/f guarded/mode; do
            echo old >$f; done; chown -R daemon home; chmod 600 guarded/mode""")
    guarded = snapshot("/w/guarded")
    run = pause_in(box, sls("""
        {% for name in ['edited', 'deleted', 'made/f', 'home/dir/f', 'home/f'] %}
        /w/{{ name }}: {file.managed: [contents: new, makedirs: True]}
        {% endfor %}
        /w/gone: file.absent
        /w/log: {file.managed: [mode: 600, replace: False]}
        /w/home/mode: {file.managed: [user: root, mode: 600, replace: False]}
        """, WAITING, FAILING), *LOCAL)
    sh("""cd /w; echo theirs | tee edited gone made/theirs >>log; rm deleted
        mv home/dir home/aside; ln -s /w/guarded home/dir; ln -sf /w/guarded/f home/f
        ln -f guarded/mode home/mode""")
    run = go_on(run)
    sh("rm /w/home/mode")
    assert snapshot("/w/guarded") == guarded
    assert sh("cd /w; cat edited gone log; ls made; stat -c %a log; test ! -e deleted").split() == [
        "theirs", "theirs", "old", "theirs", "theirs", "644"]
    left, restored = report(run).split("Cannot be undone")
    for name in "edited", "deleted", "gone", "home/f", "home/mode":
        assert f"/w/{name}: something else has changed it since" in left
    assert "/w/made: it holds files" in left and "/w/home/dir/f: its directory is gone" in left
    assert restored.endswith("Restored:\n  /w/made/f\n  /w/log")
    assert run.states["/w/made/f"]["comment"].endswith("Rolled back only in part.")
    assert run.states["/w/edited"]["comment"].endswith("Not rolled back.")


def test_files_come_back_after_the_runs_own_commands(box):
    sh("""cd /w; mkdir app; ln -s aimed link
        for f in edited appended removed again aimed foreign app/conf killed; do
            echo old >$f; done""")
    old = snapshot()
    run = box.apply(sls("""
        {% for name in ['edited', 'appended', 'removed', 'aimed', 'app/conf', 'made/f', 'tmp/f'] %}
        /w/{{ name }}: {file.managed: [contents: new, makedirs: True]}
        {% endfor %}
        private: {file.managed: [name: /w/edited, mode: 600, replace: False]}
        /w/again: file.absent
        edit: {cmd.run: [name: 'cd /w && sed -i s/new/NEW/ "edited"; echo more>>appended']}
        later: {file.append: [name: /w/edited, text: more]}
        others: {module.run: [cmd.run: [python_shell: True,
            cmd: 'rm /w/removed; echo x | tee /w/link /w/again; cat /w/tmp/f; rm -r /w/tmp']]}
        chown -R daemon /w/app/* /w/made/: cmd.run
        cat /w/edited: cmd.run""", FAILING), "--rollback")
    assert snapshot() == old and "Not restored" not in report(run), run.said
    assert [name for name, state in run.states.items() if not state["result"]] == [
        "health", "rollback"]
    assert run.states["edit"]["comment"].endswith("Rolled back only in part.")
    assert run.states["cat /w/edited"]["comment"].endswith("Not rolled back.")

    # The run ends in the middle of the command. What was done before that command stays.
    run = pause_in(box, sls("""
        /w/killed: {file.managed: [contents: new]}
        /w/foreign: {file.managed: [contents: new]}""", WAITING, """
        sed -i s/^/edited/ /w/killed /w/foreign; sleep 1000: cmd.run"""), *LOCAL)
    sh("echo theirs >/w/foreign; touch /run/go")
    wait_until(lambda: pids("sleep 1000"))
    cut_power(run)
    assert "/w/foreign: something else" in box.local("test.ping").stderr
    assert sh("cat /w/killed /w/foreign") == "old\ntheirs"


def test_a_host_without_room_fails_before_the_change(box):
    sh("""mkdir /run/thin /w/tree; mount -t tmpfs -o size=80m,mode=700 thin /run/thin
        echo old | tee /w/small >/w/tree/a; truncate -s 81M /w/big /w/tree/big""")
    box.configure(thin_dir="/run/thin")
    old = snapshot()
    run = box.apply("""
        /w/big: {file.managed: [contents: new, show_changes: False]}
        /w/tree: file.absent
        /w/small: {file.managed: [contents: new]}""", "--rollback", "-w")
    for name in "/w/big", "/w/tree":
        assert "for a rollback: cannot copy it: No space left" in run.states[name]["comment"]
    assert run.states["/w/small"]["__rolled_back__"] and snapshot() == old


def cut_power(run):
    """Everything stops at once, so that nothing cleans up after the rest."""
    victims = [*pids("/bin/sh -c marker", THINCTL, "sleep 1000"), *family()]
    kill(victims, signal.SIGSTOP)
    kill(victims)
    run.finish()
    wait_until(lambda: not family())


def test_the_next_run_finishes_a_rollback_even_one_that_had_begun(box):
    write("/etc/init.d/app", """
        #!/bin/sh
        [ $1 = status ] && exit
        echo $1 $(cat /w/conf) >>/run/log
        if [ -e /run/hang ]; then rm /run/hang; exec sleep 1000; fi""").chmod(0o755)
    write("/w/conf", "old\n")
    write("/run/initctl", "")
    old, before = snapshot(), traces()
    cut_power(pause_in(box, sls("""
        /w/conf: {file.managed: [contents: new]}
        again: {file.append: [name: /w/conf, text: more]}
        app: {service.running: [watch: [file: /w/conf]]}""", WAITING), *LOCAL, "-W"))
    (journal,) = Path("/var/tmp").glob("*/*/undo")
    assert journal.stat().st_mode & 0o777 == 0o600
    intact = journal.read_bytes()

    dry = box.apply("/w/conf: {file.managed: [contents: new]}", "-W", "test=True")
    assert "the next run that is not a dry run will roll it back" in dry.stderr
    journal.write_bytes(intact.replace(b"versioni\x02", b"versioni\x04", 1))
    assert "undo journal of another version" in box.local("-W", "test.ping").stderr
    assert Path("/w/conf").read_text() == "new\nmore\n"

    journal.write_bytes(intact + b"\0\0\0\x40\x04\0half a record")
    write("/run/hang", "")
    second = Background(box, "--local", "-W", "test.ping")
    wait_until(lambda: pids("sleep 1000"))
    cut_power(second)

    run = box.local("-W", "cmd.run", "cat /w/conf")
    assert run.status == 0 and run.value == "old" and snapshot() == old
    assert "an earlier run was cut short, and has now been rolled back" in run.stderr
    assert "the service app" in run.stderr and "Not restored" not in run.stderr
    assert sh("cat /run/log") == "restart new more\nrestart old\nrestart old"
    await_no_traces(before)


def test_a_plan_is_checked_against_the_host_after_a_pending_rollback(box):
    write("/w/conf", "old\n")
    box.tree({"more.sls": "/w/conf: {file.append: [text: more]}"})
    cut_power(pause_in(box, "/w/conf: {file.managed: [contents: new]}" + WAITING, *LOCAL))
    assert "will roll it back" in box.local("--save-plan=/run/plan", "state.apply", "more").stderr
    run = box.thinctl("--apply-plan=/run/plan")
    assert run.status != 0 and "no longer what was approved" in run.said
    assert "has now been rolled back" in run.stderr and Path("/w/conf").read_text() == "old\n"


def test_a_journal_of_version_1_is_rolled_back(box):
    """It was left by a run that removed /w/dir, which held one file."""
    run_dir = "/var/tmp/.root_123456_thin/thinctl-run-999999-0123456789ab-1"
    sh(f"""umask 077; mkdir -p {run_dir}; : >{run_dir}/journal
        cp {Path(__file__).with_name("journal-v1")}/* {run_dir}""")
    assert "Restored:" in box.local("-W", "test.ping").stderr
    assert sh("cat /w/dir/file; stat -c %a /w/dir/file; ls -A /var/tmp") == "old\n640"


@pytest.mark.parametrize("words, complaint", [
    ("--local --guard state.apply", "--local has none"),
    ("--local --rollback cmd.run true", "not for cmd.run"),
    ("--local --rollback --async state.apply", "--async has none"),
    ("--guard -r box true", "not for a raw command"),
    ("--guard-timeout 5 box state.apply", "--guard-timeout needs --guard"),
    ("--guard --guard-timeout 0 box state.apply", "from a second to a day"),
])
def test_the_options_are_refused_where_they_cannot_work(box, words, complaint):
    run = box.thinctl(*words.split())
    assert run.status == 64 and complaint in run.stderr
