"""OpenPGP signatures of sources and of their files of hashes, with real keys and real GnuPG."""
import json
import os
from pathlib import Path

import pytest

from box import CONFIG, sh, wait_until, write
from bundle.support import build, require_static_engine, run_bundle, thin_bundle

SITE = "http://127.0.0.1:8000"
KEYS = "/srv/signed/keys.gpg"
SIGNING = """
    mkdir -p /srv/signed/app; mkdir -m 700 /srv/signer; cd /srv/signed
    export GNUPGHOME=/srv/signer
    g() { gpg --batch -q --passphrase '' "$@"; }
    old() { g --faked-system-time 20200101T000000! "$@"; }
    for name in a b revoked stranger; do old --quick-gen-key $name@x.test ed25519 sign never; done
    old --quick-gen-key expired@x.test ed25519 sign 1d
    for name in a b; do g -K --with-colons $name@x.test | grep -m1 ^fpr | cut -d: -f10 >$name; done
    old --quick-add-key $(cat b) ed25519 sign never
    echo payload | tee pay >app/f; echo other >other; echo junk >junk; tar -czf app.tgz app
    sha256sum pay app.tgz >SUMS
    for name in a b revoked stranger expired; do old -u $name@x.test -o pay.$name -b pay; done
    old -u a@x.test --default-sig-expire 1d -o pay.lapsed -b pay
    cat pay.stranger pay.a >pay.mixed; cat pay.a pay.b >pay.both
    for file in SUMS app.tgz; do g -u a@x.test -ab -o $file.sig $file; done
    for file in pay SUMS; do g -u a@x.test --clearsign $file; done
    g -u a@x.test --sign app.tgz
    cat other pay.asc >before.asc; cat pay.asc other >after.asc
    for file in SUMS.asc app.tgz.sig; do (printf '\\357\\273\\277'; cat $file) >bom.$file; done
    sed s/payload/other/ pay.asc >altered.asc
    (echo "$(sha256sum <other | cut -c-64)  other"; cat SUMS.asc) >FORGED.asc
    sed 's/^:-/-/' $(grep -l revoked@ $GNUPGHOME/openpgp-revocs.d/*) | g --import
    g --export a@x.test b@x.test revoked@ expired@ >keys.gpg; g -a --export a@x.test >a.asc
    gpgconf --kill all"""


def fingerprint(name):
    return Path("/srv/signed", name).read_text().strip()


@pytest.fixture(autouse=True)
def signed_files(box):
    if not os.path.exists("/srv/signed"):
        sh(SIGNING)
    sh("cp -r /srv/signed/. /srv/salt")
    box.spawn("busybox", "httpd", "-f", "-p", "127.0.0.1:8000", "-h", "/srv/signed")
    wait_until(lambda: sh(f"curl -s {SITE}/pay", check=False))


def tree_of(cases):
    """A state for each (function, arguments, ...), named /w/NUMBER."""
    return json.dumps({f"/w/{n}": {function: [{key: value} for key, value in
                                              {"keyring": KEYS, **arguments}.items()]}
                       for n, (function, arguments, *_) in enumerate(cases)})


def managed(signature, **more):
    signature = signature if signature is True else f"salt://{signature}"
    return "file.managed", {"source": "salt://pay", "signature": signature, **more}


def hashed(hashes, hash_sig, **more):
    return "file.managed", {"source": f"{SITE}/pay", "source_hash": f"{SITE}/{hashes}",
                            "source_hash_sig": hash_sig, **more}


def accepted():
    a, b = fingerprint("a"), fingerprint("b")
    return [
        managed("pay.a"),
        managed("pay.a", source="/srv/signed/pay", keyring="/srv/signed/a.asc"),
        managed("pay.a", source=None, contents="{{ 'pay' }}load", template="jinja"),
        managed("pay.mixed", signed_by_any=[b, " ".join(a.lower())]),
        managed("pay.both", signed_by_all=[a, b]),
        managed(True, source="salt://pay.asc"),
        hashed("SUMS", f"{SITE}/SUMS.sig", signed_by_any=a),
        hashed("bom.SUMS.asc", True, signature=f"{SITE}/pay.b"),
        ("archive.extracted", {"source": "salt://app.tgz", "signature": f"{SITE}/bom.app.tgz.sig"}),
        ("archive.extracted", {"source": f"{SITE}/app.tgz.gpg", "signature": True,
                               "skip_verify": True, "archive_format": "tar"}),
    ]


def refused():
    a, b = fingerprint("a"), fingerprint("b")
    return [
        (*managed("junk"), "finds none in the signature's file"),
        (*managed("gone"), "no source exists"),
        (*managed("pay.asc", source="salt://other"), "no good signature"),
        (*managed("pay.a", source="salt://other"), "not those that were signed"),
        (*managed("pay.stranger"), "the keyring lacks"),
        (*managed("pay.expired"), "the expired key"),
        (*managed("pay.lapsed"), "an expired signature"),
        (*managed("pay.revoked"), "the revoked key"),
        (*managed("pay.a", signed_by_any=[b]), "no key of signed_by_any"),
        (*managed("pay.mixed", signed_by_all=[a, b]), f"lacks a good signature by {b}"),
        (*managed("pay.a", signed_by_any=[a[-16:]]), "not the whole fingerprint"),
        (*managed("pay.a", keyring="/srv/none"), "/srv/none"),
        (*managed("pay.a", keyring=None), "/root/.gnupg has no public keys"),
        (*managed("pay.a", sig_backend="x509"), "only gpg"),
        (*managed(True), "finds none in the contents"),
        (*managed("pay.a", keyring="salt://a.asc"), "not a URL"),
        (*managed(True, source="salt://altered.asc"), "not those that were signed"),
        (*managed(True, source="salt://before.asc"), "outside their signed message"),
        (*managed(True, source="salt://after.asc"), "outside their signed message"),
        (*hashed("SUMS", f"{SITE}/pay.a"), "not those that were signed"),
        (*hashed("SUMS", True, source="salt://pay"), "no good signature"),
        (*hashed("FORGED.asc", True, source=f"{SITE}/other"), "but source_hash says"),
        (*hashed("SUMS.asc", True, skip_verify=True), "skip_verify"),
        (*hashed("SUMS.asc", None, signed_by_all=[a]), "need signature or source_hash_sig"),
        ("archive.extracted", {"source": f"{SITE}/app.tgz", "source_hash": f"{SITE}/SUMS",
                               "signature": "salt://pay.a"}, "not those that were signed"),
        ("file.cached", {"name": f"{SITE}/app.tgz", "source_hash": f"{SITE}/SUMS",
                         "source_hash_sig": "salt://junk"}, "no good signature"),
        ("file.cached", {"name": "salt://other", "signature": "salt://pay.a"}, "not those"),
    ]


def apply(box, cases, *words):
    return list(box.apply("#!yaml\n" + tree_of(cases), *words).states.values())


def assert_installed():
    assert sh("cat /w/[0-467] /w/[89]/app/f") == "\n".join(["payload"] * 9)
    sh("cmp /w/5 /srv/signed/pay.asc")


@pytest.mark.parametrize("missing", ["gpg", "gpgv"])
def test_only_a_good_signature_lets_a_file_in(box, missing):
    sh(f"mv /usr/bin/{missing} /srv/hidden; rm -rf /var/cache/salt/minion")
    try:
        for words in ["test=True"], []:
            for case, result in zip(refused(), apply(box, refused(), *words), strict=True):
                assert result["result"] is False and case[2] in result["comment"], (case, result)
        assert [r["result"] for r in apply(box, accepted(), "test=True")] == [None] * 10
        assert sh("find /w /var/cache/salt -type f ! -path '*/master/*' ! -name other"
                  " ! -name '*.etag'") == ""
        for changes in True, False:
            for result in apply(box, accepted()):
                assert result["result"] and bool(result["changes"]) == changes, result
        assert_installed()
    finally:
        sh(f"mv /srv/hidden /usr/bin/{missing}")


def test_homes_functions_and_files_that_exist(box):
    sh(f"mkdir -m 700 /srv/home; gpg -q --no-autostart --homedir /srv/home --import {KEYS}")
    home = {"gnupghome": "/srv/home"}
    write("/w/f", "old")
    box.fails("file.managed", "/w/f", **managed("junk", **home)[1])
    assert sh("cat /w/f") == "old"
    box.converge("file.managed", "/w/f", **managed("pay.a", **home)[1])
    box.converge("file.cached", "salt://pay", signature="salt://pay.a", **home)
    words = ["file.get_source_sum", "pay", "source_hash=salt://SUMS", "gnupghome=/srv/home"]
    assert box.call(*words, "source_hash_sig=salt://SUMS.sig")["hsum"] in sh("sha256sum /w/f")
    assert box.local(*words, "source_hash_sig=salt://pay.a").status != 0
    sh("cp /srv/signed/app.tgz /w")
    assert "archive lies in it" in box.fails(
        "archive.extracted", "/w", source="/w/app.tgz", signature="salt://app.tgz.sig",
        clean_parent=True, **home)
    box.tree({"t.sls": tree_of([managed("gone")])})
    assert "there is no salt://gone" in box.local("state.check", "t").said


def test_detached_and_from_a_bundle(box):
    require_static_engine()
    box.tree({"t.sls": "#!yaml\n" + tree_of([*accepted(), managed("junk")])})
    job = box.local("--async", "state.apply", "t").value
    results = box.local("jobs.lookup", job, "wait=True").value["return"]
    assert [r["__id__"] for r in results.values() if not r["result"]] == ["/w/10"]
    assert_installed()
    sh("rm -r /w/* /var/cache/salt/minion")
    write(CONFIG / "roster", "box: 127.0.0.1")
    assert thin_bundle("fetch", "-c", CONFIG, "--sources=s", "box", "t").status == 0
    build("t", "--sources=s")
    box.close()
    assert [name for name, r in run_bundle().states.items() if not r["result"]] == ["/w/10"]
    assert_installed()


def test_a_host_without_gnupg_installs_nothing(box):
    sh("rm /usr/bin/gpg /usr/bin/gpgv")
    assert "neither gpgv nor gpg" in box.fails("file.managed", "/w/f", **managed("pay.a")[1])
    assert not os.listdir("/w")
