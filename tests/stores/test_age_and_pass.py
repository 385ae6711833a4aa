"""The renderers age and pass, and a secret from each store that needs only Debian's programs."""
from pathlib import Path

from box import sh, write
from records import recorded_text
from stores.support import (IDENTITY, PASS, TWO_HOSTS, age, assert_kept_secret, calls, count_calls,
                            make_password_store, pillar_file, script, stops_the_host)


def test_a_secret_from_each_store_reaches_only_its_destination(box):
    make_password_store({"db": "from-pass-renderer\\n", "mail": "from-pass-driver\\n"})
    write("/srv/keys/json", '{"j": "from-cmd-json"}')
    write("/srv/keys/yaml", "y: from-cmd-yaml")
    write("/srv/keys/word", "from-command-driver")
    script("lookup", 'echo "$1" >>/srv/calls/lookup; cat "/srv/keys/$1"')
    box.configure(**PASS, age_identity_file=IDENTITY, pass_variable_prefix="pass:",
                  ext_pillar=[{"cmd_json": "lookup json"}, {"cmd_yaml": "lookup yaml"}],
                  store={"driver": "pass"}, tool={"driver": "command", "command": "lookup"},
                  mail="sdb://store/mail", unused="sdb://tool/unused")
    box.pillar(pillar_file("#!yaml|age|pass", {"a": age("from-age"), "p": "pass:db"}))
    box.start_sshd(**TWO_HOSTS)
    count_calls("age")
    count_calls("pass")
    assert_kept_secret(box, {
        "from-age": "pillar.a", "from-pass-renderer": "pillar.p", "from-cmd-json": "pillar.j",
        "from-cmd-yaml": "pillar.y", "from-pass-driver": "salt['config.get']('mail')",
        "from-command-driver": "salt['sdb.get']('sdb://tool/word')",
    }, runs={"age": 1, "pass": 2, "lookup": 3})


def test_a_number_is_a_secret_too(box):
    write("/srv/keys/json", '{"whole": 739155, "real": 73.915}')
    box.configure(ext_pillar=[{"cmd_json": "cat /srv/keys/json"}])
    assert box.call("pillar.items") == {"whole": 739155, "real": 73.915}
    records = recorded_text()
    assert "real" in records and "73.915" not in records


def test_age(box):
    message = age("line 1\\nline 2\\n")
    box.configure(age_identity_file=IDENTITY)
    box.pillar(pillar_file("#!yaml|age", {
        "a": [message], "folded": message.replace("\n", " "), "crlf": message.replace("\n", "\r\n"),
        "url": f"x:{age('pw')}@y", "n": 1}))
    assert box.call("pillar.items") == {"a": ["line 1\nline 2"], "folded": "line 1\nline 2",
                                        "crlf": "line 1\nline 2", "url": "x:pw@y", "n": 1}
    box.pillar(pillar_file("#!yaml|age", {"dos": age("\\357\\273\\277hunter2\\r\\n"),
                                          "key": age("\\377\\n") + "\n"}))
    run = box.apply("""
        /w/dos: {file.managed: [contents_pillar: dos]}
        /w/key: {file.managed: [contents_pillar: key]}""", "test=True")
    assert "+**********" in run.said and "hunter2" not in run.said
    assert box.call("pillar.get", "dos") == "hunter2"
    box.apply("/w/key: {file.managed: [contents_pillar: key]}")
    assert Path("/w/key").read_bytes() == b"\xff\n"
    for value, cause in [(message[:-20], "cut short"), (age(""), "is empty")]:
        box.pillar(pillar_file("#!yaml|age", {"a": value}))
        assert "main.sls:2: 'a': the message" in (said := stops_the_host(box)) and cause in said

    box.pillar(pillar_file("#!yaml|age", {"a": message}))
    sh("age-keygen -o /srv/keys/other")
    for identity, cause in [("/srv/keys/other", "no identity matched"),
                            ("/srv/keys/none", "no such file"), (None, "is not set")]:
        box.configure(age_identity_file=identity)
        assert cause in stops_the_host(box)


def test_pass(box):
    make_password_store({"web/db": "s3cret\\nuser: app\\n", "-c": "dash", "empty": "\\n"})
    box.configure(**PASS)
    box.pillar("#!yaml|pass\na: &it [' web/db ']\nb: *it\nc: -c\nn: 1")
    both = ["s3cret\nuser: app"]
    assert box.call("pillar.items") == {"a": both, "b": both, "c": "dash", "n": 1}
    sh("cp /srv/keys/store/web/db.gpg /srv/keys/outside.gpg")
    for name, cause in [("web/dv", "has no entry 'web/dv'"), ("web", "has no entry"),
                        ("empty", "is empty"), ("../outside", "cannot be the name")]:
        box.pillar(f"#!yaml|pass\na: {name}")
        assert cause in stops_the_host(box)
    box.pillar("#!pass|yaml\na: web/db")
    assert "must come after yaml" in stops_the_host(box)

    box.pillar("#!yaml|pass\na: web/db\nb: plain")
    box.configure(**PASS, pass_strict_fetch=False)
    assert box.call("pillar.items") == {"a": both[0], "b": "plain"}
    box.configure(pass_dir=PASS["pass_dir"], pass_gnupghome="/w", pass_strict_fetch=False)
    assert "cannot read 'web/db'" in stops_the_host(box)
    box.configure(pass_dir="/srv/none", pass_strict_fetch=False)
    assert "no password store at /srv/none" in stops_the_host(box)
    assert sh("pgrep gpg-agent", check=False) == ""


def test_a_store_is_opened_only_for_the_masters_files_and_the_hosts_that_ask(box):
    make_password_store({"db": "s3cret"})
    box.configure(**PASS)
    box.start_sshd(**TWO_HOSTS)
    count_calls("pass")
    write("/srv/pillar/top.sls", "base: {one: [main]}")
    write("/srv/pillar/main.sls", "#!yaml|pass\na: db")
    for path, text in [("/w/pass", "#!yaml|pass\na: db"), ("/w/age", "#!yaml|age\na: b")]:
        write(path, text)
    box.tree({"t.sls": "{{ salt['slsutil.renderer'](pillar.path, pillar.string) }}"})
    for given in ['{path: /w/pass, string: ~}', '{path: /w/age, string: ~}',
                  '{path: ~, string: "#!yaml|pass\\na: db"}']:
        run = box.thinctl("two", "state.apply", "t", f"pillar={given}")
        assert "open only the master's own files" in run.said
    message = "-----BEGIN PGP MESSAGE----- x -----END PGP MESSAGE-----"
    box.tree({"t.sls": "{{ salt['slsutil.renderer']('/w/file', None, 'yaml|gpg|age').a }}"
                       ": test.nop"})
    for text in f"#!yaml|gpg\na: {message}", f"a: {message}":
        write("/w/file", text)
        assert "open only the master's own files" in box.thinctl("two", "state.apply", "t").said
    write("/w/file", "a: plain")
    assert box.thinctl("two", "state.apply", "t").status == 0
    assert calls("pass") == [] and not Path("/w/made").exists()
