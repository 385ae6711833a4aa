"""What Docker says differently from podman, against a stand-in that follows its API's manual."""
import json
import sys
from pathlib import Path

from box import wait_until, write
from many_states import apply, fail, unchanged

SERVER = """
    import http.server, json, socketserver

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.command != "GET":
                print(json.dumps([self.path, body and json.loads(body)]), file=open("/w/log", "a"))
            answers = {"/_ping": {}, **json.load(open("/w/answers"))}
            answer = answers.get(self.path.removeprefix("/v1.44").split("?")[0])
            self.send_response(404 if answer is None else 200)
            self.send_header("Api-Version", "1.52")
            self.end_headers()
            self.wfile.write(json.dumps(answer or {"message": "no"}).encode())

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    server = socketserver.UnixStreamServer("/run/stand-in.sock", Handler)
    open("/w/log", "w").close()
    server.serve_forever()
    """
ID = "db" * 32
CONTAINER = {
    "Id": ID, "Name": "/web", "Image": "sha256:1", "State": {"Running": True},
    "Config": {"Hostname": ID[:12], "Env": ["A=1", "PATH=/bin"], "Cmd": ["serve"],
               "Labels": {"of": "image"}, "ExposedPorts": {"80/tcp": {}, "443/tcp": {}},
               "Volumes": {"/w": {}}},
    "HostConfig": {"Binds": ["/w:/w"], "NetworkMode": "default", "Links": ["/db:/web/sql"],
                   "RestartPolicy": {"Name": "no", "MaximumRetryCount": 0}, "ShmSize": 64 << 20,
                   "PortBindings": {"80/tcp": [{"HostIp": "", "HostPort": "8080"}]},
                   "LogConfig": {"Type": "json-file", "Config": {}}, "IpcMode": "private",
                   "BlkioWeightDevice": [{"Path": "/dev/sda", "Weight": 200}],
                   "BlkioDeviceReadBps": [{"Path": "/dev/sda", "Rate": 1 << 20}],
                   "Mounts": [{"Type": "tmpfs", "Target": "/t"}]},
    "NetworkSettings": {"Networks": {"back": {
        "IPAMConfig": {"IPv4Address": "10.0.0.7"}, "Aliases": [ID[:12]], "EndpointID": "e"}}}}
WEB = {"image": "app", "env": {"A": 1}, "binds": {"/w": "/w"}, "links": "db:sql", "restart": False,
       "publish": "8080:80", "blkio_weight_device": "/dev/sda:200",
       "device_read_bps": "/dev/sda:1mb", "networks": {"back": {"ipv4_address": "10.0.0.7"}},
       "mounts": [{"type": "tmpfs", "target": "/t", "read_only": False}]}


def test_dockers_spellings(box):
    write("/w/answers", json.dumps({
        "/containers/web/json": CONTAINER, "/containers/db/json": CONTAINER,
        "/networks/back": {"Name": "back"},
        "/images/app:latest/json": {"Id": "sha256:1", "Config": {
            "Env": ["PATH=/bin"], "Cmd": ["serve"], "Labels": {"of": "image"},
            "ExposedPorts": {"443/tcp": {}}}},
        "/images/create": {"errorDetail": {"message": "no space left"}}}))
    box.spawn(sys.executable, write("/w/server.py", SERVER))
    wait_until(Path("/w/log").exists)
    box.configure(**{"docker.url": "unix://run/stand-in.sock"})

    unchanged(box, [("docker_container.running", "web", WEB),
                    ("docker_container.absent", "db", {"force": True})])
    (result,) = apply(box, [("docker_container.running", "web", {**WEB, "publish": None})], True)
    assert list(result["changes"]["container"]) == ["HostConfig", "Config"]
    assert Path("/w/log").read_text() == ""

    fail(box, [("docker_image.present", "new", {}, "cannot pull new:latest: no space left"),
               ("docker_container.running", "web", {**WEB, "tty": True}, "old container is kept")])
    pull, create = map(json.loads, Path("/w/log").read_text().splitlines())
    assert pull[0] == "/v1.44/images/create?fromImage=new:latest"
    assert create[1]["Tty"] is True and create[1]["HostConfig"]["Links"] == ["db:sql"]
