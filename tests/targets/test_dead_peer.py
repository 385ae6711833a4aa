"""mine.get when a host that it asks cannot be reached."""
from pathlib import Path

import yaml

from box import CONFIG, sh, sharing_thins, write

KEPT = Path("/w/cache/thinctl/hosts/mine")


def fleet(box, **settings):
    """A host is down while /w/down-ID exists."""
    box.configure(cachedir=sharing_thins("/w/cache"), **settings)
    write("/w/enter", '#!/bin/sh\n[ ! -e /w/down-$1 ] && exec sh -c "$2"\n').chmod(0o755)
    roster = {name: {"connect_command": "/w/enter %h"} for name in ("lb", "web1", "web2")}
    write(CONFIG / "roster", yaml.safe_dump(roster))
    box.pillar("""
        db_password: hush-hush
        mine_functions:
          who: [mine_function: cmd.run, cat /w/answer]
          private: {mine_function: test.ping, allow_tgt: web1}
          secret: [mine_function: pillar.get, db_password]""")
    write("/w/answer", "old")


def get(box, *words):
    return box.thinctl("--out=json", "lb", "mine.get", *words)


def test_the_last_answer_stands_in_only_if_asked_and_young_enough(box):
    fleet(box)
    assert get(box, "web* and G@kernel:Linux", "who", "compound").status == 0
    assert [path.stat().st_mode & 0o777 for path in KEPT.iterdir()] == [0o600] * 2
    assert not sh("grep -rl hush /w/cache", check=False)
    sh("echo new >/w/answer; touch /w/down-web2")
    run = get(box, "web*", "who")
    assert run.status == 20 and "--mine-stale TIME" in run.value and "--mine-skip web2" in run.value
    for target in (["web*", "who"], ["web* and G@kernel:Linux", "who", "compound"]):
        run = get(box, *target, "--mine-stale=1h")
        assert run.value == {"web1": "new", "web2": "old"} and "web2 cannot be" in run.stderr
    assert get(box, "web2", "private", "--mine-stale=1h").value == {}
    for words, reason in [(["web2", "who", "--mine-stale=0.001"], "for who is"),
                          (["web2", "secret", "--mine-stale=1h"], "no answer for secret"),
                          (["os:x", "who", "grain", "--mine-stale=1h"], "whether it matches")]:
        run = get(box, *words)
        assert run.status == 20 and reason in run.value, run.said
    sh(f"cp {CONFIG}/roster /w/staging")
    assert "no answer" in get(box, "web2", "who", "--mine-stale=1h",
                              "--roster-file=/w/staging").value
    # A host that is there, and has a fault, is not dead.
    sh("rm /w/down-web2")
    box.pillar("{% if grains.id == 'web2' %}[{% endif %}")
    assert "pillar has errors" in get(box, "web2", "who", "--mine-stale=1h").value


def test_skipping_hosts_and_keeping_nothing(box):
    fleet(box, job_cache=False)
    assert get(box, "*", "who", "--mine-skip=lb,web1").value == {"web2": "old"}
    assert get(box, "*", "who", "--mine-skip=lb, web1,").value == {"web2": "old"}
    sh("touch /w/down-web2")
    assert get(box, "*", "who", "--mine-skip=web* and not web1").value == {
        "lb": "old", "web1": "old"}
    assert "job_cache is False" in get(box, "*", "who", "--mine-stale=1h").value
    assert not KEPT.exists()
    for words, reason in [(["lb", "test.ping", "--mine-skip=G@os:x"], "does not tell whether"),
                          (["--local", "test.ping", "--mine-skip=a"], "does not go with --local"),
                          (["lb", "-r", "true", "--mine-stale=1h"], "raw command")]:
        run = box.thinctl(*words)
        assert run.status == 64 and reason in run.stderr, run.said
