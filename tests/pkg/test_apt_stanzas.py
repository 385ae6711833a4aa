"""pkgrepo with .sources files, clean_file, and changes that apt could not read."""
import os
from pathlib import Path

import pytest

from box import sh, write
from pkg.tiny_packages import REPO, Key, clear_apt, deb

DIR = Path("/etc/apt/sources.list.d")
FILE = DIR / "demo.sources"
SHARED = """\
# The archive
Types: deb deb-src
# file:/mirror
uris:\tfile:/a/
Suites: old
# next comes later
   new
Components:  main   extra
X-Name: Demo
Signed-By: /k.gpg

Enabled: no
Types: deb
URIs: file:/off
Suites: old
Components: main
"""


@pytest.fixture(autouse=True)
def apt(box):
    clear_apt()


def offered():
    """What apt itself makes of its sources."""
    return set(sh("apt-get indextargets --no-release-info -o Acquire::Languages=none"
                  " --format '$(TARGET_OF) $(REPO_URI) $(RELEASE) $(COMPONENT)'").splitlines())


def run(box, *states):
    """Apply (function, name, arguments) in one run. Each gives its result and if it changed."""
    results = box.apply("\n".join(
        f"s{n}: {{pkgrepo.{function}: [name: '{name}', refresh: False, {arguments}]}}"
        for n, (function, name, arguments) in enumerate(states))).states.values()
    return [(result["result"], bool(result["changes"])) for result in results]


def settles(box, *states):
    assert run(box, *states) == [(True, True)] * len(states)
    assert run(box, *states) == [(True, False)] * len(states)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_words_that_differ_change(box, newline):
    FILE.write_bytes(SHARED.replace("\n", newline).encode())
    assert run(box, ("managed", "deb file:/a new extra main", "")) == [(True, False)]
    settles(box, ("absent", "deb file:/a new main extra", ""),
            ("absent", "deb-src file:/a new main extra", ""),
            ("managed", "deb [lang=de,fr] file:/off old main", "trusted: True, comments: why"))
    rest = ("# file:/mirror|uris:\tfile:/a/|Suites: old|# next comes later|"
            "Components:  main   extra|X-Name: Demo|Signed-By: /k.gpg|")
    assert FILE.read_bytes().decode().replace(newline, "|") == (
        f"# The archive|Types: deb|{rest}|Types: deb-src|{rest}|Enabled: yes|Types: deb|"
        "URIs: file:/off|Suites: old|Components: main|Languages: de fr|Trusted: yes|# why|")


def test_the_other_combinations_of_a_stanza_stay(box):
    write(FILE, SHARED.replace("file:/a/", "file:/a/ file:/b"))
    before = offered()
    settles(box, ("absent", "deb file:/b old extra", ""),
            ("managed", "deb-src file:/a new main", "disabled: True"),
            ("managed", "deb file:/a old main extra more", ""))
    assert before - offered() == {"deb file:/b/ old extra", "deb-src file:/a/ new main"}
    assert offered() - before == {"deb file:/a/ old more"}
    text = FILE.read_text()
    assert text.count("X-Name") == text.count("Signed-By") == text.count("Types") - 1
    assert box.call("pkg.get_repo", "deb file:/b new main")["signedby"] == "/k.gpg"
    assert list(box.call("pkg.list_repos")) == ["file:/a/", "file:/b", "file:/off"]


def test_a_new_stanza_and_one_with_its_key_inside(box):
    key = Key("demo")
    deb("demo-a", "1.0")
    key.sign()
    line = f"deb [signed-by=/etc/apt/keyrings/demo.asc] file:{REPO} stable main"
    box.converge("pkgrepo.managed", line, file=str(FILE), key_text=key.armored,
                 watch=lambda: os.listdir(DIR))
    start = f"Types: deb\nURIs: file:{REPO}\nSuites: stable\nComponents: main\nSigned-By:"
    assert FILE.read_text() == f"{start} /etc/apt/keyrings/demo.asc\n"
    assert Path("/etc/apt/keyrings/demo.asc").read_text().startswith("-----BEGIN")
    assert sh("stat -c %a /etc/apt/keyrings/demo.asc") == "644"

    line = f"deb file:{REPO} stable main"
    text = start + "".join(f"\n {part or '.'}" for part in key.armored.splitlines()) + "\n"
    write(FILE, text)
    settles(box, ("managed", line, "disabled: True"))
    assert FILE.read_text() == text + "Enabled: no\n"
    assert "with its key" in box.fails("pkgrepo.managed", line, file=f"{DIR}/other.list")
    assert box.state("pkgrepo.managed", line)["result"] is True
    assert box.call("pkg.latest_version", "demo-a") == "1.0"
    settles(box, ("absent", line, ""))
    assert os.listdir(DIR) == []


def test_clean_file_leaves_what_states_name(box):
    write(FILE, SHARED)
    write(DIR / "b.list", "# note\ndeb  file:/b old main\ndeb file:/b stale main\n"
                          "deb-src file:/b old main\n")
    states = [("managed", "deb file:/a old main extra", f"file: {FILE}, clean_file: True"),
              ("managed", "deb file:/b old main", f"file: {DIR}/b.list, clean_file: True"),
              ("managed", "deb-src file:/b x main", f"file: {DIR}/b.list, dist: old")]
    assert run(box, *states) == [(True, True), (True, True), (True, False)]
    assert run(box, *states) == [(True, False)] * 3
    assert (DIR / "b.list").read_text() == "deb  file:/b old main\ndeb-src file:/b old main\n"
    assert {line for line in offered() if "/b/" not in line} == {
        "deb file:/a/ old main", "deb file:/a/ old extra"}
    assert "The archive" not in FILE.read_text() and "/off" not in FILE.read_text()


def test_what_apt_could_not_read_is_not_written(box):
    write(FILE, SHARED)
    before = sh("grep -r '' /etc/apt")
    for line, arguments, said in [
            ("deb [signed-by=/k2.gpg] file:/a old main extra", {}, "Conflicting values"),
            ("deb file:/c old", {"file": f"{DIR}/c.list", "key_text": Key("c").armored},
             f"list file {DIR}/c.list"),
            ("deb [allow-insecure=yes] file:/c old main", {"file": str(FILE)}, "allow-insecure")]:
        result = box.state("pkgrepo.managed", line, refresh=False, **arguments)
        assert (result["result"], result["changes"]) == (False, {}) and said in result["comment"]
    assert sh("grep -r '' /etc/apt") == before

    write(DIR / "broken.list", "deb file:/x old\ndeb file:/y old\n")
    settles(box, ("absent", "deb file:/x old", ""), ("managed", "deb file:/y old main", ""))
    assert "deb file:/y/ old main" in offered()


@pytest.mark.parametrize("file", [FILE, DIR / "demo.list"])
def test_types_uris_and_suites_stand_for_each_combination(box, file):
    several = "types: [deb, deb-src], uris: 'file:/a, file:/b', suites: [old, new]"
    common = f"file: {file}, clean_file: True, trusted: True, aptkey: False"
    states = [("managed", "deb file:/a old main", f"{several}, {common}"),
              ("managed", "deb file:/c old main", common)]
    settles(box, *states)
    assert offered() == {"deb file:/c/ old main"} | {
        f"{kind} file:/{uri}/ {suite} main"
        for kind in ("deb", "deb-src") for uri in "ab" for suite in ("old", "new")}
    assert file != FILE or file.read_text().count("Suites: old new") == 4
    settles(box, ("absent", "deb file:/a old main", several))
    assert offered() == {"deb file:/c/ old main"}


def test_a_further_suite_joins_its_stanza(box):
    stanza = "Types: deb\nURIs: file:/a\nSuites: old\nComponents: main\nSigned-By: /k.gpg\n"
    write(FILE, stanza)
    settles(box, ("managed", "deb file:/a old main", "suites: [new, old]"))
    for arguments in "suites: a b", "types: [debs]", "suites: [a], dist: b", "suites: ','":
        assert run(box, ("managed", "deb file:/a old main", arguments)) == [(False, False)]
    assert FILE.read_text() == stanza.replace("old", "old new")


def test_a_file_that_apt_does_not_read_does_not_count(box):
    line = "deb file:/a old main"
    for name in "a.source", "a b.list", ".a.list":
        write(DIR / name, line + "\n")
        assert "would not read" in box.fails("pkgrepo.managed", line, file=str(DIR / name))
    assert offered() == set()
    settles(box, ("managed", line, f"file: {FILE}"))
    FILE.write_text("\ufeff" + FILE.read_text())
    assert "byte order mark" in box.fails("pkgrepo.managed", line)
