"""Real keys and stores in /srv/keys, and the checks that every store has to pass."""
import json
from pathlib import Path

from box import CONFIG, sh, write
from bundle.support import BUNDLE, build, require_static_engine, run_bundle, try_build
from records import recorded_text

IDENTITY = "/srv/keys/age"
PASS = {"pass_dir": "/srv/keys/store", "pass_gnupghome": "/srv/keys/gnupg"}
TWO_HOSTS = {"one": "127.0.0.1", "two": "127.0.0.1"}


def script(name, text):
    write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{text}\n".encode()).chmod(0o755)


def count_calls(name, program=None):
    """From now on, each call of the program adds its arguments as a line to /srv/calls/NAME."""
    write(f"/srv/calls/{name}", "")
    script(name, f'echo "$*" >>/srv/calls/{name}; exec {program or "/usr/bin/" + name} "$@"')


def calls(name):
    return Path(f"/srv/calls/{name}").read_text().splitlines()


def age_recipient():
    return sh(f"mkdir -p /srv/keys; [ -f {IDENTITY} ] || age-keygen -o {IDENTITY} 2>/dev/null; "
              f"age-keygen -y {IDENTITY}")


def age(text):
    return sh(f"printf '{text}' | age --armor --recipient {age_recipient()}")


def make_password_store(entries):
    sh("""
        export GNUPGHOME=/srv/keys/gnupg PASSWORD_STORE_DIR=/srv/keys/store
        mkdir -p /srv/keys; mkdir -m 700 $GNUPGHOME
        gpg -q --batch --passphrase '' --quick-generate-key k@example.test future-default default
        pass init k@example.test
        """ + "".join(f"printf '{text}' | pass insert -m -- '{name}'; "
                      for name, text in entries.items()) + "gpgconf --kill all")


def stops_the_host(box, *words):
    """What a run says that must fail before its first change."""
    run = box.apply("/w/made: file.managed", *words)
    assert run.status != 0 and not Path("/w/made").exists(), run.said
    return run.said


def assert_kept_secret(box, expressions, runs):
    """Over ssh and from a bundle, each secret ends up in /w/out and nowhere else.

    `expressions` maps each secret to the Jinja that reads it. Plaintext stores lie in /srv/keys.
    `runs` says how often each counted program may have run for two hosts.
    """
    box.tree({"t.sls": f"""
        {{% set all = [{", ".join(expressions.values())}] | join(' ') %}}
        /w/out/{{{{ grains.id }}}}:
          file.managed: [contents: {{{{ all | json }}}}, makedirs: true]
        fails:
          cmd.run: [name: {{{{ ('echo ' ~ all ~ '; exit 1') | json }}}}]"""})
    patterns = " ".join(f"-e {secret}" for secret in expressions)

    def check(run):
        assert run.status == 20 and "**********" in run.stdout, run.said
        assert [secret for secret in expressions if secret in run.said] == []
        assert Path("/w/out/one").read_text().split() == list(expressions)
        assert sh(f"grep -rlsF {patterns} /w /tmp /var/tmp /var/log/salt /var/cache/salt /run /root"
                  f" /dev/shm {CONFIG} --exclude-dir=out", check=False) == ""

    write("/w/out/one", "old\n")
    check(box.thinctl("*", "state.apply", "t", "-l", "debug", "--log-file=/var/log/salt/ssh",
                      "--log-file-level=debug"))
    assert "**********" in (records := recorded_text())
    assert [secret for secret in expressions if secret in records] == []
    assert {name: len(calls(name)) for name in runs} == runs
    assert sh(f"grep -rF {patterns} /srv/calls", check=False) == ""
    assert sh("pgrep gpg-agent", check=False) == ""
    refused = try_build("t", target="one")
    assert "--plaintext-secrets" in refused.stderr and not BUNDLE.exists(), refused.said
    passphrase = ["--passphrase-file", write("/w/passphrase", "x")]
    assert build("t", *passphrase, target="one")["readable_secrets"] is False
    require_static_engine()
    write("/w/out/one", "old\n")
    sh(f"mv /srv/keys /srv/gone; mv {CONFIG}/master /srv/gone")
    check(run_bundle("--id=one", *passphrase))


def late(expression):
    """A template that waits for its state's turn, so that its error fails only that state."""
    return "{%% do salt['cmd.run']('true') %%}{{ %s }}" % expression


def pillar_file(first_line, data):
    return f"{first_line}\n{json.dumps(data)}".encode()
