"""What goes into a bundle, and what must not."""
import hashlib
import json
import os
import signal
import tarfile
from pathlib import Path

import pytest

from box import CONFIG, sh, wait_until, write
from bundle.support import BUNDLE, THIN_BUNDLE, build, run_bundle, thin_bundle, try_build
from pkg.tiny_packages import serving

JOB = "/run/made: {file.managed: [source: salt://f.jinja, template: jinja]}"


def test_the_same_inputs_give_the_same_bytes(box):
    thin_bundle("keygen", "release")
    digests = set()
    for place, user, mask, time in (("/w/a", "root", 0o22, 1e9), ("/w/b/c d", "nobody", 0o77, 2e9)):
        os.umask(mask)
        write(f"{place}/master",
              "{file_roots: {base: [s]}, pillar_roots: {base: [p]}, root_dir: .}")
        write(f"{place}/roster", "{b: 192.0.2.1, a: 192.0.2.2}")
        write(f"{place}/s/t.sls", JOB)
        write(f"{place}/s/é/run", "#!/bin/sh").chmod(0o777 & ~mask)
        write(f"{place}/p/top.sls", "base: {'*': [p]}")
        write(f"{place}/p/p.sls", "id: {{ grains.id }}")
        sh(f"cd '{place}'; cp /w/release.key .; chown -R {user} .; chmod 755 ..; "
           f"find . -exec touch -d @{time:.0f} {{}} +")
        run = thin_bundle("build", "-c", ".", "--key=release.key", "-o", "out", "*", "t", cwd=place,
                          user=user)
        assert run.status == 0 and os.stat(f"{place}/out").st_mode & 0o777 == 0o600, run.said
        digests.add(sh(f"cat '{place}/out' '{place}/out.sig' | sha256sum"))
    assert len(digests) == 1


def test_a_checkout_as_the_file_root_gives_neither_pillar_nor_keys(box):
    box.configure(file_roots={"base": ["/w"]}, pillar_roots={"base": ["/w/pillar"]})
    write("/w/pillar/top.sls", "base: {box: [own], other: [theirs]}")
    write("/w/pillar/own.sls", "a: own-value")
    write("/w/pillar/theirs.sls", "a: not-for-this-host")
    for name in ("t.sls", "d/kept", "d/x.orig", ".git/config", "unrelated/x"):
        write(f"/w/{name}", "")
    sh("ln -s pillar /w/sneaky")
    thin_bundle("keygen", "release")
    build("t", "--key=release.key", "--arch=none")
    files = build("t", "--key=release.key", "--arch=none", "--exclude=*.orig")["files"]
    assert sorted(files) == [f"roots/base/{name}"
                             for name in ("d/kept", "release.pub", "t.sls", "unrelated/x")]
    assert b"own-value" in BUNDLE.read_bytes() and b"not-for" not in BUNDLE.read_bytes()
    assert len(build("t", "--arch=none", "--include=*.sls", "--include=d/")["files"]) == 3
    assert not Path("/w/site.run.sig").exists()
    box.configure(file_roots={"base": ["/w"]}, pillar_roots={"base": ["/w"]})
    assert "which a bundle must not hold" in try_build("t").stderr


def test_nor_what_this_command_line_does_not_name(box):
    box.configure(file_roots={"base": ["/w"]}, include="/w/more.conf", pki_dir="/w/pki",
                  vault={"token": "sesame"}, store={"driver": "etcd", "password": "sesame"},
                  mail={"password": "x"})
    write(CONFIG / "roster", "box: {priv: /w/login}")
    for name in ("t.sls", "more.conf", "pki/master.pem", "login"):
        write(f"/w/{name}", "")
    sh("openssl genpkey -algorithm rsa -out /w/tls.pem; ln -s nowhere /w/dangling")
    thin_bundle("keygen", "release")
    thin_bundle("keygen", "--host", "other")
    build("t")
    sh("mv /w/site.run /w/earlier.run")
    run = try_build("t", "--arch=none")
    assert sorted(json.loads(run.stdout)["files"]) == [
        f"roots/base/{name}" for name in ("other.pub", "release.pub", "t.sls", "tls.pem")]
    assert b"sesame" not in BUNDLE.read_bytes()
    assert all(text in run.stderr for text in ("tls.pem holds a private key", "'mail' may hold",
                                               "dangling leads to no file"))
    assert "would replace" in try_build("t", "-o", "release.key").stderr


@pytest.mark.parametrize("words, reason", [
    (["t", "--exclude=inner.sls"], "need /srv/salt/inner.sls"),
    (["--include=t.sls", "--include=inner.sls"], "need /srv/salt/top.sls"),
    (["late", "nosuch"], "nosuch")])
def test_a_bundle_that_could_never_run_is_not_built(box, words, reason):
    box.tree({"top.sls": "base: {'*': [t]}", "t.sls": "include: [inner]", "inner.sls": "",
              "late.sls": "{{ grains.os }}: test.nop"})
    run = try_build(*words)
    assert run.status == 1 and reason in run.stderr and not BUNDLE.exists()


def test_the_mine_of_a_bundle_is_never_a_shorter_list(box):
    write(CONFIG / "roster", "{box: 192.0.2.1, other: 192.0.2.2}")
    box.tree({"t.sls": "{% do salt['mine.get']('*', 'test.ping') %}"})
    assert "cannot ask the roster's other hosts" in try_build("t").stderr
    box.tree({"t.sls": "{% do grains.os and salt['mine.get']('*', 'test.ping') %}"})
    build("t")
    assert "cannot ask the roster's other hosts" in run_bundle().stdout


def test_alternative_sources_and_lists_of_hashes(box):
    write("/srv/www/f", "f")
    write("/srv/www/g", "g")
    box.spawn("python3", "-m", "http.server", "-d", "/srv/www", "-b", "127.0.0.1", "81", stderr=-3)
    wait_until(lambda: sh("curl -s http://127.0.0.1:81/f", check=False))
    f, g = sh("cd /srv/www; sha256sum f g | tee /srv/salt/SUMS").split()[::2]
    box.tree({"t.sls": f"""
        /run/a:
          file.managed:
            - source: [/etc/override, http://127.0.0.1:81/no: {g}, http://127.0.0.1:81/f: {f}]
        /run/b: {{file.managed: [source: 'http://127.0.0.1:81/g', source_hash: salt://SUMS]}}"""})
    write(CONFIG / "roster", "box: 192.0.2.1")
    fetch = ("fetch", "-c", CONFIG, "--sources=sources", "box", "t")
    sh("cp /srv/www/f /srv/www/g")
    assert "/g: it does not match" in thin_bundle(*fetch).stderr
    write("/srv/www/g", "g")
    assert thin_bundle(*fetch).status == 0
    build("t", "--sources=sources")
    assert run_bundle().status == 0 and sh("cat /run/a /run/b") == "fg"


def test_links_environments_and_several_roots(box):
    box.configure(file_roots={"base": ["/srv/salt", "/srv/more"], "dev": ["/srv/dev"]})
    box.tree({"d/real": "first", "top.sls": "{base: {'*': [t]}, dev: {'*': [u]}}",
              "t.sls": "/run/d: {file.recurse: [source: salt://d, keep_symlinks: True]}"})
    write("/srv/more/d/real", "second")
    write("/srv/dev/u.sls", "/run/u: {file.managed: [source: salt://outer]}")
    sh("ln -s real /srv/salt/d/inner; echo outside >/srv/x; ln -s /srv/x /srv/dev/outer")
    assert build()["sls"] == ["dev:u", "t"]
    sh("rm -r /srv/salt /srv/more /srv/dev /srv/x")
    assert run_bundle().status == 0
    assert sh("readlink /run/d/inner; cat /run/d/real /run/u") == "real\nfirstoutside"


def test_grains_for_the_pillar(box):
    box.tree({"t.sls": JOB, "f.jinja": "{{ pillar.made }} {{ grains.host }}"})
    box.pillar("made: {{ grains.role }}-{{ grains.get('kernel', 'none') }}")
    run = try_build("t")
    assert run.status == 1 and "box: its pillar needs the grain 'kernel'" in run.stderr
    assert not os.listdir("/w")
    write("/w/grains.json", json.dumps({"box": {**box.call("grains.items"), "kernel": "Theirs",
                                                "host": "assumed"}}))
    build("t", "--grains=grains.json")
    assert run_bundle().status == 0 and Path("/run/made").read_text() == "web-Theirs box"


@pytest.mark.parametrize("words, reason", [
    (["typo"], "there is no SLS 'typo'"),
    (["t", "--arch=vax"], "no thinctl-engine for vax"),
    (["t", "--encrypt-tree"], "needs --encrypt-to or --passphrase"),
    (["t", "--encrypt-to=/w"], "box.pub"),
    (["t", "--key=/etc/passwd"], "is not a private Ed25519 key"),
    (["t", "--packages=/etc/apt"], "holds no .deb or .rpm"),
])
def test_a_build_that_fails_leaves_the_old_bundle(box, words, reason):
    box.tree({"t.sls": JOB})
    write(BUNDLE, "old")
    run = try_build(*words)
    assert run.status == 1 and reason in run.stderr
    assert os.listdir("/w") == ["site.run"] and BUNDLE.read_text() == "old"


def test_a_killed_build_leaves_nothing(box):
    box.tree({"t.sls": JOB})
    write(CONFIG / "roster", "box: 192.0.2.1")
    sh("truncate -s 100G /srv/salt/endless")
    builder = box.spawn(THIN_BUNDLE, "build", "-c", CONFIG, "-o", BUNDLE, "box", "t")
    wait_until(lambda: list(Path("/w").glob("*/bundle")))
    builder.send_signal(signal.SIGKILL)
    wait_until(lambda: not os.listdir("/w"))


@pytest.mark.parametrize("words", ["", "built", "build t", "inspect", "verify x", "keygen",
                                   "keygen a --host b", "inspect x --key y", "thin"])
def test_a_wrong_command_line(box, words):
    assert thin_bundle(*words.split()).status == 64 and not os.listdir("/w")


def test_inspect_shows_what_the_builder_did(box):
    box.tree({"t.sls": JOB, "f.jinja": "text"})
    built = build("t")
    assert json.loads(thin_bundle("inspect", "--out=json", BUNDLE).stdout) == built
    assert built["sha256"] == hashlib.sha256(BUNDLE.read_bytes()).hexdigest()
    shown = thin_bundle("inspect", BUNDLE).stdout
    assert f"{hashlib.sha256(b'text').hexdigest()}           4 roots/base/f.jinja\n" in shown
    assert "hosts:            box\n" in shown and "readable secrets: none" in shown


def test_the_plain_thin(box):
    assert thin_bundle("thin", "-o", "thin.tar.gz").status == 0
    with tarfile.open("/w/thin.tar.gz") as tar:
        assert tar.extractfile("thin/agent").read() == Path(
            "/opt/thinctl/thinctl-agent").read_bytes()


def test_sources_are_fetched_checked_and_packed(box):
    digest = hashlib.sha256(b"one").hexdigest()
    pages = {"/one": b"one", "/two": b"one", "/sums": f"{digest}  two\n".encode()}
    with serving(pages) as server:
        box.tree({"t.sls": f"""
            /run/made: {{file.managed: [source: 'http://{server}/one', source_hash: {digest}]}}
            /run/two:
              file.managed: [source: [salt://no, 'http://{server}/two'],
                             source_hash: 'http://{server}/sums']""", "late.sls": f"""
            {{% for name in ['late', 'later'] if salt['file.file_exists']('/etc/passwd') %}}
            /run/{{{{ name }}}}:
              file.managed: [source: 'http://{server}/late?{{{{ name }}}}', skip_verify: True]
            {{% endfor %}}"""})
        assert "has not been fetched" in try_build("t", "--sources=s").stderr
        fetch = ["fetch", "-c", CONFIG, "--sources=s", "*", "t", "late"]
        assert len(thin_bundle(*fetch).stdout.split()) == 3
    build("t", "late", "--sources=s")
    run = run_bundle()
    assert run.status == 20 and not Path("/run/made").exists()
    assert sum("is not packed" in line for line in run.value) == 2
    with serving({"/late?late": b"late", "/late?later": b"late"}, int(server.split(":")[1])):
        urls = [f"--url=http://{server}/late?{name}" for name in ("late", "later")]
        assert thin_bundle(*fetch, *urls).status == 0
    build("t", "late", "--sources=s")
    assert run_bundle().status == 0 and sh("cat /run/made /run/two /run/later") == "oneonelate"
    sh("echo tampered >>$(echo /w/s/*-two)")
    assert "does not match its source_hash" in try_build("t", "--sources=s").stderr
