import json
from pathlib import Path

import pytest

from box import sh, write


def pillar_files(**files):
    for name, text in files.items():
        write(f"/srv/pillar/{name.replace('_', '/')}.sls", text)


@pytest.mark.parametrize("settings, expected", [
    ({}, {"x": 1, "l": [2], "y": 2}),
    ({"pillar_merge_lists": True}, {"x": 1, "l": [1, 2], "y": 2}),
    ({"pillar_source_merging_strategy": "overwrite"}, {"l": [2], "y": 2}),
])
def test_merge_strategies(box, settings, expected):
    box.configure(**settings)
    pillar_files(top="base: {'*': [a, b]}", a="k: {x: 1, l: [1]}", b="k: {l: [2], y: 2}")
    assert box.call("pillar.items") == {"k": expected}


def test_includes_with_globs_defaults_and_keys(box):
    pillar_files(top="base: {'*': [main, gone, ignore_missing: true]}", parts_a="a: 1\nv: part",
                 parts_b="b: 2", user="name: {{ who }}",
                 main="include: ['parts.*', user: {defaults: {who: ada}, key: 'x:y'}]\nv: own")
    assert box.call("pillar.items") == {"a": 1, "b": 2, "v": "own", "x": {"y": {"name": "ada"}}}


def test_an_error_stops_the_host_unless_forced(box):
    box.pillar("k: {{ missing }}")
    run = box.apply("/w/f: file.managed")
    assert run.status == 20 and "main.sls:1: 'missing' is undefined" in run.value[0]
    assert not Path("/w/f").exists()
    assert box.apply("/w/f: file.managed", "force=True").status == 0


def test_a_pillar_template_runs_its_commands_on_the_master(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("chmod 777 /run/sanitizers")
    box.pillar("who: {{ salt['cmd.run']('id -un') }}")
    assert box.thinctl("-w", "box", "pillar.get", "who", "--out=json").value == "root"
    assert sh("ls -A /var/tmp") == ""


def test_file_tree(box):
    box.configure(nodegroups={"all": "*"},
                  ext_pillar=[{"file_tree": {"root_dir": "/w", "keep_newline": ["*.pem"]}}])
    for name in ["hosts/box/tls/key.pem", "hosts/box/word", "hosts/other/no", "nodegroups/all/g"]:
        write(f"/w/{name}", "text\n")
    assert box.call("pillar.items") == {"g": "text", "tls": {"key.pem": "text\n"}, "word": "text"}


def test_another_ext_pillar_is_refused_by_name(box):
    box.configure(ext_pillar=[{"hg": "ssh://example.test/p"}])
    assert "but not 'hg'" in box.local("pillar.items").value


def test_gpg_decrypts_each_message_once_for_all_hosts(box):
    message = sh("""
        export GNUPGHOME=/w/keys; mkdir -m 700 /w/keys
        gpg -q --batch --passphrase '' --quick-generate-key k@example.test future-default default
        printf s3cret | gpg -q --batch --armor --encrypt -r k@example.test""")
    write("/usr/local/bin/gpg", '#!/bin/sh\necho >>/w/calls\nexec /usr/bin/gpg "$@"\n').chmod(0o755)
    box.configure(gpg_keydir="/w/keys")
    box.pillar(("#!yaml|gpg\n" + json.dumps({"a": message, "b": [f"x {message}"]})).encode())
    box.start_sshd(one="127.0.0.1", two="127.0.0.1")
    clear = {"a": "s3cret", "b": ["x s3cret"]}
    assert json.loads(box.thinctl("*", "pillar.items", "--out=json").stdout) == {
        "one": clear, "two": clear}
    assert Path("/w/calls").read_text() == "\n"

    box.configure(gpg_keydir="/w/none")
    assert "main.sls:2: 'a': cannot decrypt" in box.local("pillar.items").value


def test_an_unknown_pillarenv_is_an_error(box):
    assert "no environment 'prdo'" in box.apply("a: test.nop", "pillarenv=prdo").value[0]
    assert "no environment 'prdo'" in box.local("pillar.get", "a", "pillarenv=prdo").value
    assert box.apply("a: test.nop", "pillarenv=base").status == 0
    box.configure(pillarenv="prdo")
    assert "no environment 'prdo'" in box.local("pillar.items").value


def test_a_pillar_template_cannot_replace_the_hosts_grains(box):
    box.pillar("k: {{ salt['grains.setval']('role', 'x') }}")
    assert "cannot change the host's grains" in box.local("pillar.items").value


def test_file_trees_keep_the_last_byte_of_a_binary_file(box):
    write("/srv/one/hosts/box/keytab", b"\x05\xff\n")
    write("/srv/one/hosts/box/word", b"open\r\n")
    box.configure(ext_pillar=[{"file_tree": {"root_dir": "/srv/one"}}])
    assert box.render("{{ pillar.keytab | length }} {{ pillar.word }}.") == "3 open."
    box.configure(ext_pillar=[{"file_tree": {"root_dir": "/srv/one"}, "consul": "x"}])
    assert "but not 'consul'" in box.local("pillar.items").said


def test_a_typo_in_a_negated_nodegroup_gives_nobody_the_pillar(box):
    box.pillar("key: value")
    write("/srv/pillar/top.sls", "base: {'* and not N@guets': [main]}")
    run = box.local("pillar.items")
    assert run.status != 0 and "there is no nodegroup 'guets'" in run.said
