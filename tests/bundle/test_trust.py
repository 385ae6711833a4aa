"""Signatures and encryption, also as stock openssl and age see them."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, sh, write
from bundle.support import BUNDLE, assert_refused, build, run_bundle, thin_bundle, try_build
from terminal import Terminal

GUIDE = Path(__file__).parents[2] / "docs/air-gap.md"
JOB = "/run/made: {file.managed: [contents_pillar: value]}"


def two_hosts(box):
    write(CONFIG / "roster", "{box: 192.0.2.1, other: 192.0.2.2}")
    box.pillar("value: belongs-to-{{ grains.id }}")
    box.tree({"t.sls": JOB, "large": os.urandom(200_000)})
    for host in ("box", "other"):
        thin_bundle("keygen", "--host", host)


def test_a_signature(box):
    box.tree({"t.sls": JOB})
    for name in ("release", "another"):
        thin_bundle("keygen", name)
    key = Path("/w/release.key").read_bytes()
    assert thin_bundle("keygen", "release").status == 1
    assert Path("/w/release.key").read_bytes() == key
    assert os.stat("/w/release.key").st_mode & 0o777 == 0o600
    build("t", "--key=release.key", "--arch=none")
    assert thin_bundle("verify", "--pubkey=release.pub", BUNDLE).status == 0
    assert thin_bundle("verify", "--pubkey=another.pub", BUNDLE).status == 1
    sh(f"echo >>{BUNDLE}")
    assert "has been changed" in thin_bundle("verify", "--pubkey=release.pub", BUNDLE).stderr


def test_the_guide_from_key_to_result(box, monkeypatch):
    write("/w/salt/master", "")
    write("/w/salt/roster", "plant1: 192.0.2.1")
    box.tree({"top.sls": "base: {'*': [t]}", "t.sls": JOB})
    box.pillar("value: guided")
    write("/w/debs/x", "")
    sh("mkdir -p /w/p/DEBIAN; printf 'Package: p\\nVersion: 1\\nArchitecture: all\\n"
       "Maintainer: x\\nDescription: x\\n' >/w/p/DEBIAN/control; dpkg-deb -b /w/p /w/debs")
    monkeypatch.setenv("PATH", "/opt/thinctl:" + os.environ["PATH"])
    monkeypatch.chdir("/w")
    commands = re.findall(r"^    (\S.*(?:\n {8}.*)*)", GUIDE.read_text(), re.MULTILINE)
    for command in commands:
        sh(command.replace("\n ", "\n"))
    assert Path("/run/made").read_text() == "guided\n"
    check = "\n".join(command for command in commands if command.startswith("openssl"))
    assert "Signature Verified Successfully" in sh(check)
    sh("echo >>site.run")
    assert subprocess.run(["sh", "-ec", check], capture_output=True).returncode != 0


def test_a_hosts_key_opens_only_its_own_pillar(box):
    two_hosts(box)
    assert "can read the pillar of 2 hosts" in try_build("t").stderr
    described = build("t", "--encrypt-to=.")
    assert described["pillar_encrypted"] and b"belongs-to" not in BUNDLE.read_bytes()
    assert_refused(run_bundle(), "which --key must give")
    assert_refused(run_bundle("--key=other.key"), "the key is wrong")
    assert_refused(run_bundle("--key=box.pub"), "is not a private X25519 key")
    assert run_bundle("--key=other.key", "--id=other").status == 0
    assert Path("/run/made").read_text() == "belongs-to-other\n"


def test_a_passphrase_from_a_file_or_the_terminal(box):
    two_hosts(box)
    builder = Terminal(box, "build", "-c", CONFIG, "-o", BUNDLE, "*", "t", "--passphrase",
                       "--encrypt-tree", program=["/opt/thinctl/thin-bundle"])
    builder.answer("passphrase", "right one\n")
    builder.answer("again", "right one\n")
    assert builder.finish() == 0
    assert json.loads(thin_bundle("inspect", "--out=json", BUNDLE).stdout)["files"] is None
    assert_refused(run_bundle(), "needs --passphrase-file")
    assert_refused(run_bundle("--passphrase-file", write("/w/p", "wrong")), "passphrase is wrong")
    assert run_bundle("--passphrase-file", write("/w/p", b"right one\r\n")).status == 0
    terminal = Terminal(box, program=["sh", BUNDLE])
    terminal.answer("passphrase", "right one\n")
    assert terminal.finish() == 0


def age_identity(key):
    """The last 32 bytes of the key's DER, in Bech32."""
    raw = subprocess.check_output(["openssl", "pkey", "-in", key, "-outform", "DER"])[-32:]
    bits = "".join(f"{byte:08b}" for byte in raw).ljust(260, "0")
    data, name, check = [int(bits[n:n + 5], 2) for n in range(0, 260, 5)], b"age-secret-key-", 1
    for value in [*(c >> 5 for c in name), 0, *(c & 31 for c in name), *data, *[0] * 6]:
        top, check = check >> 25, (check & 0x1ffffff) << 5 ^ value
        for n, term in enumerate((0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3)):
            check ^= term * (top >> n & 1)
    data += [(check ^ 1) >> 5 * (5 - n) & 31 for n in range(6)]
    return "AGE-SECRET-KEY-1" + "".join("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"[n] for n in data)


def test_age_itself_opens_the_encrypted_tree(box):
    two_hosts(box)
    build("t", "--encrypt-to=.", "--encrypt-tree", "--arch=none")
    whole = BUNDLE.read_bytes()
    _, _, sections, manifest, _ = whole.splitlines()[-1].split()
    tree = json.loads(whole[int(sections):][:int(manifest)])["tree"]
    write("/w/tree.age", whole[tree["offset"]:][:tree["size"]])
    write("/w/identity", age_identity("/w/other.key"))
    sh("cd /w; age -d -i identity tree.age | zstd -d | tar -x")
    sh("cmp /w/roots/base/large /srv/salt/large")


@pytest.mark.parametrize("filter", ["", " | base64_encode"])
def test_values_from_gpg_need_encryption_or_consent(box, filter):
    gpg = "gpg --homedir /srv/config/gpgkeys --batch --quiet"
    armour = sh(f"""mkdir -m 700 /srv/config/gpgkeys
        {gpg} --passphrase '' --quick-generate-key salt future-default default never
        printf s3cr3t | {gpg} --armor --encrypt --recipient salt""")
    write("/srv/pillar/hidden.sls", f"#!yaml|gpg\nvalue: {json.dumps(armour)}".encode())
    box.pillar("{% set hidden = salt['slsutil.renderer']('/srv/pillar/hidden.sls') %}"
               f"value: {{{{ hidden.value{filter} }}}}" if filter else "include: [hidden]")
    box.tree({"t.sls": JOB})
    run = try_build("t")
    assert run.status == 1 and "--plaintext-secrets" in run.stderr and not BUNDLE.exists()
    assert build("t", "--plaintext-secrets")["readable_secrets"] is True
    assert "readable secrets: YES" in thin_bundle("inspect", BUNDLE).stdout
    write("/run/made", "before")
    run = run_bundle()
    assert run.status == 0 and "s3cr3t" not in run.said
    assert build("t", "--passphrase-file", write("/w/p", "x"))["readable_secrets"] is False
