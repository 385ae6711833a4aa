"""What every row starts with: an sshd, the host h0 in the roster, and the tree of job.py."""
import shutil

import pytest

from bench import job
from box import THINS, sh


@pytest.fixture(autouse=True)
def on_a_real_disk(box):
    """The rest of a sandbox is in memory, where a sync costs nothing."""
    disk = THINS / "bench"
    for place in (job.TOP, "/var/tmp", "/srv/salt"):
        sh(f"mkdir -p {place} {disk}{place}; mount --bind {disk}{place} {place}")
    sh("chmod 1777 /var/tmp")
    # Figures are relative to a login as people have it.
    box.sshd_defaults = ""
    box.start_sshd()
    job.write_roster(1)
    job.write_tree(box, 100, 1000, 10000)
    yield
    shutil.rmtree(disk)
