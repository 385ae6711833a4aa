"""Repositories in the sandbox, and a server for them."""
import base64
import http.server
import multiprocessing
import os
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

from box import sh, write

CACHE = Path("/var/cache/salt/master/thinctl/git/v1")
LOGIN = "ada:se@cret"


def prepare():
    """Gives git a user."""
    write("/etc/gitconfig", "[user]\nname = Test\nemail = test@example.test\n")


def git(where, words):
    return sh(f"git -C {where} {words}")


def commit(where, files, branch=None):
    """Makes the repository or the branch if need be, and returns the commit."""
    if not Path(where, ".git").exists():
        sh(f"git init -q -b {branch or 'master'} {where}")
    elif branch:
        sh(f"cd {where}; git checkout -q {branch} 2>/dev/null || git checkout -qb {branch}")
    for name, text in files.items():
        write(Path(where, name), text)
    sh(f"cd {where}; git add -A; git commit -q --allow-empty -m change")
    return git(where, "rev-parse HEAD")


class Backend(http.server.BaseHTTPRequestHandler):
    """Serves the repositories in /srv. Those named private* need LOGIN."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path.startswith("/private"):
            sh("ps -eww -o args >>/srv/arguments")
            if self.headers["Authorization"] != "Basic " + base64.b64encode(
                    LOGIN.encode()).decode():
                self.send_response(401)
                self.send_header("WWW-Authenticate", "Basic")
                self.send_header("Content-Length", "0")
                return self.end_headers()
        answer = subprocess.run(
            ["git", "http-backend"], stdout=subprocess.PIPE, check=True,
            input=self.rfile.read(int(self.headers["Content-Length"] or 0)),
            env={**os.environ, "GIT_PROJECT_ROOT": "/srv", "GIT_HTTP_EXPORT_ALL": "1",
                 "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
                 "CONTENT_TYPE": self.headers["Content-Type"] or "",
                 "GIT_PROTOCOL": self.headers["Git-Protocol"] or ""})
        size = len(answer.stdout.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n" % size + answer.stdout)

    do_POST = do_GET


@contextmanager
def served(tls=False):
    """Gives the server's URL."""
    with http.server.HTTPServer(("127.0.0.1", 0), Backend) as server:
        if tls:
            sh("openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout /w/key -out /w/cert")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("/w/cert", "/w/key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        child = multiprocessing.Process(target=server.serve_forever)
        child.start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            child.kill()
            child.join()
