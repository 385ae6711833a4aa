import io
import json
import tarfile
from pathlib import Path

import pytest

from box import sh, wait_until, write

REGISTRY = "http://127.0.0.1:4873/"


@pytest.fixture(autouse=True)
def registry(box):
    Path("/srv/npm").mkdir()
    for name in ["one", "two"]:
        versions = {}
        for version in ["1.0.0", "2.0.0"]:
            about = {"name": name, "version": version}
            text = json.dumps(about).encode()
            member = tarfile.TarInfo("package/package.json")
            member.size = len(text)
            with tarfile.open(f"/srv/npm/{name}-{version}.tgz", "w:gz") as tar:
                tar.addfile(member, io.BytesIO(text))
            versions[version] = {**about, "dist": {"tarball": f"{REGISTRY}{name}-{version}.tgz"}}
        write(f"/srv/npm/{name}", json.dumps(
            {"name": name, "dist-tags": {"latest": "2.0.0"}, "versions": versions}))
    box.spawn("busybox", "httpd", "-f", "-p", "127.0.0.1:4873", "-h", "/srv/npm")
    write("/root/.npmrc", f"registry={REGISTRY}\naudit=false\nfund=false\nprefix=/w/global\n")
    wait_until(lambda: sh("ss -Hltn sport 4873"))


def version(directory, name):
    return json.loads(Path(directory, "node_modules", name, "package.json").read_text())["version"]


def test_global_packages_by_range_and_tag(box):
    assert box.converge("npm.installed", "one@^1") == {"old": [], "new": ["one@1.0.0"]}
    assert box.state("npm.installed", "one@latest")["changes"] == {
        "old": ["one@1.0.0"], "new": ["one@2.0.0"]}
    assert not box.state("npm.installed", "x", pkgs=["one@latest", "one@2.0.0", "one"])["changes"]
    assert box.state("npm.removed", "one")["changes"]
    assert not Path("/w/global/lib/node_modules/one").exists()
    assert "missing" in box.fails("npm.installed", "missing")


def test_a_project_is_only_the_directory_that_is_named(box):
    write("/w/package.json", "{}")
    assert box.state("npm.removed", "two", dir="/w/app")["result"] is True
    sh("mkdir /w/app")
    assert box.state("npm.installed", "two", dir="/w/app")["changes"]["new"] == ["two@2.0.0"]
    assert version("/w/app", "two") == "2.0.0" and Path("/w/package.json").read_text() == "{}"
    write("/w/app/node_modules/mine/package.json", '{"name": "mine", "version": "1.0.0"}')
    assert "would also remove mine" in box.fails("npm.installed", "one", dir="/w/app")
    assert "would also remove mine" in box.fails("npm.removed", "two", dir="/w/app")


def test_bootstrap_and_the_cache(box):
    write("/w/package.json", json.dumps(
        {"dependencies": {"one": "1.0.0"}, "scripts": {"preinstall": "touch /w/ran"}}))
    assert box.converge("npm.bootstrap", "/w") == {"added": 1}
    assert Path("/w/ran").exists()
    box.call("npm.install", "two", "dir=/w")
    assert box.state("npm.cache_cleaned", "one")["changes"]
    cached = box.call("npm.cache_list")
    assert "/two" in cached and "/one" not in cached
    box.call("npm.uninstall", "two", "dir=/w")
    assert list(box.call("npm.list", "dir=/w")) == ["one"]
    box.call("npm.cache_clean", "force=True")
    assert not Path(box.call("npm.cache_path"), "_cacache").exists()
