"""What a host sends is bounded data, and secrets stay out of what is reported."""
import json
import struct
from pathlib import Path

import pytest

from box import CONFIG, sh, write
from frames import ASK, END, ERROR, HELLO, NOTE, RETURN, STATE, VERSION, frame

GREETING = frame(HELLO, {"version": VERSION, "grains": {"id": "other"}, "slow_grains": []})
FAREWELL = frame(END, {"error": None, "busy": False, "cleaned": True})
SECRET = "s3cr3t's \"value\""


def impostor(box, said, *words):
    """Runs against a stand-in for ssh that says this, and keeps what it is told in /w/told."""
    write("/w/said", said)
    write("/w/ssh", """
        #!/bin/sh
        echo "$*" | grep -o 'thinctl-shim thinctl-[0-9a-f]*' | sed 's/.* //; s/$/ ready/'
        cat /w/said
        exec cat 3>&1 >/w/told
        """).chmod(0o755)
    write(CONFIG / "roster", "box: {ssh_program: /w/ssh}")
    return box.thinctl("box", *words)


@pytest.mark.parametrize("said, reason", [
    (struct.pack(">IBB", 1 << 31, RETURN, 0), "not a frame"),
    (b"garbage", "not a frame"),
    (struct.pack(">IBB", 6, RETURN, 0) + b"l\xff\xff\xff\xff\x0f", ""),
    (frame(STATE, {"state": 7}), "not in the plan"),
    (frame(HELLO, {}), "out of turn"),
    (FAREWELL, "ended early"),
])
def test_a_malformed_reply_fails_the_host(box, said, reason):
    run = impostor(box, GREETING + said + FAREWELL, "test.ping", "--out=json")
    assert run.status == 20 and reason in run.value["stderr"]


def test_a_host_without_sudo_cannot_ask_for_its_password(box):
    write("/w/ssh", """
        #!/bin/sh
        echo "$*" | grep -o 'thinctl-shim thinctl-[0-9a-f]*' | sed 's/.* //; s/$/ become/'
        printf password:
        exec cat 3>&1 >/w/told
        """).chmod(0o755)
    write(CONFIG / "roster", "box: {ssh_program: /w/ssh, sudo_passwd: hush}")
    assert box.thinctl("box", "test.ping").status == 20
    assert Path("/w/told").read_text() == ""


def test_success_needs_every_result_and_a_confirmed_clean_up(box):
    box.tree({"t.sls": "a: test.nop"})
    claim = frame(RETURN, {"return": 1, "retcode": 0})
    assert impostor(box, GREETING + claim + FAREWELL, "state.apply", "t").status == 20
    assert impostor(box, GREETING + claim + FAREWELL, "test.ping").status == 0
    assert impostor(box, GREETING + claim + b"garbage", "test.ping").status == 20


@pytest.mark.parametrize("out", ["nested", "json", "highstate"])
def test_a_reply_is_never_rendered_and_cannot_steer_the_terminal(box, out):
    text = "{{ 6 * 7 }}\x1b]0;title\x07\x9b2J\r"
    run = impostor(box, GREETING + frame(NOTE, text) + frame(RETURN, {
        "return": {text: [text]}, "retcode": 0}) + FAREWELL, "test.ping", f"--out={out}")
    assert run.status == 0 and run.said.count("{{ 6 * 7 }}") == 3
    assert not set(run.said) & set("\x1b\x07\x9b\r")


def test_a_host_gets_neither_another_hosts_pillar_nor_a_file_not_granted(box):
    write("/srv/pillar/top.sls", "base: {box: [own], other: [theirs]}")
    write("/srv/pillar/own.sls", "key: own-value")
    write("/srv/pillar/theirs.sls", "key: forbidden")
    box.tree({"private": "forbidden"})
    questions = [
        {"ask": "function", "function": "pillar.items", "args": [], "kwargs": {}},
        {"ask": "function", "function": "cp.get_file_str", "args": ["salt://private"],
         "kwargs": {}},
        {"ask": "render", "url": "salt://private", "variables": {}},
        {"ask": "render", "text": "{% include 'private' %}", "variables": {}},
        {"ask": "fetch", "digests": [sh("sha256sum </srv/salt/private").split()[0]]},
    ]
    impostor(box, GREETING + b"".join(frame(ASK, question) for question in questions)
             + frame(ERROR, "no more") + FAREWELL, "test.ping")
    told = Path("/w/told").read_bytes()
    assert b"own-value" in told and b"forbidden" not in told


def test_decrypted_secrets_are_masked_unless_they_are_asked_for(box):
    gpg = "gpg --homedir /srv/config/gpgkeys --batch --quiet"
    write("/w/plain", SECRET)
    armour = sh(f"""mkdir -m 700 /srv/config/gpgkeys
        {gpg} --passphrase '' --quick-generate-key salt future-default default never
        {gpg} --armor --encrypt --recipient salt </w/plain""")
    box.pillar(f"#!yaml|gpg\nsecret: {json.dumps(armour)}".encode())
    write("/w/conf", "password = former-one\n")
    run = box.apply("""
        {% do salt['log.warning'](pillar.secret) %}
        /w/conf: {file.managed: [contents: {{ ('password = ' ~ pillar.secret) | json }}]}
        echo: {cmd.run: [name: {{ ('echo ' ~ pillar.secret | quote ~ '; exit 1') | json }}]}
        """, "--log-file=/w/log")
    assert Path("/w/conf").read_text() == f"password = {SECRET}\n"
    assert "+password = **********" in run.states["/w/conf"]["changes"]["diff"]
    jid = box.call("--async", "state.apply", "t")
    detached = box.local("jobs.read", jid, "wait=True")
    assert not sh("grep -l s3cr3t /var/tmp/.thinctl-job-*", check=False)
    broken = box.apply("a: [{{ pillar.secret }}: : :", "--log-file=/w/log")
    for said in (run.said, detached.said, broken.said, Path("/w/log").read_text()):
        assert "**********" in said and "s3cr3t" not in said and "former-one" not in said
    assert box.call("pillar.get", "secret") == SECRET
