"""Podman as a server of Docker's API, and a registry for it, both inside the test's sandbox."""
import base64
import hashlib
import http.client
import json
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from box import sh, wait_until, write

SOCKET = "/run/engine.sock"
REGISTRY = "localhost:5000"
IMAGE = f"{REGISTRY}/busybox:1"
BLOBS = Path("/run/registry")
PASSWORD = "-it's \"a\" \\ se:cret>>>???"


def api(method, path, body=None):
    connection = http.client.HTTPConnection("engine")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(SOCKET)
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
    answer = connection.getresponse()
    text = answer.read()
    connection.close()
    assert answer.status < 400, text
    return json.loads(text) if method == "GET" and not path.endswith("/get") else text


def start(box):
    """Starts the server, with IMAGE in its store. Its root file system is /run/busybox.tar."""
    write("/etc/containers/storage.conf", """
        [storage]
        driver = "vfs"
        runroot = "/run/containers/run"
        graphroot = "/run/containers/store"
        """)
    write("/etc/containers/containers.conf", """
        [containers]
        cgroups = "disabled"
        keyring = false
        default_sysctls = []
        default_ulimits = []
        log_driver = "k8s-file"
        [network]
        network_backend = "netavark"
        [engine]
        cgroup_manager = "cgroupfs"
        events_logger = "file"
        no_pivot_root = true
        """)
    write("/etc/containers/registries.conf", f"""
        [[registry]]
        location = "{REGISTRY}"
        insecure = true
        """)
    sh("""
        unshare --cgroup mount -t cgroup2 -o ro none /sys/fs/cgroup
        mkdir -p /run/busybox/bin
        cd /run/busybox
        cp --parents -L $(ldd /bin/busybox | grep -o '/[^ ]*') .
        cp /bin/busybox bin
        for name in sh cat sleep; do ln -s busybox bin/$name; done
        tar -cf /run/busybox.tar .""")
    server = box.spawn("podman", "system", "service", "--time=0", f"unix://{SOCKET}")
    wait_until(lambda: SOCKET in Path("/proc/1/net/unix").read_text())
    api("POST", f"/images/create?fromSrc=-&repo={IMAGE}", Path("/run/busybox.tar").read_bytes())
    box.configure(**{"docker.url": f"unix://{SOCKET}"})
    return server


def publish(version):
    """Puts a new image into the registry, under every name but `missing`. Returns its ID."""
    def blob(kind, contents):
        digest = "sha256:" + hashlib.sha256(contents).hexdigest()
        write(BLOBS / digest, contents)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest,
                "size": len(contents)}

    layer = blob("layer.v1.tar", Path("/run/busybox.tar").read_bytes())
    config = blob("config.v1+json", json.dumps({
        "os": "linux", "architecture": sh("dpkg --print-architecture"),
        "config": {"Env": [f"VERSION={version}"]},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}).encode())
    write(BLOBS / "manifest", json.dumps({"schemaVersion": 2, "config": config, "layers": [layer]}))
    return config["digest"]


def start_registry(box):
    """It serves only the user ann."""
    box.spawn(sys.executable, "-B", __file__, stderr=subprocess.DEVNULL)
    wait_until(lambda: sh("ss -Hltn sport = 5000"))


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        login = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        name = self.path.split("/")[-1] if "/blobs/" in self.path else "manifest"
        body = (BLOBS / name).read_bytes()
        if self.headers["Authorization"] != login:
            self.send_response(401)
        else:
            self.send_response(404 if "missing" in self.path else 200)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        """Podman tries TLS first, and must not be kept waiting for the end of a line."""
        if self.rfile.peek(1).startswith(b"G"):
            super().handle()


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 5000), Registry).serve_forever()
