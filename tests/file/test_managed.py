"""file.managed and file.decode: contents, metadata, and what a failure leaves behind."""
import difflib
import os
import random
from pathlib import Path

import pytest

from box import sh, write


def listing(path):
    return sh(f"stat -c '%a %U:%G' {path}")


def test_new_file_with_parents(box):
    changes = box.converge("file.managed", "/w/a/b/f", contents=["one", 2], user="daemon",
                           group="adm", mode=640, makedirs=True)
    assert changes == {"diff": "New file", "user": "daemon", "group": "adm", "mode": "0640"}
    assert Path("/w/a/b/f").read_text() == "one\n2\n"
    assert listing("/w/a /w/a/b/f") == "750 daemon:adm\n640 daemon:adm"
    assert "makedirs" in box.fails("file.managed", "/w/none/f", contents="x")


def test_diffs_are_difflibs(box):
    chance = random.Random(1)
    pairs = {}
    for number in range(60):
        words = chance.choice([3, 20, 500])
        old = [f"{chance.randrange(words)}\n" for _ in range(chance.choice([0, 1, 15, 300]))]
        new = list(old)
        for _ in range(chance.randrange(1, 8)):
            at = chance.randrange(len(new) + 1)
            added = [f"{chance.randrange(words)}\n"] * chance.randrange(4)
            new[at:at + chance.randrange(3)] = added
        if number % 6 == 0:
            old = [f"{n}\n" if n % 7 else "}\n" for n in range(400)]
            new = old[:number * 6] + ["new\n"] * (number % 5) + old[number * 6 + number % 4 // 2:]
        write(f"/w/{number}", "".join(old).encode())
        box.tree({f"{number}": "".join(new).encode()})
        pairs[f"/w/{number}"] = "".join(difflib.unified_diff(old, new))
    states = box.apply("""
        {% for n in range(60) %}
        /w/{{ n }}: {file.managed: [source: 'salt://{{ n }}']}
        {% endfor %}""").states
    assert {path: state["changes"].get("diff", "") for path, state in states.items()} == pairs


def test_diffs_are_capped_or_hidden(box):
    sh("seq 200000 >/w/long; seq 200000 -1 1 >/srv/salt/long; echo old >/w/secret; echo >/w/blob")
    diff = box.converge("file.managed", "/w/long", source="salt://long")["diff"]
    assert len(diff) < 70000 and diff.endswith("left out]\n")
    assert box.converge("file.managed", "/w/secret", contents="new", show_changes=False) == {
        "diff": "<show_changes=False>"}
    box.tree({"blob": bytes(range(256))})
    assert box.converge("file.managed", "/w/blob", source="salt://blob") == {
        "diff": "Replace text file with binary file"}


def test_replacing_keeps_owner_mode_acl_and_attributes(box):
    sh("""
        echo old | tee /w/f /w/plain
        chown daemon:adm /w/f
        chmod 2750 /w/f
        setfacl -m u:bin:r /w/f
        setfacl -d -m u:sys:rw /w""")
    os.setxattr("/w/f", "trusted.note", b"kept")
    before = sh("getfacl -p /w/f /w/plain")
    for path in "/w/f", "/w/plain":
        assert set(box.converge("file.managed", path, contents="new")) == {"diff"}
    assert sh("getfacl -p /w/f /w/plain") == before
    assert os.getxattr("/w/f", "trusted.note") == b"kept"


def test_full_disk_leaves_the_old_file(box):
    sh("mount -t tmpfs -o size=64k none /w; echo old >/w/f; seq 100000 >/srv/salt/big")
    assert "No space left" in box.fails("file.managed", "/w/f", source="salt://big")
    assert sh("ls -A /w; cat /w/f") == "f\nold"


def test_mount_point_is_written_in_place(box):
    sh("echo a long old line >/srv/real; touch /w/f; mount --bind /srv/real /w/f")
    box.converge("file.managed", "/w/f", contents="new")
    assert sh("ls -A /w; cat /srv/real") == "f\nnew"


def test_large_file_needs_little_memory(box):
    sh("truncate -s 200M /srv/big")
    box.apply("""
        /w/f: {file.managed: [source: /srv/big]}
        grep VmHWM /proc/$PPID/status >/w/peak: cmd.run""")
    assert Path("/w/f").stat().st_size == 200 << 20
    assert int(Path("/w/peak").read_text().split()[1]) < 100 << 10


def test_check_cmd(box):
    write("/w/f", "old\n")
    check = "sh -c 'grep good $0 || { echo refused $0; exit 1; }'"
    comment = box.fails("file.managed", "/w/f", contents="bad", check_cmd=check, tmp_dir="/w",
                        tmp_ext=".conf")
    assert "refused /w/" in comment and comment.endswith(".conf")
    assert sh("ls -A /w; cat /w/f") == "f\nold"
    box.converge("file.managed", "/w/f", contents="good", check_cmd=check)


def test_backups(box):
    write("/w/f", "first\n")
    for text in "second", "third":
        box.converge("file.managed", "/w/f", contents=text, backup="minion")
    backups = box.call("file.list_backups", "/w/f")
    assert [Path(each["Location"]).read_text() for each in backups.values()] == [
        "second\n", "first\n"]
    assert backups["0"]["Location"].startswith("/var/cache/salt/minion/file_backup/w/f_")
    assert box.call("file.restore_backup", "/w/f", "1")["result"]
    assert Path("/w/f").read_text() == "first\n"
    assert box.call("file.delete_backup", "/w/f", "0")["result"]
    assert len(box.call("file.list_backups", "/w/f")) == 2


def test_attrs(box):
    sh("mount -t tmpfs none /w; echo old >/w/f")
    assert box.converge("file.managed", "/w/f", attrs="i") == {"attrs": {"old": "", "new": "i"}}
    box.converge("file.managed", "/w/f", contents="new", attrs="di")
    assert box.call("file.lsattr", "/w/f") == {"/w/f": ["i", "d"]}
    assert "not permitted" in box.fails("file.managed", "/w/f", contents="newer")
    assert "'Q'" in box.fails("file.managed", "/w/f", attrs="Q")
    box.call("file.chattr", "/w/f", "operator=remove", "attributes=i")
    assert box.call("file.lsattr", "/w/f") == {"/w/f": ["d"]}


def test_selinux_label_without_semanage(box):
    sh("mount -t tmpfs none /w; echo old >/w/f; rm -f /usr/sbin/semanage")
    os.setxattr("/w/f", "security.selinux", b"system_u:object_r:etc_t:s0:c1\0")
    changes = box.converge("file.managed", "/w/f", contents="new", selinux={"setype": "bin_t"})
    assert changes["selinux"] == {"Old": "Type: etc_t", "New": "Type: bin_t"}
    assert box.call("file.get_selinux_context", "/w/f") == "system_u:object_r:bin_t:s0:c1"


@pytest.mark.parametrize("encoding, errors", [
    ("utf-16", "strict"), ("UTF-32-BE", "strict"), ("utf-8-sig", "strict"), ("cp1252", "replace"),
    ("iso8859_15", "ignore"), ("latin-1", "xmlcharrefreplace"), ("ascii", "backslashreplace")])
def test_encoding(box, encoding, errors):
    text = "é € ¤ œ Ÿ ™ ¿ \U0001f600\n"
    box.state("file.managed", "/w/f", contents=text, encoding=encoding, encoding_errors=errors)
    assert Path("/w/f").read_bytes() == text.encode(encoding, errors)


def test_bad_arguments(box):
    assert "U+20AC" in box.fails("file.managed", "/w/f", contents="€", encoding="ascii")
    assert "empty" in box.fails("file.managed", "/w/f", contents="", allow_empty=False)
    assert "keep" in box.fails("file.managed", "/w/f", contents="x", mode="keep")
    assert "no user" in box.fails("file.managed", "/w/f", user="nobody-here")
    assert "no source" in box.fails("file.managed", "/w/f", source="salt://none", test=True)
    assert os.listdir("/w") == []


def test_root_follows_no_planted_link(box):
    sh("""
        useradd -m ada
        mkdir /w/etc /home/ada/dotfiles
        echo secret >/w/etc/shadow
        ln -s /w/etc/shadow /home/ada/file
        ln -s /w/etc /home/ada/dir
        ln -s dotfiles /home/ada/own
        chown -hR ada /home/ada
        ln -s /w/etc /home/ada/renamed""")
    for path in [f"/home/ada/{name}" for name in ("file", "dir/shadow", "dir/new", "renamed/new")]:
        for test in True, False:
            assert "not followed" in box.fails("file.managed", path, contents="x", test=test)
    assert sh("cat /w/etc/*") == "secret"
    box.converge("file.managed", "/home/ada/own/rc", contents="x")
    box.converge("file.managed", "/home/ada/file", contents="x", follow_symlinks=False)
    assert sh("cat /w/etc/shadow /home/ada/dotfiles/rc /home/ada/file") == "secret\nx\nx"


def test_accumulated_lines_reach_the_template(box):
    box.tree({"f": "{{ accumulator['hosts'] | join(',') }}\n"})
    box.apply("""
        hosts:
          file.accumulated: [filename: /w/f, text: [a, b], require_in: [file: /w/f]]
        /w/f:
          file.managed: [source: salt://f, template: jinja]""")
    assert Path("/w/f").read_text() == "a,b\n"


def test_decode(box):
    assert box.converge("file.decode", "/w/f", encoded_data="aGVsbG8K") == {
        "old": None, "new": "b1946ac92492d2347c6235b4d2611184"}
    assert Path("/w/f").read_text() == "hello\n"
    assert "either" in box.fails("file.decode", "/w/f")


def test_a_template_never_replaces_itself(box):
    write("/w/conf", "{{ 1 }}\n")
    sh("ln -s conf /w/link; ln -s . /w/here")
    states = box.apply("""
        /w/conf: {file.managed: [source: /w/here/conf, template: jinja]}
        /w/link: {file.managed: [source: 'file:///w/conf', template: jinja]}""").states
    assert all("its own template" in state["comment"] for state in states.values())
    assert "its own template" in box.local("cp.get_template", "/w/conf", "/w/link").said
    box.converge("file.managed", "/w/link", source="/w/conf", template="jinja",
                 follow_symlinks=False)
    assert sh("cat /w/conf /w/link") == "{{ 1 }}\n1"


def test_a_template_in_the_roots_never_replaces_itself(box):
    box.tree({"conf": "{{ 1 }}\n", "dir/conf": "{{ 1 }}\n"})
    sh("ln -s /srv/salt/conf /w/link; ln -s /srv/salt/conf /w/replaced")
    for test in (True, False):
        states = box.apply("""
            /srv/salt/conf: {file.managed: [source: salt://conf, template: jinja]}
            /w/link: {file.managed: [source: salt://conf, template: jinja]}
            a: {file.append: [name: /w/link, source: salt://conf]}
            b: {file.prepend: [name: /srv/salt/conf, sources: [/w/link]]}
            c: {file.blockreplace: [name: /w/link, source: salt://conf, append_if_not_found: True]}
            /srv/salt/dir: {file.recurse: [source: salt://dir, template: jinja]}""",
                           f"test={test}").states
        assert [state["result"] for state in states.values()] == [False] * 6
        assert all("its own template" in state["comment"] for state in states.values())
    assert "its own template" in box.local("cp.get_template", "salt://conf", "/w/link").said
    box.apply("""
        first: {cmd.run: [name: chmod 600 /srv/salt/conf]}
        /srv/salt/conf: {file.managed: [source: salt://conf, template: jinja]}""")
    box.converge("file.managed", "/w/replaced", source="salt://conf", template="jinja",
                 follow_symlinks=False)
    assert sh("cat /srv/salt/conf /srv/salt/dir/conf /w/replaced") == "{{ 1 }}\n{{ 1 }}\n1"


def test_a_hash_without_a_source_gets_a_warning(box):
    states = box.apply("""
        /w/a: {file.append: [text: x, source_hash: md5=00]}
        /w/b: {file.prepend: [text: x, source_hashes: [md5=00]]}""").states
    assert ["not checked" in state["warnings"][0] for state in states.values()] == [True, True]


def test_an_empty_list_of_sources_fails(box):
    assert "empty list" in box.fails("file.managed", "/w/f", source=[])
    assert not Path("/w/f").exists()


def test_a_hash_that_is_not_checked_gets_a_warning(box):
    box.tree({"f": "x\n"})
    wrong, right = "0" * 64, sh("sha256sum </srv/salt/f").split()[0]
    states = box.apply(f"""
        /w/a: {{file.managed: [source: salt://f, source_hash: '{wrong}']}}
        /w/b: {{file.managed: [contents: x, source_hash: '{wrong}']}}
        /w/c: {{file.managed: [source: /srv/salt/f, source_hash: '{wrong}', skip_verify: True]}}
        /w/d: {{file.managed: [source: salt://f, source_hash: sha256={right}, user: 1]}}""").states
    assert ["not checked" in str(state.get("warnings")) for state in states.values()] == [
        True, True, True, False]
    assert states["/w/d"]["changes"] == {"diff": "New file", "mode": "0644", "user": 1}


def test_new_contents_with_a_new_owner_lose_the_set_id_bits(box):
    write("/w/f", "old\n").chmod(0o6755)
    box.converge("file.managed", "/w/f", contents="new", user="daemon")
    assert sh("stat -c %a /w/f") == "755"


def test_a_link_to_a_pipe_is_not_written_through(box):
    sh("mkfifo /w/pipe; ln -s pipe /w/link")
    assert "not a regular file" in box.fails("file.decode", "/w/link", encoded_data="eA==")
    assert Path("/w/pipe").is_fifo()


def test_what_cannot_be_inspected_is_not_missing(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("mkdir -p /w/closed/d; touch /w/closed/f /w/open; chmod 700 /w/closed; chown deploy /w")
    calls = {"file_exists": "path: /w/closed/f", "contains": "path: /w/closed/f, text: x",
             "diskusage": "path: /w", "find": "path: /w"}
    box.tree({"t.sls": """
missing: {file.missing: [name: /w/closed/f]}
absent: {file.absent: [name: /w/closed/f]}
pruned: {file.pruned: [name: /w/closed/d]}
kept: {file.managed: [name: /w/closed/f, create: False]}
/w/moved: {file.rename: [source: /w/closed/f]}
/w/copy: {file.managed: [source: [/w/closed/f, /w/open]]}
""" + "".join(f"{name}: {{module.run: [file.{name}: [{arguments}]]}}\n"
              for name, arguments in calls.items())})
    for state in box.thinctl("--out=json", "box", "state.apply", "t").states.values():
        assert state["result"] is False and "Permission denied" in state["comment"], state


def test_ignored_differences_set_off_no_other_state(box):
    cases = [  # the old text, the state's further arguments, and whether others are set off
        ("b\na\n", "ignore_ordering: True", False),
        ("b\na\n", "ignore_ordering: True, show_changes: False, parallel: True", False),
        ("b\na\n", "ignore_ordering: True, mode: 600", True),
        ("b\na\na\n", "ignore_ordering: True", True),
        (" a\nb\n", "ignore_ordering: True", True),
        ("b \n\n a", "ignore_whitespace: True", False),
        ("# note\nb;x\na\n", "ignore_comment_characters: ['#', ';']", False),
        ("#a\nb\n", "ignore_comment_characters: '#'", True),
        ("b\na\n", "ignore_comment_characters: ''", True),
    ]
    sls = ""
    for n, (old, arguments, _) in enumerate(cases):
        write(f"/w/{n}", old)
        sls += f"""
            /w/{n}: {{file.managed: [contents: [a, b], {arguments}]}}
            on{n}: {{test.succeed_with_changes: [onchanges: [/w/{n}]]}}
            watch{n}: {{test.nop: [watch: [/w/{n}]]}}"""
    for words in ["test=True"], []:
        states = box.apply(sls, *words).states
        for n, (*_, fires) in enumerate(cases):
            changed = [bool(states[f"{kind}{n}"]["changes"]) for kind in ("/w/", "on", "watch")]
            assert changed == [True, fires, fires], cases[n]
    assert sh("cat /w/0") == "a\nb"
    write("/w/1", "b\na\n")
    matters, diff = box.call("file.get_diff", "/w/0", "/w/1", "ignore_ordering=True")
    assert matters is False and "+b" in diff


def test_new_file_diff_and_a_contexts_own_slspath(box):
    box.tree({"f": "{{ slspath }}\n"})
    arguments = {"source": "salt://f", "template": "jinja", "context": {"slspath": "own"},
                 "new_file_diff": True}
    assert box.converge("file.managed", "/w/a", **arguments)["diff"].endswith("+1 @@\n+own\n")
    assert "own" not in str(box.converge("file.managed", "/w/b", show_changes=False, **arguments))
