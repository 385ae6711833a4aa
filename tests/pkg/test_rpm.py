"""The pkg and pkgrepo states with the real dnf and zypper."""
from pathlib import Path

import pytest

from box import sh, write
from pkg.tiny_packages import REPO, become_rpm_system, change, log_calls, rpm, rpms

both = pytest.mark.parametrize("manager", ["dnf", "zypper"])
# Debian's package of the real plugin cannot be installed beside zypper.
VERSIONLOCK = r"""
    #!/bin/sh
    touch /run/locks
    for name; do :; done
    case "$*" in
    *'versionlock list') cat /run/locks ;;
    *' add '*) rpm -q --qf '%{NAME}-0:%{VERSION}-%{RELEASE}.*\n' $name >>/run/locks ;;
    *' delete '*) sed -i "/^$name-[0-9]*:/d" /run/locks ;;
    *--disableplugin=versionlock*) exec /usr/bin/dnf "$@" ;;
    *) exec /usr/bin/dnf $(sed 's/\(.*\)-[0-9]*:.*/--exclude=\1/' /run/locks) "$@" ;;
    esac
    """


def publish(repos, options=""):
    sh(f"createrepo_c {options} {REPO}")
    write(repos / "demo.repo", f"[demo]\nname=Demo\nbaseurl=file://{REPO}\ngpgcheck=0\nenabled=1\n")


def changes(box, function, name, **arguments):
    result = box.state(function, name, **arguments)
    assert result["result"] is True, result["comment"]
    return result["changes"]


@both
def test_packages(box, manager):
    repos = become_rpm_system(manager)
    sh(f"rpm -i {rpm('base', '1.0')}")  # zypper fails once it has emptied the database
    for version in "1.9", "1.10", "2.0":
        rpm("demo-a", version, "Provides: demo-virtual")
    publish(repos)
    assert box.converge("pkg.installed", "demo-a.noarch", version="1.*", watch=rpms) == {
        "demo-a": change("", "1.10-1")}
    assert changes(box, "pkg.installed", "demo-virtual") == {}
    assert box.call("pkg.list_upgrades", "refresh=False") == {"demo-a": "2.0-1"}
    assert changes(box, "pkg.latest", "demo-a") == {"demo-a": change("1.10-1", "2.0-1")}
    assert changes(box, "pkg.installed", "demo-a", version="1.9", refresh=False) == {
        "demo-a": change("2.0-1", "1.9-1")}
    write("/opt/demo-a", "altered")
    assert "md5sum" in box.call("pkg.verify", "demo-a")["/opt/demo-a"]["mismatch"]
    assert changes(box, "pkg.installed", "demo-a", pkg_verify=True, refresh=False) == {
        "demo-a": change("1.9-1", "1.9-1")}
    assert Path("/opt/demo-a").read_text() == "1.9\n"
    assert changes(box, "pkg.uptodate", "all") == {"demo-a": change("1.9-1", "2.0-1")}
    assert "demo-gone" in box.fails("pkg.installed", "demo-gone", refresh=False)
    assert "have none" in box.fails("pkg.installed", "demo-gone", version="1", refresh=False)
    assert changes(box, "pkg.removed", "demo-a", version="1.9") == {}
    assert box.converge("pkg.purged", "demo-a", watch=rpms) == {"demo-a": change("2.0-1", "")}


@both
def test_sources_holds_and_functions(box, manager):
    repos = become_rpm_system(manager)
    write("/usr/local/bin/dnf", VERSIONLOCK).chmod(0o755)
    box.tree({"a": Path(rpm("demo-a", "1.0")).read_bytes()})
    rpm("demo-a", "2.0")
    rpm("demo-b", "1.0", "Epoch: 3")
    publish(repos)
    assert changes(box, "pkg.installed", "x", sources=[{"demo-a": "salt://a"}], skip_verify=True,
                   hold=True) == {"demo-a": change("", "1.0-1\nhold")}
    assert changes(box, "pkg.held", "demo-a") == {}
    box.fails("pkg.installed", "demo-a", version="2.0", refresh=False)
    assert changes(box, "pkg.installed", "demo-a", version="2.0", update_holds=True,
                   refresh=False) == {"demo-a": change("1.0-1", "2.0-1")}
    assert changes(box, "pkg.installed", "x", sources=[{"demo-a": "salt://a"}],
                   allow_updates=True) == {}
    assert list(changes(box, "pkg.unheld", "demo-a")) == ["demo-a"]
    assert box.call("pkg.list_holds") == []
    assert box.call("pkg.install", "demo-b", "version=1.0") == {"demo-b": change("", "3:1.0-1")}
    assert box.call("pkg.owner", "/opt/demo-b", "/w") == {"/opt/demo-b": "demo-b", "/w": ""}
    assert box.render("{% for path in '/opt/demo-b', '/w', '/gone' %}"
                      "{{ salt['pkg.which'](path) }} {% endfor %}").split() == [
        "demo-b", "None", "False"]
    assert box.call("pkg.file_list", "demo-b")["files"] == ["/opt/demo-b"]
    assert box.call("pkg.info_installed", "demo-b", "attr=epoch,license") == {
        "demo-b": {"epoch": "3", "license": "MIT"}}
    calls = log_calls("rpm", manager)
    assert box.apply("""
        {% for n in range(30) %}
        s{{ n }}: {pkg.installed: [name: demo-a]}
        {% endfor %}""").status == 0
    assert len([call for call in calls() if "--eval" not in call]) == 1


def test_zypper_holds_a_version(box):
    become_rpm_system("zypper")
    for version in "1.0", "2.0":
        box.converge("pkg.held", "demo-a", version=version, watch=lambda: sh("zypper locks"))
    assert sh("grep -c solvable_name /etc/zypp/locks") == "1"


def become_dnf5_system():
    repos = become_rpm_system("dnf")
    write("/run/locks", "Package name: demo-a\nevr != 1.5-1\n\n")
    sh(f"cp {Path(__file__).with_name('dnf5-stand-in')} /usr/local/bin/dnf5;"
       " ln -s dnf5 /usr/local/bin/dnf; mkdir -p /var/cache/dnf; ln -s dnf /var/cache/libdnf5")
    return repos


def test_dnf5_packages(box):
    repos = become_dnf5_system()
    sh(f"rpm -i {rpm('demo-1.x', '1.0')}")
    rpm("demo-a", "1.0")
    publish(repos)
    assert list(changes(box, "pkg.installed", "demo-a", disableexcludes="all", hold=True)) == [
        "demo-a"]
    calls = Path("/run/dnf5-calls").read_text()
    assert "--setopt=disable_excludes=* install demo-a" in calls and "--quiet" not in calls
    assert "versionlock add demo-a" in calls
    assert "demo-a is held" in box.fails("pkg.removed", "demo-a")
    assert "go as well: demo-1.x\n" in box.state("pkg.installed", "demo-new", test=True)["comment"]
    sh(f"cd /var/cache; rm libdnf5; mkdir libdnf5; cp {rpm('demo-b', '1.0')} libdnf5")
    assert "demo-b" in box.call("pkg.list_downloaded")


def test_dnf5_overrides(box):
    repos = become_dnf5_system()
    write(repos / "a.repo", "[one]\nname=1\nmetalink=file:///m\n[two]\nbaseurl=file:///b\n")
    own = write("/etc/dnf/repos.override.d/99-own.repo", "[one]\nenabled=0\n[on]\nenabled=0\n")
    write("/usr/share/dnf5/repos.override.d/99-own.repo", "[*]\npriority=1\n")
    write("/usr/share/dnf5/repos.override.d/10-all.repo", "[*]\nenabled=0\n")
    assert box.call("pkg.get_repo", "two") == {
        "baseurl": "file:///b", "enabled": "0", "file": f"{repos}/a.repo"}
    assert box.converge("pkgrepo.managed", "one", baseurl="file:///a", watch=own.read_text) == {
        "enabled": change("0", "1"), "metalink": change("file:///m", None),
        "baseurl": change(None, "file:///a")}
    assert own.read_text() == "[one]\nenabled=1\n[on]\nenabled=0\n"
    assert "10-all.repo overrides the setting enabled" in box.fails("pkgrepo.managed", "two")


def test_zypper_answers_although_it_skips_a_repository(box):
    repos = become_rpm_system("zypper")
    sh(f"rpm -i {rpm('demo-a', '1.0')}")
    rpm("demo-a", "2.0")
    publish(repos)
    box.call("pkg.refresh_db")
    write(repos / "gone.repo", "[gone]\nbaseurl=file:///gone\nenabled=1\n")
    assert sh("zypper -n --no-refresh list-updates >/dev/null 2>&1 || echo $?") == "106"
    assert box.call("pkg.list_upgrades", "refresh=False") == {"demo-a": "2.0-1"}
    assert changes(box, "pkg.latest", "demo-a", refresh=False) == {
        "demo-a": change("1.0-1", "2.0-1")}


@pytest.mark.parametrize("manager", ["dnf", "dnf5", "zypper"])
def test_advisories(box, manager):
    repos = become_dnf5_system() if manager == "dnf5" else become_rpm_system(manager)
    sh(f"rpm -i {rpm('demo-a', '1.0')}")
    rpm("demo-a", "2.0")
    publish(repos)
    write("/run/updateinfo.xml", """
        <updates><update from="demo" status="stable" type="security" version="1">
          <id>DEMO-1</id><title>fix</title><issued date="2020-01-01 00:00:00"/>
          <pkglist><collection><package name="demo-a" epoch="0" version="2.0" release="1"
            arch="noarch"><filename>a.rpm</filename></package></collection></pkglist>
        </update></updates>""")
    sh(f"modifyrepo_c /run/updateinfo.xml {REPO}/repodata")
    box.call("pkg.refresh_db")
    assert changes(box, "pkg.patch_downloaded", "DEMO-1") == {}
    assert rpms() == ["demo-a 1.0"]
    assert box.converge("pkg.patch_installed", "DEMO-1", watch=rpms) == {
        "demo-a": change("1.0-1", "2.0-1")}
    assert "DEMO-2" in box.fails("pkg.patch_installed", "DEMO-2")


def test_dnf_group(box):
    repos = become_rpm_system("dnf")
    kinds = {"a": "mandatory", "b": "default", "c": "optional"}
    for name in kinds:
        rpm(f"demo-{name}", "1.0")
    members = "".join(f'<packagereq type="{kind}">demo-{name}</packagereq>'
                      for name, kind in kinds.items())
    write("/run/comps.xml", "<comps><group><id>tools</id><name>Demo Tools</name>"
          f"<packagelist>{members}</packagelist></group></comps>")
    publish(repos, "-g /run/comps.xml")
    assert set(box.converge("pkg.group_installed", "Demo Tools", skip=["demo-b"],
                            include=["demo-c"], watch=rpms)) == {"demo-a", "demo-c"}
    assert "mandatory" in box.fails("pkg.group_installed", "tools", skip=["demo-a"])
    assert "no group" in box.fails("pkg.group_installed", "nothing")


@both
def test_a_new_repository_is_used(box, manager):
    repos = become_rpm_system(manager)
    rpm("demo-a", "1.0")
    sh(f"createrepo_c {REPO}")
    arguments = {"humanname": "Demo", "baseurl": f"file://{REPO}/", "gpgcheck": 0}

    def files():
        return sh(f"grep -r . {repos} || :")

    assert box.converge("pkgrepo.managed", "demo", watch=files, **arguments) == {"repo": "demo"}
    assert (repos / "demo.repo").read_text() == (
        f"[demo]\nbaseurl=file://{REPO}/\ngpgcheck=0\nname=Demo\nenabled=1\n\n")
    assert list(changes(box, "pkg.installed", "demo-a", fromrepo="demo")) == ["demo-a"]
    assert changes(box, "pkgrepo.managed", "demo", **arguments) == {}
    assert box.call("pkg.get_repo", "demo")["name"] == "Demo"
    assert "baseurl" in box.fails("pkgrepo.managed", "other")
    assert "cannot be the ID" in box.fails("pkgrepo.managed", "../x", baseurl="file:///x")
    assert box.converge("pkgrepo.absent", "demo", watch=files) == {"repo": "demo"}
    assert list(repos.iterdir()) == []


def test_a_shared_file_changes_only_where_it_must(box):
    path = write(become_rpm_system("dnf") / "all.repo", """
        # header
        [one]
        name = One
        baseurl = file:///one
        gpgkey=file:///a
          file:///b
        # old note

        [two]
        baseurl = file:///two""")
    changed = box.converge("pkgrepo.managed", "one", humanname="One", mirrorlist="file:///list",
                           gpgkey=["file:///a", "file:///b"], comments=["#new note"],
                           enabled=False, watch=path.read_text)
    assert changed["baseurl"] == change("file:///one", None)
    assert path.read_text() == (
        "# header\n[one]\nname = One\ngpgkey=file:///a\n  file:///b\n# new note\n"
        "mirrorlist=file:///list\nenabled=0\n\n[two]\nbaseurl = file:///two")
    box.call("pkg.del_repo", "one")
    assert path.read_text() == "# header\n\n[two]\nbaseurl = file:///two"
