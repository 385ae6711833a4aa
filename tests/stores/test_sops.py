"""Files that the real sops has encrypted."""
from pathlib import Path

import pytest

from box import sh, write
from stores.support import (IDENTITY, PASS, TWO_HOSTS, age_recipient, assert_kept_secret,
                            count_calls, make_password_store, stops_the_host)

SOPS = "/opt/secret-tools/sops"
pytestmark = pytest.mark.usefixtures("secret_tools")


def seal(path, text, options="--input-type yaml --output-type yaml", key=None):
    write(path, text)
    sh(f"GNUPGHOME={PASS['pass_gnupghome']} {SOPS} --encrypt --in-place {options} "
       f"{key or '--age ' + age_recipient()} {path}")
    count_calls("sops", SOPS)


def test_a_secret_reaches_only_its_destination(box):
    box.pillar("include: [values, whole]")
    seal("/srv/pillar/values.sls", "db: {pw: from-sops-values}")
    seal("/srv/pillar/whole.sls", "w: from-sops-{{ 'whole' }}", options="")
    box.configure(age_identity_file=IDENTITY)
    box.start_sshd(**TWO_HOSTS)
    assert_kept_secret(box, {"from-sops-values": "pillar.db.pw", "from-sops-whole": "pillar.w"},
                       runs={"sops": 2})


def test_every_way_to_read_a_file_decrypts_it(box):
    data = {"t": "{{{ 1 }} {% {# é\n", "l": [1, True, "0644", "yes"], "user_unencrypted": "deploy"}
    seal("/srv/pillar/s.sls", 't: "{{{ 1 }} {% {# é\\n"\nl: [1, true, "0644", "yes"]\n'
         "user_unencrypted: deploy")
    seal("/srv/pillar/j.sls", '{"j": 1.5}', options="--input-type json --output-type json")
    seal("/srv/tree/hosts/box/key", "whole\n", options="")
    write("/srv/pillar/j.sls", b"\xef\xbb\xbf" + Path("/srv/pillar/j.sls").read_bytes())
    sh("sed -i 's/$/\\r/' /srv/pillar/s.sls")
    box.pillar("""
        {% import_yaml 's.sls' as s %}
        include: [s: {key: included}, j]
        imported: {{ s | json }}
        sdb: {{ salt['sdb.get']('sdb://safe/l') | json }}""")
    box.configure(age_identity_file=IDENTITY, safe={"driver": "yaml", "files": "/srv/pillar/s.sls"},
                  ext_pillar=[{"file_tree": {"root_dir": "/srv/tree"}}])
    assert box.call("pillar.items") == {"included": data, "imported": data, "j": 1.5,
                                        "sdb": data["l"], "key": "whole"}
    assert "echo deploy" in box.apply("echo {{ pillar.included.user_unencrypted }}: cmd.run").stdout


def test_ciphertext_is_never_data(box):
    box.pillar("")
    main = Path("/srv/pillar/main.sls")
    seal(main, "pw: s3cret\nuser_unencrypted: a")
    sealed = main.read_text()
    assert "Failed to get the data key" in stops_the_host(box)
    box.configure(age_identity_file=IDENTITY)
    for text, cause in [(sealed.replace("unencrypted: a", "unencrypted: b"), "MAC mismatch"),
                        (sealed.split("sops:")[0], "main.sls:1: 'pw' is encrypted by sops"),
                        ("{% set a = 1 %}" + sealed, "'pw' is encrypted by sops")]:
        main.write_text(text)
        assert cause in stops_the_host(box)
    seal(main, "a: 1\nb: hunter2: [", options="")
    assert "in line 2" in (said := stops_the_host(box)) and "hunter2" not in said
    sh("rm /usr/local/bin/sops")
    assert "cannot decrypt /srv/pillar/main.sls" in stops_the_host(box)


def test_a_pgp_key_leaves_no_agent(box):
    make_password_store({})
    home = PASS["pass_gnupghome"]
    fingerprint = sh(f"gpg --homedir {home} --with-colons -k | grep -m1 ^fpr | cut -d: -f10")
    box.pillar("")
    seal("/srv/pillar/main.sls", "pw: s3cret", key=f"--pgp {fingerprint}")
    sh(f"gpgconf --homedir {home} --kill all")
    box.configure(gpg_keydir=home)
    assert box.call("pillar.items") == {"pw": "s3cret"}
    assert sh("pgrep gpg-agent", check=False) == ""
