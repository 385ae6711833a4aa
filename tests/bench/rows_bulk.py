"""Rows for work in bulk: many missing packages, and a small change in a large file."""
import os
import shutil

import pytest

from bench import job
from bench.timing import Work, applying, medians, ratio_row, row
from box import sh
from pkg.tiny_packages import clear_apt, deb, publish_debs
from transport.support import count_bytes

MB = 1 << 20


def test_packages(box):
    """Both go over ssh. Every third package has a dependency of its own, and all share one."""
    clear_apt()
    names = [f"demo-{n}" for n in range(30)]
    deb("demo-lib", "1")
    for n, name in enumerate(names):
        deb(name, "1", "Depends: demo-lib" + (f", {name}-data" if n % 3 == 0 else ""))
        if n % 3 == 0:
            deb(f"{name}-data", "1")
    publish_debs()
    box.tree({"packages.sls": "".join(f"{name}: pkg.installed\n" for name in names)})
    box.thinctl("h0", "test.ping")
    purge = "dpkg --purge demo-lib $(dpkg-query -W -f '${Package} ' 'demo-[0-9]*')"
    by_hand = f"apt-get update && apt-get install -y {' '.join(names)}"
    times = medians(5, floor=Work(["ssh", job.address(0), by_hand], before=purge),
                    states=applying("h0", "state.apply", "packages", states=30, changed=30,
                                    before=purge))
    ratio_row("30 missing packages, a state for each", times["states"], times["floor"], 1.5)


@pytest.mark.parametrize("what, replaced", [("changed", MB), ("inserted", 0)])
def test_delta(box, what, replaced):
    old, new, managed = f"{job.TOP}/old", "/srv/salt/large", f"{job.TOP}/large"
    sh(f"head -c 1G /dev/urandom >{old}")
    with open(old, "rb") as source, open(new, "wb") as target:
        while source.tell() < 500 * MB:
            target.write(source.read(MB + 1))
        target.write(os.urandom(MB))
        source.seek(replaced, os.SEEK_CUR)
        shutil.copyfileobj(source, target)
    box.thinctl("h0", "test.ping")
    counted = count_bytes()

    def bytes_of(work):
        sh(f"ln -f {old} {managed}")
        work.seconds()
        sh(f"cmp {new} {managed}")
        return counted()

    floor = bytes_of(Work(["rsync", "--ignore-times", new, f"{job.address(0)}:{managed}"]))
    ours = bytes_of(applying("h0", "state.single", "file.managed", managed, "source=salt://large",
                             states=1, changed=1))
    row(f"1 MB {what} in 1 GB: bytes against rsync", ours / floor, "x", 1.5,
        f"{ours / 1e6:.2f} MB against {floor / 1e6:.2f} MB")
