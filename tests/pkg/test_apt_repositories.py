"""pkgrepo with apt: the lines, the keys, and that apt then accepts both."""
import json
import os
import ssl
from pathlib import Path

import pytest

from box import sh, write
from pkg.tiny_packages import REPO, Key, become, change, clear_apt, deb, serving

LIST = Path("/etc/apt/sources.list.d/demo.list")
LINE = f"deb file:{REPO} stable main"


@pytest.fixture(autouse=True)
def apt(box):
    clear_apt()


@pytest.fixture
def key(apt):
    key = Key("demo")
    deb("demo-a", "1.0")
    key.sign()
    return key


def converge(box, function, name, **arguments):
    return box.converge(function, name, **arguments,
                        watch=lambda: sh("find /etc/apt -type f -printf '%p %C@\\n' | sort"))


def lookup(key_id):
    return f"/pks/lookup?op=get&options=mr&search=0x{key_id}"


def test_lines_change_in_place_and_others_stay(box):
    write(LIST, "# ours\ndeb   file:/a  old main\ndeb file:/b old main #note\ndeb file:/c old main")
    common = {"file": str(LIST), "refresh": False}
    changes = converge(box, "pkgrepo.managed", "deb [trusted=yes] file:/b old main contrib",
                       architectures="amd64,i386", **common)
    assert changes["comps"] == change(["main"], ["main", "contrib"])
    assert converge(box, "pkgrepo.managed", "deb file:/d ./", comments=["new"], **common) == {
        "repo": "deb file:/d ./"}
    converge(box, "pkgrepo.managed", "deb file:/c old main", disabled=True, **common)
    converge(box, "pkgrepo.absent", "deb file:/b/ old main", refresh=False)
    assert LIST.read_text().splitlines() == [
        "# ours", "deb   file:/a  old main",
        "deb [arch=amd64,i386 trusted=yes] file:/b old contrib #note",
        "# deb file:/c old main", "deb file:/d ./ #new"]
    assert box.call("pkg.get_repo", "deb file:/c old main")["disabled"] is True
    assert list(box.call("pkg.list_repos")) == ["file:/a", "file:/b", "file:/c", "file:/d"]
    converge(box, "pkgrepo.managed", "deb file:/e new main", clean_file=True, **common)
    assert LIST.read_text() == "deb file:/e new main\n"
    box.call("pkg.del_repo", "deb file:/e new main")
    assert not LIST.exists()


def test_what_salt_wrote_is_recognised(box):
    write(LIST, "deb [arch=amd64 signed-by=/k.gpg] file:/a old contrib main\ndeb file:/b ./ \n")
    for line in "deb [signed-by=/k.gpg arch=amd64] file:/a old main contrib", "deb file:/b ./":
        result = box.state("pkgrepo.managed", line, file=str(LIST))
        assert (result["result"], result["changes"]) == (True, {})


def test_bad_input_loses_nothing(box):
    write(LIST, "deb file:/a old main\n")
    box.tree({"page": "<html>"})
    for name, arguments, said in [
            ("nonsense", {}, "one line"), (LINE + "\ndeb file:/x y z", {}, "one line"),
            (LINE, {"comments": "a\nb"}, "one valid line"), (LINE, {"keyid": "A" * 8}, "keyserver"),
            (LINE, {"aptkey": False}, "signed-by"), (LINE, {"key_url": "salt://page"}, "OpenPGP"),
            (LINE, {"key_url": "salt://gone", "test": True}, "gone"),
            (LINE, {"enabled": True, "disabled": True}, "together"), ("ppa:a/b", {}, "Ubuntu")]:
        assert said in box.fails("pkgrepo.managed", name, file=str(LIST), clean_file=True,
                                 **arguments)
    assert LIST.read_text() == "deb file:/a old main\n"
    assert "refresh failed" in box.fails("pkgrepo.managed", "deb file:/gone stable main")


@pytest.mark.parametrize("keyring", ["/etc/apt/keyrings/demo.gpg", "/etc/apt/new/demo.asc"])
def test_signed_by(box, key, keyring):
    line = f"deb [signed-by={keyring}] file:{REPO} stable main"
    with serving({"/key": key.armored.encode()}) as server:
        arguments = {"file": str(LIST), "key_url": f"http://{server}/key", "aptkey": False}
        converge(box, "pkgrepo.managed", line, **arguments)
        assert key.fingerprint in sh(f"gpg --show-keys {keyring}")
        Path(keyring).unlink()
        converge(box, "pkgrepo.managed", line, **arguments)
    assert box.call("pkg.latest_version", "demo-a") == "1.0"
    assert os.listdir("/etc/apt/trusted.gpg.d") == []


def test_key_text_and_its_removal_from_a_shared_keyring(box, key):
    other = Key("other")
    converge(box, "pkgrepo.managed", LINE, key_text=key.armored)
    assert box.call("pkg.latest_version", "demo-a") == "1.0"
    write("/etc/apt/trusted.gpg", key.binary + other.binary)
    assert converge(box, "pkgrepo.absent", LINE, keyid=key.fingerprint[-16:]) == {
        "repo": LINE, "keyid": key.fingerprint[-16:]}
    assert Path("/etc/apt/trusted.gpg").read_bytes() == other.binary
    assert [info["uid"] for info in box.call("pkg.get_repo_keys").values()] == [
        "other@example.test"]


def test_only_the_key_that_was_asked_for_is_taken_from_a_server(box, key):
    other = Key("other")
    pages = {lookup(key.fingerprint): (other.armored + key.armored).encode(),
             lookup("A" * 16): other.armored.encode()}
    with serving(pages, port=11371):
        assert "did not send" in box.fails("pkgrepo.managed", LINE, keyid="A" * 16,
                                           keyserver="127.0.0.1")
        converge(box, "pkgrepo.managed", LINE, keyid=key.fingerprint, keyserver="hkp://127.0.0.1")
    assert list(box.call("pkg.get_repo_keys")) == [key.fingerprint[-16:]]


def test_ppa_with_a_stand_in_for_launchpad(box, key, monkeypatch):
    become("ubuntu", "Ubuntu", VERSION_CODENAME="jammy", UBUNTU_CODENAME="jammy")
    sh("""
        echo '127.0.0.1 launchpad.net' >>/etc/hosts
        openssl req -x509 -newkey ed25519 -nodes -keyout /run/tls.key -out /run/tls.crt \\
            -subj /CN=launchpad.net -addext subjectAltName=DNS:launchpad.net
        cat /run/tls.crt >>/etc/ssl/certs/ca-certificates.crt""")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/run/tls.crt", "/run/tls.key")
    info = json.dumps({"signing_key_fingerprint": key.fingerprint}).encode()
    with (serving({"/api/1.0/~team/+archive/tools": info}, 443, context),
          serving({lookup(key.fingerprint): key.armored.encode()}) as keyserver):
        arguments = {"ppa": "team/tools", "keyserver": keyserver, "refresh": False}
        assert converge(box, "pkgrepo.managed", "x", **arguments) == {"repo": "ppa:team/tools"}
        assert LIST.with_name("team-tools-jammy.list").read_text() == (
            "deb http://ppa.launchpad.net/team/tools/ubuntu jammy main\n")
        converge(box, "pkgrepo.absent", "x", keyid_ppa=True, **arguments)
        assert box.call("pkg.get_repo_keys") == {}

        address = "https://ppa.launchpadcontent.net/team/tools/ubuntu/"
        for name, text in [("a.list", f"deb {address} jammy main\n#deb-src {address} jammy main\n"),
                           ("a.sources", f"Types: deb\nURIs: {address}\nSuites: jammy\n"
                                         "Components: main\n")]:
            write(LIST.with_name(name), text)
            assert box.state("pkgrepo.managed", "x", test=True, **arguments)["result"] is True
            converge(box, "pkgrepo.absent", "x", **arguments)
            assert os.listdir(LIST.parent) == []
