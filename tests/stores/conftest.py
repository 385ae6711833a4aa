"""Debian has neither sops nor Vault, so micromamba installs them into the developers' cache."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def secret_tools():
    """Runs before a test enters its sandbox, which then has the programs in /opt/secret-tools."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thinctl"
    prefix = cache / "secret-tools"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "secret-tools.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if all((prefix / "bin" / name).exists() for name in ["sops", "vault"]):
            return
        if shutil.which("micromamba") is None:
            pytest.skip("sops and Vault are installed by micromamba, which is missing")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
                        "--channel", "conda-forge", "go-sops", "vault"], check=True)
