"""The pkg states and functions, with the real apt and dpkg."""
import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, wait_until, write
from pkg.tiny_packages import Key, change, clear_apt, deb, debs, log_calls, publish_debs, serving


@pytest.fixture(autouse=True)
def apt(box):
    clear_apt()


def machine():
    return sh("find /var/lib/dpkg/status /var/lib/apt /var/cache/apt /etc/apt -type f"
              " ! -name 'lock*' -printf '%p %C@\\n' | sort; ls -A /var/tmp | grep -v thin$ || :")


def converge(box, function, name, **arguments):
    return box.converge(function, name, watch=machine, **arguments)


def install(*files):
    sh(f"dpkg -i {' '.join(files)}")


def test_installed_brings_dependencies_and_leaves_recommendations_if_told(box):
    deb("demo-app", "1.0", "Depends: demo-lib", "Recommends: demo-extra")
    deb("demo-lib", "2.0")
    deb("demo-extra", "1.0")
    publish_debs(update=False)
    assert converge(box, "pkg.installed", "demo-app", install_recommends=False) == {
        "demo-app": change("", "1.0"), "demo-lib": change("", "2.0")}
    assert converge(box, "pkg.removed", "demo-app") == {"demo-app": change("1.0", "")}
    assert box.call("pkg.autoremove", "list_only=True") == ["demo-lib"]
    assert box.call("pkg.autoremove", "purge=True") == {"demo-lib": change("2.0", "")}
    assert converge(box, "pkg.purged", "demo-app") == {
        "installed": {}, "removed": {"demo-app": change("1.0", "")}}
    assert debs() == []


def test_versions_globs_ranges_and_epochs(box):
    files = [deb("demo-a", version) for version in ["1.9-1", "1.10-1", "2.0-1", "1:0.5-1"]]
    install(files[0])
    publish_debs()
    for wanted, old, new in [("1.*", None, None), (">1.9-1,<2", "1.9-1", "1.10-1"),
                             ("latest", "1.10-1", "1:0.5-1"), ("0.5-1", None, None),
                             ("2.*", "1:0.5-1", "2.0-1"), ("1.9-1", "2.0-1", "1.9-1")]:
        result = box.state("pkg.installed", "demo-a", version=wanted)
        assert result["result"] is True, result
        assert result["changes"] == ({"demo-a": change(old, new)} if old else {})
    assert not box.state("pkg.installed", "demo-a", version="1.0", allow_updates=True)["changes"]
    assert "have 1.9-1, 1.10-1, 2.0-1, 1:0.5-1" in box.fails("pkg.installed", "demo-a", version="7")


def test_bad_input_and_failures(box):
    install(deb("demo-a", "1.0"))
    deb("demo-broken", "1.0", "Depends: demo-lib", postinst="echo no luck >&2; exit 1")
    deb("demo-lib", "1.0")
    publish_debs()
    for pkgs, said in [(["--purge"], "not the name"), (["demo-a-"], "would remove"),
                       (["demo.li."], "Unable to locate"), (["x", "x"], "twice"),
                       ({"a": 1}, "must be a list"), ([["a"]], "neither")]:
        assert said in box.fails("pkg.installed", "some", pkgs=pkgs, refresh=False)
    assert "no repository" in box.fails("pkg.latest", "demo-nowhere")
    assert "not available" in box.fails("pkg.group_installed", "tools")
    assert debs() == ["demo-a 1.0 install installed"]
    result = box.state("pkg.installed", "demo-broken")
    assert (result["result"], result["changes"]) == (False, {"demo-lib": change("", "1.0")})


def test_virtual_and_foreign_packages(box):
    native = sh("dpkg --add-architecture mips; dpkg --print-architecture")
    deb("demo-postbox", "1.0", "Provides: demo-mailer, demo-real")
    deb("demo-real", "1.0")
    for arch in native, "mips":
        deb("demo-lib", "1.0", "Multi-Arch: same", arch=arch)
    publish_debs()
    assert list(converge(box, "pkg.installed", "demo-mailer")) == ["demo-postbox"]
    assert list(converge(box, "pkg.installed", "demo-real")) == ["demo-real"]
    pkgs = [f"demo-lib:{native}", {"demo-lib:mips": "1.*"}]
    assert set(converge(box, "pkg.installed", "x", pkgs=pkgs)) == {"demo-lib", "demo-lib:mips"}
    assert list(converge(box, "pkg.removed", "demo-lib:mips")) == ["demo-lib:mips"]


def test_holds(box):
    install(deb("demo-a", "1.0"), deb("demo-b", "1.0"))
    deb("demo-a", "2.0")
    publish_debs()
    assert converge(box, "pkg.held", "demo-a")["demo-a"]["changes"] == change("install", "hold")
    assert converge(box, "pkg.installed", "demo-a", version="2.0", update_holds=True) == {
        "demo-a": change("1.0", "2.0")}
    assert debs()[0] == "demo-a 2.0 hold installed"
    assert set(converge(box, "pkg.held", "demo-b", replace=True)) == {"demo-a", "demo-b"}
    assert list(converge(box, "pkg.unheld", "any", all=True)) == ["demo-b"]
    assert converge(box, "pkg.installed", "demo-a", hold=True) == {
        "demo-a": change("install", "hold")}
    assert box.call("pkg.get_selections", "state=hold") == {"hold": ["demo-a"]}
    assert box.call("pkg.unhold", "demo-a")["demo-a"]["changes"] == change("hold", "install")
    assert box.call("pkg.set_selections", "selection={purge: [demo-b]}") == {
        "demo-b": change("install", "purge")}
    assert converge(box, "pkg.installed", "demo-b") == {
        "purge_desired": {"demo-b": change("purge", "install")}}


def test_sources(box):
    install(deb("demo-b", "2.0"))
    box.tree({"a": Path(deb("demo-a", "1.0")).read_bytes()})
    with serving({"/b.deb": Path(deb("demo-b", "1.0")).read_bytes()}) as server:
        sources = [{"demo-a": "salt://a"}, {"demo-b": f"http://{server}/b.deb"}]
        assert converge(box, "pkg.installed", "x", sources=sources) == {
            "demo-a": change("", "1.0"), "demo-b": change("2.0", "1.0")}
    assert "gone.deb" in box.fails("pkg.installed", "x", test=True,
                                   sources=[{"demo-c": "salt://gone.deb"}])


def test_a_dry_run_sees_fresh_lists_without_changing_them(box):
    install(deb("demo-a", "1.0"), deb("demo-b", "1.0"), deb("demo-c", "1.0"))
    publish_debs()
    write("/etc/demo-a.conf", "mine\n")
    write("/etc/apt/apt.conf.d/hook", 'APT::Update::Post-Invoke {"date >>/etc/apt/hook";};\n')
    for name in "abc":
        deb(f"demo-{name}", "2.0")
    publish_debs(update=False)
    assert converge(box, "pkg.latest", "demo-a") == {"demo-a": change("1.0", "2.0")}
    assert Path("/etc/demo-a.conf").read_text() == "mine\n"
    assert box.call("pkg.list_upgrades") == {"demo-b": "2.0", "demo-c": "2.0"}
    assert list(converge(box, "pkg.uptodate", "x", pkgs=["demo-b"])) == ["demo-b"]
    assert list(converge(box, "pkg.uptodate", "x", refresh=True)) == ["demo-c"]


def test_fromrepo_downloaded_and_reinstall(box):
    key = Key("demo")
    write("/etc/apt/trusted.gpg.d/demo.gpg", key.binary)
    for suite, version in ("stable", "1.0"), ("next", "2.0"):
        deb("demo-a", version, into=f"/srv/{suite}")
        key.sign(f"/srv/{suite}", suite)
        write(f"/etc/apt/sources.list.d/{suite}.list", f"deb copy:/srv/{suite} {suite} main\n")
    assert converge(box, "pkg.latest", "demo-a", fromrepo="stable") == {
        "demo-a": change("", "1.0")}
    assert converge(box, "pkg.downloaded", "demo-a", version="2.0") == {
        "demo-a": change("1.0", "1.0,2.0")}
    assert list(box.call("pkg.list_downloaded")["demo-a"]) == ["1.0", "2.0"]
    assert box.state("pkg.installed", "demo-a", version="1.0", reinstall=True)["changes"] == {
        "demo-a": change("1.0", "1.0")}


def test_nothing_to_do_starts_nothing_and_a_run_refreshes_once(box):
    install(deb("demo-a", "1.0"))
    for name in "bcd":
        deb(f"demo-{name}", "1.0")
    publish_debs(update=False)
    calls = log_calls("apt-get", "apt-cache", "apt-mark", "dpkg-query", "dpkg-deb")
    assert box.apply("""
        {% for n in range(30) %}
        s{{ n }}: {pkg.installed: [name: demo-a, version: '>=1', hold: False]}
        {% endfor %}""").status == 0
    assert calls() == []
    assert box.apply("""
        demo-b: pkg.installed
        demo-c: {pkg.latest: [refresh: True]}
        /etc/apt/sources.list.d/more.list: {file.managed: [contents: '# more']}
        demo-d: pkg.installed""").status == 0
    verbs = [word for call in calls() for word in call.split() if word in ("update", "install")]
    assert verbs == ["update", "install", "install", "update", "install"]


def test_waits_for_the_lock(box):
    deb("demo-a", "1.0")
    publish_debs()
    calls = log_calls("apt-get")
    lock = os.open("/var/lib/dpkg/lock-frontend", os.O_RDWR | os.O_CREAT)
    fcntl.lockf(lock, fcntl.LOCK_EX)
    run = box.spawn(THINCTL, "-c", CONFIG, "--local", "pkg.install", "demo-a",
                    stdout=subprocess.DEVNULL)
    wait_until(lambda: len(calls()) >= 2)
    os.close(lock)
    assert run.wait() == 0
    assert debs() == ["demo-a 1.0 install installed"]


def test_functions(box):
    deb("demo-a", "1.0", "Section: misc")
    deb("demo-a", "2.0")
    deb("demo-b", "1.0")
    publish_debs(update=False)
    assert True in box.call("pkg.refresh_db").values()
    assert box.call("pkg.install", "pkgs=[demo-a: '1.0', demo-b]") == {
        "demo-a": change("", "1.0"), "demo-b": change("", "1.0")}
    assert box.call("pkg.version", "demo-*") == {"demo-a": "1.0", "demo-b": "1.0"}
    assert box.call("pkg.version", "demo-x") == ""
    assert box.call("pkg.list_pkgs", "versions_as_list=True")["demo-a"] == ["1.0"]
    assert box.call("pkg.latest_version", "demo-a", "demo-b") == {"demo-a": "2.0", "demo-b": ""}
    assert box.call("pkg.upgrade_available", "demo-a") is True
    assert box.call("pkg.list_repo_pkgs", "demo-*") == {"demo-a": ["2.0", "1.0"], "demo-b": ["1.0"]}
    assert box.call("pkg.owner", "/etc/demo-a.conf", "/w") == {
        "/etc/demo-a.conf": "demo-a", "/w": ""}
    assert box.call("pkg.file_list", "demo-b")["files"] == ["/.", "/etc", "/etc/demo-b.conf"]
    assert box.call("pkg.info_installed", "demo-a", "attr=group,description") == {
        "demo-a": {"group": "misc", "description": "demo\n in two lines\n"}}
    assert box.call("pkg.file_dict", "demo-b")["packages"]["demo-b"][-1] == "/etc/demo-b.conf"
    assert box.call("pkg.normalize_name", "demo-a:all") == "demo-a"
    assert box.call("pkg.available_version", "demo-a") == "2.0"
    assert box.call("pkg.hold", "demo-a")["demo-a"]["changes"] == change("install", "hold")
    assert box.call("pkg.update") == {}
    assert "is held" in box.local("pkg.purge", "demo-a").said
    assert box.call("pkg.upgrade", "update_holds=True") == {"demo-a": change("1.0", "2.0")}
    box.call("pkg.unhold", "demo-a")
    assert set(box.call("pkg.remove", "demo-a,demo-b")) == {"demo-a", "demo-b"}
    assert box.call("pkg.list_pkgs", "removed=True") == {"demo-a": "2.0", "demo-b": "1.0"}


def test_debconf(box):
    data = {"demo/name": {"type": "string", "value": "two words"},
            "demo/on": {"type": "boolean", "value": True},
            "demo/secret": {"type": "password", "value": "hunter2"}}

    def answers():
        return sh("cat /var/cache/debconf/*.dat | cksum")

    assert box.converge("debconf.set", "demo", data=data, watch=answers) == {
        "demo/name": "two words", "demo/on": "true", "demo/secret": "(password hidden)"}
    assert "type and a value" in box.fails("debconf.set", "demo", data={"demo/x": 1})
    assert "single line" in box.fails(
        "debconf.set", "demo", data={"demo/x": {"type": "string", "value": "a\nb"}})
    assert "Unknown type" in box.fails(
        "debconf.set", "demo", data={"demo/x": {"type": "strnig", "value": "a"}})
    assert box.state("debconf.set", "demo", data={"demo/on": {"type": "boolean", "value": "False"}}
                     )["changes"] == {"demo/on": "false"}
    box.tree({"answers": "other other/port \\\nstring {{ port }}\nother other/port seen true\n"})
    arguments = {"source": "salt://answers", "template": "jinja", "context": {"port": 80}}
    assert [box.state("debconf.set_file", "x", test=test, **arguments)["result"]
            for test in (True, False, True)] == [None, True, True]
    assert box.call("debconf.set", "other", "other/text", "string", "a", "b") is True
    assert box.call("debconf.show", "other") == [
        ["other/port", "string", "80"], ["other/text", "string", "a b"]]
    assert box.call("debconf.set_template", "salt://answers", "jinja", "{port: 81}", "{}") is True
    assert box.call("debconf.get_selections")["other"][0] == ["other/port", "string", "81"]


def test_a_plan_with_pending_packages_holds_until_the_repository_changes(box):
    deb("demo-app", "1.0", "Depends: demo-lib")
    deb("demo-lib", "1.0")
    publish_debs()
    box.tree({"t.sls": "demo-app: pkg.latest"})
    for newer, status in [("2.0", 20), (None, 0)]:
        assert box.local("state.apply", "t", "--save-plan", "/run/p.plan").status == 0
        if newer:
            deb("demo-app", newer, "Depends: demo-lib")
            publish_debs()
        run = box.thinctl("--apply-plan", "/run/p.plan")
        assert run.status == status, run.said
        assert len(debs()) == (0 if newer else 2)
