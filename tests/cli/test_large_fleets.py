"""More hosts than descriptors, than a jump host lets in at once, or than one master should have."""
import json
import socket
import subprocess
from pathlib import Path

from box import CONFIG, THINCTL, sh, wait_until, write
from transport.support import Background

SHARDS = Path(__file__).parents[2] / "contrib/shards"


def fleet(count, **keys):
    return {f"h{n}": {"host": "127.0.0.1", **keys} for n in range(count)}


def test_a_low_limit_of_descriptors_lowers_the_concurrency(box):
    box.start_sshd(**fleet(12))
    said = sh(f"ulimit -n 32; {THINCTL} -c {CONFIG} '*' test.ping --out=txt 2>&1")
    assert "ulimit -n is 32, so only 4 hosts run at once" in said and said.count("True") == 12


def test_a_hundred_hosts_behind_a_jump_host_with_the_default_limit(box):
    box.start_sshd(**fleet(100, ssh_options=["ProxyJump=127.0.0.1:2200"]))
    sh("grep -v MaxStartups /run/sshd_config >/run/jump; /usr/sbin/sshd -f /run/jump -p 2200"
       " -E /run/jump.log")
    wait_until(lambda: "listening" in Path("/run/jump.log").read_text())
    # Ten logins under way make sshd drop others, however quickly this machine gets through them.
    others = [socket.create_connection(("127.0.0.1", 2200)) for _ in range(10)]
    run = Background(box, "*", "test.ping")
    wait_until(lambda: "MaxStartups" in Path("/run/jump.log").read_text())
    for other in others:
        other.close()
    assert run.finish().by_host == dict.fromkeys(fleet(100), True)


def test_one_slow_host_delays_no_other(box):
    box.start_sshd(**fleet(6))
    box.tree({"t.sls": "{% if grains.id == 'h0' %}until [ -e /w/go ]; do sleep 0.01; done"
                       "{% else %}touch /w/{{ grains.id }}{% endif %}: cmd.run"})
    run = Background(box, "*", "state.apply", "t", "--max-procs=2")
    wait_until(lambda: run.out.read_text().count('"result": true') == 5)
    sh("touch /w/go")
    assert run.finish().status == 0


def test_shards_split_a_target_whatever_else_the_roster_holds(box):
    def shards(target="*"):
        return [box.thinctl("--preview-target", "--out=json", f"--shard={k}/3", target).by_host
                for k in (1, 2, 3)]

    box.start_sshd(**fleet(30))
    parts = shards()
    assert sorted(sum(parts, [])) == sorted(fleet(30)) and all(parts)
    # Later releases must split in the same way.
    assert [part[0] for part in parts] == ["h0", "h2", "h4"]
    write(CONFIG / "roster", json.dumps(fleet(60)))
    assert [[host for host in part if host in fleet(30)] for part in shards()] == parts
    empty = box.thinctl("--out=json", "--shard=2/3", parts[0][0], "test.ping")
    assert (empty.status, empty.by_host) == (0, {})
    assert [box.thinctl(f"--shard={bad}", "*", "test.ping").status
            for bad in ("0/3", "4/3", "1")] == [64] * 3


def test_the_recipe_for_several_masters(box):
    def shards(masters, *words):
        done = subprocess.run([SHARDS, masters, "-c", CONFIG, *words], capture_output=True,
                              stdin=subprocess.DEVNULL, text=True)
        return done.returncode, json.loads(done.stdout)

    box.start_sshd(**fleet(6))
    sh(f"ln -s {THINCTL} /usr/local/bin")
    masters = "127.0.0.2,root@127.0.0.3"
    assert shards(masters, "*", "test.echo", "it's {} $x") == (
        0, dict.fromkeys(fleet(6), "it's {} $x"))
    box.tree({"t.sls": "test {{ grains.id }} != h3: cmd.run"})
    status, results = shards(masters, "*", "state.apply", "t")
    assert status == 20 and sorted(results) == sorted(fleet(6))
    assert shards(masters, "*", "state.apply", "t", "--detailed-exitcode")[0] == 6
    status, results = shards("127.0.0.2,ghost@127.0.0.3", "*", "test.ping")
    assert status == 255 and 0 < len(results) < 6
