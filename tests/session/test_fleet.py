"""Several hosts, over a real sshd."""
import json
from pathlib import Path

from box import sh, sharing_thins, write


def hosts(*names):
    return {name: {"host": "127.0.0.1"} for name in names}


def test_a_glob_selects_hosts_and_each_takes_one_login(box):
    box.start_sshd(**hosts("web1", "web2", "db1"))
    box.tree({"t.sls": """
        /w/{{ grains.id }}:
          file.managed:
            - source: salt://t.jinja
            - template: jinja
            - context: {early: {{ salt['cmd.run']('echo one') }}}""",
              "t.jinja": "{{ early }} {{ salt['cmd.run']('echo two') }} {{ grains.id }}"})
    run = box.thinctl("web*", "state.apply", "t", "--out=json")
    assert run.status == 0 and sorted(json.loads(run.stdout)) == ["web1", "web2"]
    assert Path("/w/web2").read_text() == "one two web2"
    assert box.logins() == 2


def test_one_unreachable_host_fails_the_run_but_not_the_others(box):
    box.start_sshd(up={"host": "127.0.0.1"}, down={"host": "127.0.0.1", "port": 9})
    run = box.thinctl("*", "test.ping", "--out=json")
    results = json.loads(run.stdout)
    assert run.status == 20 and results["up"] is True
    assert results["down"]["retcode"] == 255 and "refused" in results["down"]["stderr"]


def test_hosts_run_at_once_but_no_more_than_max_procs(box):
    box.start_sshd(**hosts("a", "b", "c"))
    meet = "touch /w/$$; until [ $(ls /w | wc -l) = 3 ]; do sleep 0.01; done"
    assert box.thinctl("*", "cmd.run", meet).status == 0
    alone = "mkdir /w/lock && sleep 0.1 && rmdir /w/lock"
    assert box.thinctl("*", "cmd.run", alone, "--max-procs=1").status == 0


def test_the_roster_names_user_key_and_directory(box):
    box.start_sshd(box={"host": "127.0.0.1", "port": "22", "user": "deploy", "priv": "/w/key",
                        "thin_dir": "/home/deploy/thin"})
    sh("mv /root/.ssh/id_ed25519 /w/key; chmod 777 /run/sanitizers")
    assert box.thinctl("box", "cmd.run", "id -un", "--out=json").value == "deploy"
    assert sh("stat -c '%U %a' /home/deploy/thin") == "deploy 700"


def test_noise_from_the_login_is_ignored(box):
    box.start_sshd()
    write("/root/.bashrc", "echo welcome; printf 'no newline'; echo warning >&2\n")
    assert box.thinctl("box", "test.ping").stdout == "box:\n    True\n"


def test_a_lost_host_keeps_its_results_and_fails(box):
    run = box.apply("""
        first: test.succeed_with_changes
        kill -KILL $PPID: cmd.run
        never: test.nop""")
    assert run.status == 20
    assert [(id, state["result"]) for id, state in run.states.items()] == [
        ("first", True), ("session", False)]


def test_the_log_file_says_what_was_run(box):
    sharing_thins("/w/var/cache/salt/master")
    box.configure(root_dir="/w", ssh_log_file="/log/ssh")
    box.call("test.ping")
    assert "box: succeeded" in Path("/w/log/ssh").read_text()


def test_selecting_and_each_batch_leave_the_parent_as_they_found_it(box):
    box.start_sshd(**hosts("a", "b", "c"))
    look = """
        parent=/proc/$(pgrep -x thinctl | head -n 1)
        ls $parent/fd; grep -E '^Sig(Blk|Ign|Cgt)' $parent/status
        wc -w <$parent/task/*/children; grep -c /dev/zero $parent/maps"""
    run = box.thinctl("-G", "kernel:Linux", "-b", "1", "--out=json", "cmd.run",
                      f"bash {write('/w/look', look)}")
    alone = box.thinctl("--out=json", "a", "cmd.run", "bash /w/look").value
    # Its children are one worker, and the process that keeps the history.
    assert alone.endswith("\n2\n1") and list(run.by_host.values()) == [alone] * 3
