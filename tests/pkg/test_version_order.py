"""pkg.version_cmp against each packaging system's own comparison, on seeded random versions."""
import itertools
import json
import random

from box import sh, write
from pkg.tiny_packages import become


def pairs(pieces):
    chance = random.Random(1)

    def part():
        return chance.choice("01") + "".join(chance.choices(pieces, k=chance.randrange(4)))

    def version():
        return chance.choice(["", "", "", "", "", "1:"]) + part() + "-" + part()

    return [(version(), version()) for _ in range(400)]


def ours(box, versions):
    template = "[{% for a, b in VERSIONS %}{{ salt['pkg.version_cmp'](a, b) }},{% endfor %}0]"
    return json.loads(box.render(template.replace("VERSIONS", json.dumps(versions))))[:-1]


def theirs(versions, command):
    write("/run/pairs", "".join(f"{a} {b}\n" for a, b in versions))
    return [int(word) for word in sh(f"while read a b; do {command}; done </run/pairs").split()]


def test_dpkg(box):
    versions = pairs(["0", "1", "10", ".", ".", "~", "+", "a", "B"])
    assert ours(box, versions) == theirs(versions, """
        if dpkg --compare-versions $a lt $b; then echo -1
        elif dpkg --compare-versions $a eq $b; then echo 0; else echo 1; fi""")


def test_rpm(box):
    become("fedora", "Fedora Linux")
    versions = pairs(["0", "1", "10", ".", ".", "~", "^", "_", "a", "B"])
    script = write("/run/compare.lua", "".join(
        f'print(rpm.vercmp("{a}", "{b}") .. " ")\n' for a, b in versions))
    expected = sh(f"""rpm --eval '%{{lua: dofile("{script}")}}'""")
    assert ours(box, versions) == [int(word) for word in expected.split()]


def test_pacman(box):
    become("arch", "Arch Linux")
    versions = pairs(["0", "1", "10", ".", ".", "+", "a", "B"])
    assert ours(box, versions) == theirs(versions, "vercmp $a $b")


def test_apk_by_its_documented_order(box):
    become("alpine", "Alpine Linux")
    write("/usr/sbin/apk", "#!/bin/sh\n").chmod(0o755)
    order = ["1.2_alpha", "1.2_beta2", "1.2_pre1", "1.2_rc1", "1.2", "1.2-r1", "1.2-r10",
             "1.2_git2020", "1.2_p1", "1.2a", "1.2b", "1.2.1", "1.10"]
    assert set(ours(box, list(itertools.combinations(order, 2)))) == {-1}
