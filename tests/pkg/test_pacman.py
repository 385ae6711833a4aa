"""The pkg states with the real pacman."""
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, wait_until, write
from pkg.tiny_packages import REPO, become, change, log_calls


def become_arch_linux(option=""):
    become("arch", "Arch Linux")
    write("/etc/pacman.conf",
          f"[options]\nSigLevel = Never\n{option}\n[demo]\nServer = file://{REPO}\n")
    sh(f"mkdir -p {REPO} /var/lib/pacman /var/cache/pacman/pkg")


@pytest.fixture(autouse=True)
def arch_linux(box):
    become_arch_linux()


def package(name, version, *fields):
    tree = Path(f"/srv/build/{name}-{version}-any")
    write(tree / ".PKGINFO", "\n".join(
        [f"pkgname = {name}", f"pkgver = {version}", "arch = any", "size = 1", *fields, ""]))
    write(tree / "opt" / name, version)
    sh(f"tar -C {tree} -czf {REPO}/{tree.name}.pkg.tar.gz .PKGINFO opt")
    return f"{REPO}/{tree.name}.pkg.tar.gz"


def publish(*files):
    # pacman fetches a list again only if its time has moved on by a second.
    sh(f"repo-add {REPO}/demo.db.tar.gz {' '.join(files)}; rm -rf /var/lib/pacman/sync")


def converge(box, function, name, **arguments):
    return box.converge(function, name, watch=lambda: sh("pacman -Q || :"), **arguments)


def test_packages(box):
    first = package("demo-a", "1.0-1", "depend = demo-lib", "provides = demo-virtual")
    publish(first, package("demo-lib", "1.0-1"), package("demo-b", "1.0-1", "group = tools"))
    assert converge(box, "pkg.installed", "demo-virtual") == {
        "demo-a": change("", "1.0-1"), "demo-lib": change("", "1.0-1")}
    assert converge(box, "pkg.downloaded", "demo-b") == {"demo-b": change("", "1.0-1")}
    assert box.call("pkg.group_info", "tools")["default"] == ["demo-b"]
    assert list(converge(box, "pkg.group_installed", "tools")) == ["demo-b"]
    publish(package("demo-a", "2.0-1", "depend = demo-lib"), package("demo-b", "2.0-1"))
    assert list(converge(box, "pkg.removed", "demo-b")) == ["demo-b"]
    assert list(converge(box, "pkg.installed", "demo-b")) == ["demo-b"]
    sh(f"pacman -U --noconfirm {REPO}/demo-b-1.0-1-any.pkg.tar.gz")
    assert box.call("pkg.list_upgrades") == {"demo-a": "2.0-1", "demo-b": "2.0-1"}
    assert converge(box, "pkg.latest", "demo-a") == {"demo-a": change("1.0-1", "2.0-1")}
    assert converge(box, "pkg.uptodate", "all") == {"demo-b": change("1.0-1", "2.0-1")}
    assert converge(box, "pkg.installed", "x", sources=[{"demo-a": first}]) == {
        "demo-a": change("2.0-1", "1.0-1")}
    assert box.call("pkg.owner", "/opt/demo-a") == "demo-a"
    assert box.call("pkg.file_list", "demo-a")["files"] == ["/opt/", "/opt/demo-a"]
    assert "not found" in box.fails("pkg.installed", "demo-gone", refresh=False)
    assert "not available" in box.fails("pkg.held", "demo-a")
    assert set(converge(box, "pkg.purged", "demo-a")) == {"demo-a", "demo-lib"}


def test_waits_for_the_lock(box):
    publish(package("demo-a", "1.0-1"))
    sh("pacman -Sy")
    calls = log_calls("pacman")
    lock = write("/var/lib/pacman/db.lck", "")
    run = box.spawn(THINCTL, "-c", CONFIG, "--local", "pkg.install", "demo-a",
                    stdout=subprocess.DEVNULL)
    wait_until(lambda: sum("--sync" in call for call in calls()) >= 2)
    lock.unlink()
    assert run.wait() == 0
