"""Every test runs inside a throwaway copy of this machine, and may change anything there."""
import ctypes
import os
import signal
import subprocess
from pathlib import Path

import pytest

from box import ENVIRONMENT, THINS, TREE, Box

NAMESPACES = ["net", "uts", "ipc", "pid", "mnt"]
CLONE_FS = 0x200
LIBC = ctypes.CDLL(None, use_errno=True)


def pytest_addoption(parser):
    parser.addoption("--programs", default=TREE, help="the folder with the programs to test")
    parser.addoption("--runs", type=int, default=500, help="for the soak")
    parser.addoption("--formula", help="for the benchmark")


def pytest_configure():
    """Under nohup or in the background, the programs under test would ignore these signals."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    """Many tests wait for a time limit to run out, and a spare worker fills those gaps."""
    return len(os.sched_getaffinity(0)) + 1


def open_namespaces(pid):
    return [os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY) for name in NAMESPACES]


def enter(descriptors):
    # A worker has a second thread, and one that shares its root cannot change mount namespace.
    LIBC.unshare(CLONE_FS)
    for descriptor in descriptors:
        if LIBC.setns(descriptor, 0) != 0:
            pytest.exit(f"cannot change namespaces: {os.strerror(ctypes.get_errno())}", 1)
        os.close(descriptor)


@pytest.fixture(scope="session")
def sandbox_dirs(tmp_path_factory):
    """A mount point, and a thin cache that saves each test from building the thin."""
    return tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def box(sandbox_dirs, monkeypatch, pytestconfig):
    scratch, cache = sandbox_dirs
    command = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child",
               TREE / "tests/sandbox-init", scratch, TREE, cache, THINS,
               pytestconfig.getoption("programs")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        init = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().split()[0]
        outside = open_namespaces("thread-self")
        root, here = os.open("/", os.O_RDONLY), os.getcwd()
        sandbox_root = os.stat(f"/proc/{init}/root")
        enter(open_namespaces(init))
        # Entering a mount namespace leads to its own root, which need not be the sandbox's.
        if not os.path.samestat(os.stat("/"), sandbox_root):
            pytest.exit("the tests would change this machine; do not run them in a chroot", 1)
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in ENVIRONMENT.items():
            monkeypatch.setenv(name, value)
        umask = os.umask(0o022)
        inside = Box()
        try:
            yield inside
            reports = [path.read_text() for path in Path("/run/sanitizers").iterdir()]
        finally:
            inside.close()
            os.umask(umask)
            enter(outside)
            os.fchdir(root)
            os.chroot(".")
            os.chdir(here)
            os.close(root)
    assert not reports, reports[0]
