"""Downloads, from a server on the sandbox's loopback, through each program that can do them."""
import hashlib
import sys
from pathlib import Path

import pytest

from box import sh, wait_until, write

SITE = "http://127.0.0.1:8000"
SECURE_SITE = "https://127.0.0.1:8443"
HASH = hashlib.sha256(b"payload\n").hexdigest()
CACHE = Path("/var/cache/salt/minion/extrn_files/base/127.0.0.1:8000")
SERVER = """
    import hashlib, http.server, pathlib, ssl, threading

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body=b"", **headers):
            with open("/srv/requests", "a") as log:
                print(self.path, status, file=log)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            file = pathlib.Path("/srv/www" + self.path)
            if self.path == "/moved":
                return self.answer(302, Location="/tool")
            if self.path == "/cut":
                return self.answer(200, b"half", **{"Content-Length": 8})
            if self.path == "/private":
                commands = b"".join(p.read_bytes() for p in pathlib.Path("/proc").glob("*/cmdline"))
                known = self.headers["Authorization"] == "Basic YWRhOnMzY3JldA=="
                return self.answer(200 if known else 403, commands)
            if not file.is_file():
                return self.answer(404)
            etag = '"%s"' % hashlib.md5(file.read_bytes()).hexdigest()
            if self.headers["If-None-Match"] == etag:
                return self.answer(304)
            self.answer(200, file.read_bytes(), ETag=etag)

        def log_message(self, *arguments):
            pass

    plain = http.server.HTTPServer(("127.0.0.1", 8000), Handler)
    secure = http.server.HTTPServer(("127.0.0.1", 8443), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/srv/certificate", "/srv/key")
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever).start()
    open("/srv/requests", "w").close()
    plain.serve_forever()
    """


@pytest.fixture(autouse=True)
def server(box):
    write("/srv/www/tool", "payload\n")
    sh("""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \\
            -addext subjectAltName=IP:127.0.0.1 -keyout /srv/key -out /srv/certificate""")
    box.spawn(sys.executable, write("/srv/server.py", SERVER))
    wait_until(Path("/srv/requests").exists)


@pytest.fixture(params=["curl", "wget", "busybox"])
def program(request, box):
    if request.param != "curl":
        sh("rm /usr/bin/curl")
    if request.param == "busybox":
        sh("ln -sf busybox /usr/bin/wget")
    return request.param


def requests():
    return Path("/srv/requests").read_text().splitlines()


def test_download(box, program):
    box.converge("file.managed", "/w/f", source=f"{SITE}/moved", source_hash=HASH,
                 watch=lambda: (sh("ls -A /w"), CACHE.exists()))
    assert Path("/w/f").read_text() == (CACHE / "moved").read_text() == "payload\n"
    assert requests() == ["/moved 302", "/tool 200"] * 2


def test_failures_leave_the_old_file(box, program):
    write("/w/f", "old\n")
    assert "404" in box.fails("file.managed", "/w/f", source=f"{SITE}/none", source_hash=HASH,
                              test=True)
    assert HASH in box.fails("file.managed", "/w/f", source=f"{SITE}/tool", source_hash="0" * 64)
    assert "cannot download" in box.fails("file.managed", "/w/f", source=f"{SITE}/cut",
                                          skip_verify=True)
    assert sh(f"ls -A /w; cat /w/f; ls -A {CACHE}") == "f\nold"


@pytest.mark.parametrize("argument", ["use_etag", "skip_verify"])
def test_a_download_without_a_hash_follows_the_server(box, program, argument):
    source = {"source": f"{SITE}/tool", argument: True}
    box.converge("file.managed", "/w/f", **source)
    assert requests()[-1] == "/tool 304"
    write("/srv/www/tool", "newer\n")
    assert "+newer" in box.converge("file.managed", "/w/f", **source)["diff"]


@pytest.mark.parametrize("program", ["curl", "wget"], indirect=True)
def test_certificates_are_verified(box, program):
    source = {"source": f"{SECURE_SITE}/tool", "skip_verify": True, "keep_source": False}
    assert "certificate" in box.fails("file.managed", "/w/f", **source)
    assert box.state("file.managed", "/w/f", verify_ssl=False, **source)["result"]
    sh("cp /srv/certificate /usr/local/share/ca-certificates/test.crt")
    sh("cat /srv/certificate >>/etc/ssl/certs/ca-certificates.crt")
    sh("cp /srv/certificate /etc/ssl/certs/$(openssl x509 -hash -noout </srv/certificate).0")
    assert box.state("file.managed", "/w/g", **source)["result"]


@pytest.mark.parametrize("program", ["curl", "wget"], indirect=True)
def test_passwords_stay_out_of_arguments_and_messages(box, program):
    site = "http://ada:s3cret@127.0.0.1:8000"
    assert box.state("file.managed", "/w/f", source=f"{site}/private", skip_verify=True)["result"]
    commands = Path("/w/f").read_bytes()
    assert program.encode() in commands and b"s3cret" not in commands
    assert "s3cret" not in box.fails("file.managed", "/w/g", source=f"{site}/none",
                                     skip_verify=True)


def test_master_downloads_for_a_host_without_a_program(box):
    box.start_sshd()
    sh("mv /usr/bin/curl /usr/local/bin; chmod 700 /usr/local/bin/curl; rm /usr/bin/wget")
    sh("chown deploy /w")
    write("/srv/config/roster", "box: {host: 127.0.0.1, user: deploy}")
    box.tree({"t.sls": f"/w/f: {{file.managed: [source: '{SITE}/tool', source_hash: {HASH}]}}"})
    run = box.thinctl("--out=json", "box", "state.apply", "t")
    assert run.status == 0, run.said
    assert sh("cat /w/f /home/deploy/.cache/thinctl/extrn_files/base/*/tool") == "payload\npayload"


def test_hash_files(box):
    write("/srv/www/SUMS", f"{'0' * 64}  other\n{HASH} *./tool\n{'1' * 32}  named\n")
    write("/srv/bsd", f"SHA256 (other) = {'0' * 64}\nSHA256 (tool) = {HASH.upper()}\n")
    for number, hashes in enumerate([f"{SITE}/SUMS", "/srv/bsd", f"sha256={HASH}"]):
        assert box.state("file.managed", f"/w/{number}", source=f"{SITE}/tool",
                         source_hash=hashes)["result"]
    assert "1" * 32 in box.fails("file.managed", "/w/f", source=f"{SITE}/tool",
                                 source_hash=f"{SITE}/SUMS", source_hash_name="named")
    assert "source_hash" in box.fails("file.managed", "/w/f", source=f"{SITE}/tool")


def test_first_source_that_exists(box):
    sources = ["salt://none", f"{SITE}/none", {f"{SITE}/gone": f"{SITE}/gone.sha256"},
               {f"{SITE}/tool": HASH}, "/etc/passwd"]
    box.converge("file.managed", "/w/f", source=sources, keep_source=False)
    assert Path("/w/f").read_text() == "payload\n"
    assert not CACHE.exists()


def test_cached_and_not_cached(box):
    watch = {"watch": (CACHE / "tool").exists}
    assert box.converge("file.cached", f"{SITE}/tool", source_hash=HASH, **watch) == {
        "hash": {"old": None, "new": HASH}}
    assert box.call("cp.is_cached", f"{SITE}/tool") == str(CACHE / "tool")
    assert box.converge("file.not_cached", f"{SITE}/tool", **watch) == {"deleted": True}
    assert "out of the cache" in box.fails("file.cached", f"{SITE}/../../../x", skip_verify=True)


def test_get_url(box):
    assert box.call("cp.get_url", f"{SITE}/tool", "/w") == "/w/tool"
    assert box.call("cp.get_url", f"{SITE}/tool", "None") == "payload\n"
    assert box.call("cp.cache_file", f"{SITE}/tool") == str(CACHE / "tool")
    assert box.local("cp.get_url", f"{SITE}/none", "/w/none").status != 0
