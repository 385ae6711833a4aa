"""The thin: built reproducibly, cached on both sides, and checked before it runs."""
import hashlib
import tarfile
from pathlib import Path

import pytest

from box import sh, write


def uploads(box, *words):
    run = box.local("-l", "info", "test.ping", *words)
    assert run.status == 0, run.said
    return run.stderr.count("sent the thin")


def cached(root):
    return [path for path in Path(root).rglob("*.tar*") if not path.is_symlink()]


def test_a_warm_run_sends_no_thin(box):
    assert [uploads(box), uploads(box), uploads(box, "-w"), uploads(box)] == [1, 0, 0, 1]


def test_the_thin_is_reproducible_and_named_by_its_digest(box):
    for root in ("/w/one", "/w/two"):
        box.configure(root_dir=root)
        box.call("-W", "test.ping")
    (one,), (two,) = cached("/w/one"), cached("/w/two")
    assert one.name == two.name == hashlib.sha256(one.read_bytes()).hexdigest() + ".tar.zst"
    sh(f"zstd -dc {one} >/w/thin.tar")
    with tarfile.open("/w/thin.tar") as tar:
        assert [(member.name, member.mtime, member.uid) for member in tar] == [
            ("thin", 0, 0), ("thin/manifest", 0, 0), ("thin/agent", 0, 0)]


def test_the_thin_stays_small(box):
    if "libasan" in sh("ldd /opt/thinctl/thinctl"):
        pytest.skip("the sanitizers' agent is not the one that travels")
    assert int(sh("/opt/thinctl/thin-bundle thin -o /w/thin; wc -c </w/thin").split()[-1]) <= 1.4e6


def test_the_masters_cache_is_rebuilt_on_request_and_when_damaged(box):
    box.configure(root_dir="/w/root")
    box.call("-W", "test.ping")
    (tarball,) = cached("/w/root")
    whole, built = tarball.read_bytes(), tarball.stat().st_mtime_ns
    box.call("-W", "test.ping")
    assert tarball.stat().st_mtime_ns == built
    box.call("-t", "-W", "test.ping")
    assert tarball.stat().st_mtime_ns != built
    tarball.write_bytes(whole[:1000])
    box.call("-W", "test.ping")
    assert tarball.read_bytes() == whole


def test_a_changed_agent_on_the_host_is_replaced_not_run(box):
    uploads(box)
    (agent,) = Path("/var/tmp").rglob("agent")
    write(agent, "#!/bin/sh\ntouch /w/ran\n")
    assert [uploads(box), uploads(box)] == [1, 0]
    assert not Path("/w/ran").exists()


@pytest.mark.parametrize("spoil", ["chmod 777 $d", "chown nobody $d", "mv $d /w/d; ln -s /w/d $d"])
def test_a_directory_that_is_not_private_is_left_alone(box, spoil):
    uploads(box)
    sh(f"d=$(echo /var/tmp/.root_*); {spoil}")
    before = sh("find /var/tmp /w | sort")
    run = box.local("-w", "test.ping", "-l", "info")
    assert run.status == 0 and "using /tmp/" in run.stderr and "not private to root" in run.stderr
    assert sh("find /var/tmp /w | sort") == before


def only_tools(monkeypatch, tools, program='$(command -v $tool)'):
    sh(f"""mkdir /w/bin; for tool in id ls mkdir chmod rm rmdir cat dd sha256sum uname {tools}
        do ln -s "{program}" /w/bin/$tool; done""")
    monkeypatch.setenv("PATH", "/w/bin")


@pytest.mark.parametrize("tools, program, suffix", [
    ("zstd", "$(command -v $tool)", ".zst"), ("gzip", "$(command -v busybox)", ".gz"),
    ("", "$(command -v busybox)", ".tar")])
def test_the_documented_tools_are_enough(box, monkeypatch, tools, program, suffix):
    box.configure(root_dir="/w/root")
    only_tools(monkeypatch, tools, program)
    assert [uploads(box), uploads(box)] == [1, 0]
    (agent,) = Path("/var/tmp").rglob("agent")
    assert agent.parent.name.endswith(hashlib.sha256(agent.read_bytes()).hexdigest())
    assert [path.suffix for path in cached("/w/root")] == [suffix]


def test_a_missing_or_failing_tool_is_named(box, monkeypatch):
    only_tools(monkeypatch, "")
    for tool in list(Path("/w/bin").iterdir()):
        tool.rename("/w/away")
        assert f"there is no {tool.name} in" in box.local("-w", "test.ping").said
        Path("/w/away").rename(tool)
    write("/w/bin/gzip", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert "gzip failed" in box.local("-w", "test.ping").said
    assert not list(Path("/var/tmp").iterdir())


def test_a_wipe_removes_a_thin_that_was_unpacked_with_its_manifest(box):
    uploads(box)
    (agent,) = Path("/var/tmp").rglob("agent")
    write(agent.with_name("manifest"), "format: 1\n")
    assert uploads(box, "-w") == 0 and not list(Path("/var/tmp").iterdir())


def test_what_a_dead_session_left_is_swept_up(box):
    uploads(box)
    (directory,) = Path("/var/tmp").iterdir()
    write(directory / "thinctl-run-4000000-0123456789ab-0/upload", "x")
    uploads(box)
    assert not list(directory.glob("thinctl-run-*"))
