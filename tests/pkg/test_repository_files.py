"""pkgrepo changes only the repository that it names, and `clean` keeps what it wrote."""
import os
from pathlib import Path

import strangers
from box import sh, write
from pkg.tiny_packages import Key, become_rpm_system, clear_apt

LISTS = Path("/etc/apt/sources.list.d")


def apt_list(s, line):
    """Samples share one run, so each has addresses of its own."""
    s.comments()
    s.keep(f"deb{s.blanks(1)}file:{s.path}/other{s.blanks(1)}stable main{s.blanks()}")
    s.keep(f"deb-src file:{s.path} stable main # {s.text()}")
    if line:
        s.edit(line)
    s.keep(f"deb [arch=mips] file:{s.path} stable main")
    s.comments()
    return {"name": f"deb [arch=amd64] file:{s.path} stable main", "file": s.path, "refresh": False}


def apt_added(s):
    s.wanted = f"deb [arch=amd64] file:{s.path} stable main"
    return "pkgrepo.managed", apt_list(s, None)


def apt_enabled(s):
    s.unwanted = "#deb [arch=amd64]"
    return "pkgrepo.managed", apt_list(s, f"#deb [arch=amd64] file:{s.path}/ stable main")


def apt_component_removed(s):
    s.wanted = f"deb  [ arch=amd64 ]\tfile:{s.path}  stable\tcontrib  #  why"
    return "pkgrepo.absent", apt_list(s, s.wanted.replace("\tcontrib", " main\tcontrib"))


def test_apt_lists_keep_strangers_lines(box):
    clear_apt()
    strangers.check(box, [apt_added, apt_enabled, apt_component_removed])


def rpm_file(s, removed=False):
    s.path += "/all.repo"
    s.comments()
    s.keep("[first]", f"name{s.blanks()}={s.blanks()}{s.text()}")
    s.keep("baseurl=file:///a", "  file:///b")
    s.comments()
    (s.edit if removed else s.keep)("[ours]", "name = Mine", "#mirrorlist=file:///c",
                                    f"baseurl{s.blanks()}={s.blanks()}file:///ours")
    s.edit("gpgcheck = 0")
    s.keep(*s.random.choice([[], [""], ["", "", "; why"]]), "# about the last", "[last]",
           "baseurl=file:///d", "gpgcheck=0")
    s.comments()
    return {"name": "ours", "basedir": os.path.dirname(s.path)}


def rpm_changed(s):
    s.wanted = "gpgcheck = 1"
    return "pkgrepo.managed", {**rpm_file(s), "gpgcheck": 1, "priority": 5}


def rpm_removed(s):
    s.unwanted = "ours"
    return "pkgrepo.absent", rpm_file(s, removed=True)


def test_repo_files_keep_strangers_lines(box):
    become_rpm_system("dnf")
    strangers.check(box, [rpm_changed, rpm_removed])


def test_a_repository_in_two_files(box):
    repos = become_rpm_system("zypper")
    for name in "ab":
        write(repos / f"{name}.repo",
              "[one]\nbaseurl=http://ada:hunter22@old/\npassword=x\n[two]\n")
    states = box.apply("""
        first:
          pkgrepo.managed: [name: one, enabled: False, baseurl: 'http://new/', password: y1,
                            comments: [note]]
        again: {pkgrepo.managed: [name: one, enabled: False, comments: [note]]}
        lines: {pkgrepo.managed: [name: one, type: "a\\nenabled=1"]}""").states
    assert [(state["result"], bool(state["changes"])) for state in states.values()] == [
        (True, True), (True, False), (False, False)]
    assert "hunter22" not in str(states) and "y1" not in str(states)
    assert sh(f"cat {repos}/* | grep -c enabled=0") == "2"
    box.call("pkg.del_repo", "one")
    assert sh(f"cat {repos}/*") == "[two]\n[two]"


def test_apt_lines_that_repeat_fold_or_hold_a_password(box):
    clear_apt()
    write(LISTS / "a.list", "deb file:/a s main\ndeb file:/a s main contrib\n")
    line = "deb http://ada:hunter22@127.0.0.1/ s main"
    for name, arguments in [("deb file:/a s main", {"disabled": True}), (line, {}),
                            ("deb [arch=amd64]\nfile:/b s main\n", {})]:
        assert "hunter22" not in str(box.converge(
            "pkgrepo.managed", name, file=f"{LISTS}/a.list", refresh=False, **arguments))
    assert (LISTS / "a.list").read_text().splitlines() == [
        "# deb file:/a s main", "deb file:/a s contrib", line, "deb [arch=amd64] file:/b s main"]
    box.call("pkg.mod_repo", "deb file:/b s main", "disabled=True", "refresh=False")
    assert (LISTS / "a.list").read_text().endswith("# deb file:/b s main\n")


def test_keys_are_checked_and_shared_keyrings_keep_the_others(box):
    clear_apt()
    key, other = Key("demo"), Key("other")
    keyring = write("/etc/apt/keyrings/shared.gpg", other.binary)
    line = f"deb [signed-by={keyring}] file:/a s main"
    write(LISTS / "a.list", line + "\n")
    box.converge("pkgrepo.managed", line, key_text=key.armored, refresh=False)
    assert keyring.read_bytes() == other.binary + key.binary
    assert box.converge("pkgrepo.absent", "deb file:/gone s main", keyid=key.fingerprint,
                        refresh=False) == {"keyid": key.fingerprint}
    assert keyring.read_bytes() == other.binary
    box.tree({"key": key.armored})
    assert box.call("pkg.add_repo_key", "salt://key") is True
    assert os.listdir("/etc/apt/trusted.gpg.d") == [f"{key.fingerprint}.gpg"]
    assert box.call("pkg.del_repo_key", f"keyid={key.fingerprint}") == key.fingerprint
    assert os.listdir("/etc/apt/trusted.gpg.d") == []


def test_clean_keeps_lists_and_keys(box):
    clear_apt()
    key = Key("demo")
    box.tree({"key": key.armored})
    folders = [LISTS, "/etc/apt/keyrings", "/etc/apt/trusted.gpg.d"]
    sls = f"""
        {{% for options in '', '[signed-by=/etc/apt/keyrings/k.gpg]' %}}
        deb {{{{ options }}}} file:/{{{{ loop.index }}}} s main:
          pkgrepo.managed: [file: {LISTS}/r.list, key_url: 'salt://key', refresh: False]
        {{% endfor %}}
        clean:
          file.directory:
            - names: {[str(folder) for folder in folders]}
            - clean: True
            - require: [pkgrepo: '*']"""
    for _ in range(2):
        write(LISTS / "stray.list", "")
        assert box.apply(sls).status == 0
        assert [os.listdir(folder) for folder in folders] == [
            ["r.list"], ["k.gpg"], [f"{key.fingerprint}.gpg"]]


def test_disabling_a_component_keeps_the_others_of_its_line(box):
    clear_apt()
    write(LISTS / "a.list", "deb  file:/a s main contrib\n")
    box.converge("pkgrepo.managed", "deb file:/a s contrib", disabled=True, refresh=False)
    assert (LISTS / "a.list").read_text() == "deb  file:/a s main\n# deb file:/a s contrib\n"
