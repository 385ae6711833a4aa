"""Tiny packages and repositories for each manager, and the systems that use them."""
import http.server
import multiprocessing
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from box import sh, write

REPO = Path("/srv/repo")
DEMO = "demo-*"


def become(os_id, name, **more):
    Path("/etc/os-release").unlink()
    Path("/etc/lsb-release").unlink(missing_ok=True)
    fields = {"ID": os_id, "NAME": name, "VERSION_ID": "9", **more}
    write("/etc/os-release", "".join(f'{key}="{value}"\n' for key, value in fields.items()))


def change(old, new):
    return {"old": old, "new": new}


def log_calls(*programs):
    """Put a wrapper before each program, and return what reads their command lines."""
    log = write("/run/calls", "")
    for program in programs:
        script = f'#!/bin/sh\nprintf "%s\\n" "{program} $*" >>{log}\n'
        script += f'exec {shutil.which(program)} "$@"\n'
        write(f"/usr/local/sbin/{program}", script).chmod(0o755)
    return lambda: log.read_text().splitlines()


@contextmanager
def serving(pages, port=0, context=None):
    """A web server on the sandbox's loopback. `pages` has the bytes for each path."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Length", str(len(pages.get(self.path, b""))))
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", port), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        # A process that has entered a PID namespace cannot start threads.
        child = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        child.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            child.kill()
            child.join()


def clear_apt():
    """Leave apt no sources and only dpkg's own record, which makes it much faster."""
    sh("""
        dpkg-query --status dpkg | grep -Ev '^(Pre-Depends|Depends|Breaks):' >/run/status
        cp /run/status /var/lib/dpkg/status
        rm -rf /etc/apt/sources.list.d/* /etc/apt/preferences.d/* /etc/apt/apt.conf.d/* \\
            /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/* /etc/apt/keyrings/* \\
            /var/lib/apt/lists/* /var/cache/apt/*.bin \\
            /var/lib/apt/extended_states /var/lib/dpkg/triggers/*
        : >/var/lib/dpkg/triggers/Unincorp
        : >/etc/apt/sources.list
        mount -t tmpfs -o mode=755 empty /var/cache/apt/archives""")


def deb(name, version, *fields, arch="all", postinst=None, into=REPO):
    tree = Path(f"/srv/build/{name}_{version}_{arch}")
    control = [f"Package: {name}", f"Version: {version}", f"Architecture: {arch}", *fields,
               "Maintainer: Demo <demo@example.test>", "Description: demo", " in two lines"]
    write(tree / "DEBIAN/control", "\n".join(control) + "\n")
    if arch == "all":
        write(tree / f"etc/{name}.conf", f"{version}\n")
        write(tree / "DEBIAN/conffiles", f"/etc/{name}.conf\n")
    if postinst:
        write(tree / "DEBIAN/postinst", f"#!/bin/sh\n{postinst}\n").chmod(0o755)
    sh(f"mkdir -p {into}; dpkg-deb -Znone -b {tree} {into}/{tree.name}.deb")
    return f"{into}/{tree.name}.deb"


def publish_debs(update=True):
    sh(f"cd {REPO}; apt-ftparchive packages . >Packages")
    write("/etc/apt/sources.list", f"deb [trusted=yes] copy:{REPO} ./\n")
    if update:
        sh("apt-get update")


def debs():
    """Each demo package with its version, selection and state."""
    fields = "${binary:Package} ${Version} ${db:Status-Want} ${db:Status-Status}\\n"
    lines = sh(f"dpkg-query -W -f '{fields}' '{DEMO}'", check=False).splitlines()
    return [line for line in lines if not line.endswith("not-installed")]


class Key:
    def __init__(self, name):
        self.gpg = f"gpg --homedir /run/{name} --batch --passphrase ''"
        sh(f"mkdir -m 700 /run/{name}; {self.gpg} --quick-gen-key {name}@example.test ed25519")
        self.fingerprint = sh(f"{self.gpg} -k --with-colons | grep -m1 ^fpr | cut -d: -f10")
        self.armored = sh(f"{self.gpg} --export --armor") + "\n"
        self.binary = subprocess.check_output(f"{self.gpg} --export", shell=True)

    def sign(self, repo=REPO, suite="stable"):
        """Make a folder of packages a signed release with the component main."""
        sh(f"""
            cd {repo}
            lists=dists/{suite}/main/binary-$(dpkg --print-architecture)
            mkdir -p $lists
            apt-ftparchive packages . >$lists/Packages
            cd dists/{suite}
            apt-ftparchive -o APT::FTPArchive::Release::Suite={suite} release . >/run/Release
            {self.gpg} --yes --clearsign -o InRelease /run/Release""")


def rpm(name, version, *tags):
    write("/srv/build/demo.spec", "\n".join([
        f"Name: {name}", f"Version: {version}", "Release: 1", "Summary: demo", "License: MIT",
        "BuildArch: noarch", "AutoReqProv: no", *tags, "%description", "demo", "%install",
        f"mkdir -p %{{buildroot}}/opt; echo {version} >%{{buildroot}}/opt/{name}",
        "%files", f"/opt/{name}", ""]))
    sh(f"rpmbuild -bb -D '_topdir /srv/build' -D '_rpmdir {REPO}' -D '__os_install_post :'"
       " /srv/build/demo.spec")
    return f"{REPO}/noarch/{name}-{version}-1.noarch.rpm"


def rpms():
    return sorted(sh(f"rpm -qa --qf '%{{NAME}} %{{VERSION}}\\n' '{DEMO}'").splitlines())


def become_rpm_system(manager):
    """An empty rpm database in its usual place, and the directory for repositories."""
    assert shutil.which(manager)
    write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
    if manager == "dnf":
        become("rocky", "Rocky Linux", ID_LIKE="rhel centos fedora")
        write("/etc/dnf/vars/releasever", "9\n")
    else:
        become("opensuse-leap", "openSUSE Leap", ID_LIKE="suse opensuse")
    repos = Path("/etc/yum.repos.d" if manager == "dnf" else "/etc/zypp/repos.d")
    sh(f"mkdir -p {repos} {REPO} /var/lib/rpm; rpm --initdb")
    return repos
