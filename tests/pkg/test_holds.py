"""Held packages stay where they are, and what goes without being named is foretold."""
from pathlib import Path

import pytest

from box import sh, write
from pkg.test_pacman import become_arch_linux, package, publish as publish_for_pacman
from pkg.test_rpm import VERSIONLOCK, publish as publish_rpms
from pkg.tiny_packages import (become_rpm_system, change, clear_apt, deb, debs, publish_debs, rpm,
                               rpms)


def apt(needs):
    clear_apt()
    files = {key: deb(*key, *[f"Depends: {need}" for need in needs[key]]) for key in needs}
    sh(f"dpkg -i {files['demo-lib', '1']} {files['demo-held', '1']} {files['demo-user', '1']}")
    publish_debs()
    sh("apt-mark hold demo-held")
    return files, debs


def rpm_system(manager, needs):
    repos = become_rpm_system(manager)
    write("/usr/local/bin/dnf", VERSIONLOCK).chmod(0o755)
    files = {key: rpm(*key, *[f"Requires: {need.replace('(', '').replace(')', '')}"
                              for need in needs[key]]) for key in needs}
    sh(f"rpm -i {files['demo-lib', '1']} {files['demo-held', '1']} {files['demo-user', '1']}")
    publish_rpms(repos)
    sh("dnf versionlock add demo-held" if manager == "dnf" else
       "zypper addlock demo-held; zypper refresh")
    return files, rpms


def pacman(needs):
    become_arch_linux("IgnorePkg = demo-h*")
    files = {(name, version): package(name, f"{version}-1", *[
        "depend = " + need.replace(" (>= ", ">=").rstrip(")") for need in needs[name, version]])
        for name, version in needs}
    publish_for_pacman(files["demo-held", "2"], files["demo-new", "1"])
    sh("pacman -Sy; pacman -U --noconfirm "
       f"{files['demo-lib', '1']} {files['demo-held', '1']} {files['demo-user', '1']}")
    return files, lambda: sh("pacman -Q")


@pytest.mark.parametrize("manager", ["apt", "dnf", "zypper", "pacman"])
def test_a_hold_yields_only_when_told_to(box, manager):
    needs = {("demo-lib", "1"): [], ("demo-held", "1"): ["demo-lib"],
             ("demo-held", "2"): ["demo-lib"], ("demo-user", "1"): ["demo-held"],
             ("demo-new", "1"): ["demo-held (>= 2)"]}
    files, installed = (apt(needs) if manager == "apt" else pacman(needs) if manager == "pacman"
                        else rpm_system(manager, needs))
    before = installed()
    sls = f"""
        version: {{pkg.installed: [name: demo-held, version: '2*', refresh: False, force_yes: 1]}}
        source: {{pkg.installed: [sources: [demo-held: {files['demo-held', '2']}], refresh: False]}}
        dependency: {{pkg.installed: [name: demo-new, refresh: False]}}
        removed: {{pkg.removed: [name: demo-held]}}
        dependent: {{pkg.purged: [name: demo-lib, force_yes: True]}}
        {{% if {manager != 'dnf'} %}}
        latest: {{pkg.latest: [name: demo-held, refresh: False]}}
        listed: {{pkg.uptodate: [pkgs: [demo-held]]}}
        {{% endif %}}
        everything: pkg.uptodate"""
    for test in True, False:
        states = box.apply(sls, f"test={test}").states
        assert states.pop("everything")["result"] is True
        for state in states.values():
            assert (state["result"], state["changes"]) == (False, {}), state
            assert "held" in state["comment"].replace("demo-held", ""), state
        assert installed() == before

    states = box.apply("""
        {% for name in 'first', 'again' %}
        {{ name }}: {pkg.uptodate: [update_holds: True]}
        {% endfor %}
        still: {pkg.removed: [name: demo-held]}
        consent: {pkg.removed: [pkgs: [demo-held, demo-user], update_holds: True]}""").states
    assert [(state["result"], sorted(state["changes"])) for state in states.values()] == [
        (True, ["demo-held"]), (True, []), (False, []), (True, ["demo-held", "demo-user"])], states


def test_a_state_that_sets_hold_moves_its_own_packages(box):
    apt({("demo-lib", "1"): [], ("demo-held", "1"): [], ("demo-held", "2"): [],
         ("demo-held", "3"): [], ("demo-user", "1"): [], ("demo-new", "1"): ["demo-held (>= 3)"]})
    states = box.apply("""
        none: {pkg.installed: [name: demo-held, hold: null]}
        own: {pkg.installed: [name: demo-held, version: 2, hold: True, refresh: False]}
        other: {pkg.installed: [name: demo-new, hold: True, refresh: False]}
        wrong: {pkg.held: [name: demo-held, version: 1]}
        told: {pkg.installed: [name: demo-new, update_holds: True, refresh: False]}""").states
    assert [state["result"] for state in states.values()] == [True, True, False, False, True]
    assert debs()[0] == "demo-held 3 hold installed"
    states = box.apply("""
        release: {pkg.unheld: [name: demo-held]}
        remove: {pkg.removed: [name: demo-held]}""", "test=True").states
    assert states["remove"]["result"] is None
    assert states["remove"]["changes"]["demo-new"] == change("1", "")


def test_removals_that_were_not_named_are_foretold_and_reported(box):
    clear_apt()
    sh(f"dpkg -i {deb('demo-old', '1')} {deb('demo-x', '1')} {deb('demo-y', '1')}")
    sh(f"dpkg --unpack {deb('demo-half', '1')}")
    deb("demo-new", "1", "Conflicts: demo-old")
    publish_debs(update=False)
    sls = f"""
        demo-half: pkg.removed
        demo-new: pkg.installed
        demo-x: {{pkg.removed: [pkgs: []]}}
        demo-*y: pkg.removed
        misnamed: {{pkg.installed: [sources: [demo-x: {deb('demo-z', '1', into='/w')}]]}}"""
    for test in True, False:
        states = box.apply(sls, f"test={test}").states
        assert [sorted(state["changes"]) for state in states.values()] == [
            ["demo-half"], ["demo-new", "demo-old"], [], ["demo-y"], []], states
        assert "as well: demo-old" in states["demo-new"]["comment"]
        assert "holds the package demo-z" in states["misnamed"]["comment"]


def test_nothing_is_up_to_date_by_lists_that_could_not_be_refreshed(box):
    clear_apt()
    sh(f"dpkg -i {deb('demo-a', '1')}")
    write("/etc/apt/apt.conf.d/retries", 'Acquire::Retries "0";\n')
    write("/etc/apt/sources.list", "deb http://127.0.0.1:9/ stable main\n")
    states = box.apply("""
        latest: {pkg.latest: [name: demo-a]}
        all: {pkg.uptodate: [refresh: True]}
        stale: {pkg.latest: [name: demo-a, refresh: False]}""").states
    assert [state["result"] for state in states.values()] == [False, False, True]
    assert "Failed to fetch" in states["all"]["comment"]


@pytest.mark.parametrize("manager", ["dnf", "pacman"])
def test_a_database_that_cannot_be_read_is_not_empty(box, manager):
    if manager == "dnf":
        become_rpm_system(manager)
        Path("/var/lib/rpm/rpmdb.sqlite").write_text("damaged" * 1000)
    else:
        become_arch_linux("DBPath = /gone")
    assert "error:" in box.fails("pkg.removed", "demo-a")
