"""Neighbouring pkg.installed states share a transaction, and nothing else shows it."""
import json
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from bundle.support import build, run_bundle
from pkg import test_pacman, test_rpm
from pkg.tiny_packages import (become_rpm_system, change, clear_apt, deb, debs, log_calls,
                               publish_debs, rpm, rpms)
from transport.support import Background


def sls(*states, function="pkg.installed"):
    """A state is a package's short name, that with its arguments, or a dict of whole states."""
    tree = {}
    for state in states:
        if isinstance(state, dict):
            tree.update(state)
            continue
        name, arguments = (state, {}) if isinstance(state, str) else state
        tree[name] = {function: [{key: value} for key, value in
                                 {"name": f"demo-{name}", **arguments}.items()]}
    return json.dumps(tree)


def demo(name, *fields, version="1", **more):
    return deb(f"demo-{name}", version, *fields, **more)


def outcome(run):
    """What apt says of a failure names its temporary files, so only success has a comment."""
    return [(result["__id__"], result["result"], result["changes"],
             result["result"] and result["comment"])
            for result in sorted(run.value.values(), key=lambda result: result["__run_num__"])]


class Apt:
    def __init__(self, box):
        self.box = box
        clear_apt()
        self.calls = log_calls("apt-get")

    def installs(self, simulated=False):
        return [line.partition(" install -- ")[2].replace("demo-", "") for line in self.calls()
                if " install -- " in line and ("--simulate" in line) == simulated]

    def compare(self, *states, function="pkg.installed", **settings):
        """Runs one by one, and again from the same start with shortcuts. Returns the results."""
        publish_debs()
        sh("cp -a /var/lib/dpkg/status /run/start; rm -f /var/lib/apt/extended_states")
        seen = []
        for shortcuts in False, True:
            sh("cp /run/start /var/lib/dpkg/status; rm -f /var/lib/apt/extended_states")
            write("/run/calls", "")
            self.box.configure(shortcuts=shortcuts, **settings)
            run = self.box.apply(sls(*states, function=function))
            # dpkg keeps a record of a half-installed package that was removed again.
            packages = [line for line in debs() if not line.endswith("config-files")]
            seen.append((outcome(run), run.status, packages, sh("apt-mark showauto")))
            assert shortcuts or all(" " not in names for names in self.installs())
        assert seen[1] == seen[0]
        return run.states


@pytest.fixture
def apt(box):
    return Apt(box)


def brought(states):
    return {name: " ".join(sorted(result["changes"])).replace("demo-", "")
            for name, result in states.items()}


def test_each_state_reports_what_it_would_have_brought(apt):
    sh(f"dpkg -i {demo('there')}")
    demo("a", "Depends: demo-lib (>= 1), demo-there | demo-x", "Recommends: demo-nice")
    demo("b", "Depends: demo-lib, demo-c", "Suggests: demo-d")
    demo("lib", "Pre-Depends: demo-deep")
    for name in "c", "d", "e", "f", "g", "deep", "nice", "x":
        demo(name)
    demo("d", version="2")
    states = apt.compare(
        ("a", {"refresh": True}), "there", "b", "c", ("d", {"version": "1", "hold": False}),
        ("more", {"names": ["demo-e", "demo-f"]}), ("last", {"pkgs": ["demo-a", "demo-g"]}),
        {"heard": {"test.succeed_with_changes": [{"onchanges": ["b"]}]},
         "unheard": {"test.succeed_with_changes": [{"onchanges": ["c"]}]}})
    assert apt.installs() == ["a b d=1 e f g"]
    assert len(apt.installs(simulated=True)) == 2
    assert brought(states) == {"a": "a deep lib nice", "there": "", "b": "b c", "c": "", "d": "d",
                               "more": "f", "last": "g", "heard": "testing", "unheard": ""}
    assert sh("apt-mark showauto").split() == ["demo-c", "demo-deep", "demo-lib", "demo-nice"]


def test_choices_are_made_as_they_would_be_one_by_one(apt):
    demo("a", "Depends: demo-x | demo-y")
    demo("b", "Depends: demo-mailer")
    demo("c", "Depends: demo-lib")
    demo("d", "Recommends: demo-rival")
    demo("e", "Conflicts: demo-rival, demo-a")
    demo("post1", "Provides: demo-mailer", "Priority: important")
    demo("post2", "Provides: demo-mailer", "Priority: optional")
    demo("real", "Provides: demo-virtual")
    demo("lib", version="2")
    for name in "x", "y", "lib", "rival":
        demo(name)
    assert brought(apt.compare("a", "y", "b", "post2", "real", "virtual")) == {
        "a": "a x", "y": "y", "b": "b post1", "post2": "post2", "real": "real", "virtual": ""}
    sh("dpkg --purge $(dpkg-query -W -f '${Package} ' 'demo-*')")
    states = apt.compare("a", "c", ("lib", {"version": "1"}), "d", "e", "y")
    assert states["lib"]["changes"] == {"demo-lib": change("2", "1")}
    assert brought(states)["e"] == "a e rival"


def test_upgrades_and_holds(apt):
    sh(f"dpkg -i {demo('old')} {demo('kept')} {demo('held')}; apt-mark hold demo-held")
    for name, needed in ("b", "old"), ("d", "kept"), ("f", "held"):
        demo(needed, version="2")
        demo(name, f"Depends: demo-{needed} (>= 2)")
    for name in "a", "c", "e":
        demo(name)
    states = apt.compare("a", "b", "c", ("kept", {"version": "1"}), "d", "e", "f")
    assert apt.installs() == ["a b c", "d e"]
    assert brought(states)["b"] == "b old" and "is held" in states["f"]["comment"]


def test_latest(apt):
    sh(f"dpkg -i {demo('a')} {demo('b')} {demo('c')} {demo('d')}")
    demo("a", "Depends: demo-b (>= 2), demo-lib", version="2")
    for name in "b", "d", "e", "lib":
        demo(name, version="2")
    states = apt.compare("a", "b", "c", "d", "e", "nowhere", function="pkg.latest")
    assert apt.installs() == ["a d e"]
    assert brought(states) == {"a": "a b lib", "b": "", "c": "", "d": "d", "e": "e", "nowhere": ""}


def test_a_rollback_and_an_approved_run_see_each_state(apt, box):
    demo("a")
    demo("b")
    publish_debs()
    box.tree({"t.sls": sls("a", "b")})
    assert box.local("--save-plan=/w/plan", "state.apply", "t").status == 0
    states = box.local("--apply-plan=/w/plan", "--rollback").states
    assert apt.installs() == ["a b"] and brought(states) == {"a": "a", "b": "b"}
    assert states["b"]["warnings"] == states["a"]["warnings"]


def test_a_bundles_packages(apt, box):
    demo("a", "Depends: demo-lib", into="/w/debs")
    demo("b", into="/w/debs")
    demo("lib", into="/w/debs")
    box.tree({"t.sls": sls("a", "b")})
    build("t", "--packages=/w/debs")
    assert brought(run_bundle().states) == {"a": "a lib", "b": "b"}
    assert apt.installs() == ["a b"]


def test_whatever_could_tell_the_difference_keeps_states_apart(apt):
    for name in [*"abcdefghijklmnop", "x-keyring"]:
        demo(name)
    states = apt.compare(
        {"bad": {"test.fail_without_changes": []}, "good": {"test.succeed_with_changes": []}},
        "a", ("b", {"watch": ["good"]}), ("c", {"require": ["b"]}),
        ("d", {"unless": "dpkg -s demo-e"}), "e", ("f", {"require": ["bad"]}),
        "g", ("h", {"install_recommends": False}), ("i", {"retry": {"attempts": 2}}),
        ("j", {"refresh": False}), "k", ("l", {"failhard": True}), "x-keyring",
        "m", ("n", {"aggregate": False}),
        {"needy": {"test.nop": [{"require": ["p", "o"]}]}}, "o", "p")
    assert apt.installs() == ["a b", "c", "d", "e", "g", "h", "i", "j", "k l", "x-keyring", "m",
                              "n", "p o"]
    assert states["f"]["result"] is False


def test_prereq_and_sls_id(apt):
    for name in "a", "b", "c":
        demo(name)
    apt.compare("a", "b", "c", {"before": {"test.succeed_with_changes": [{"prereq": ["b"]}]}})
    assert apt.installs() == ["a", "b c"]
    sh("dpkg --purge demo-a demo-b demo-c")
    apt.box.configure(state_aggregate=True)
    assert list(apt.box.local("state.sls_id", "a", "t").states) == ["a"]
    assert debs() == ["demo-a 1 install installed"]
    apt.box.apply(sls(("b", {"prereq": ["c"]}), "c"))
    assert apt.installs()[-2:] == ["b", "c"]


@pytest.mark.parametrize("trouble", ["unknown", "download", "postinst", "overlap", "failhard"])
def test_the_right_state_fails(apt, trouble):
    for name in "a", "b", "d":
        demo(name)
    if trouble == "overlap":
        write("/srv/build/demo-c_1_all/opt/both", "c")
        write("/srv/build/demo-a_1_all/opt/both", "a")
        demo("a")
    if trouble != "unknown":
        path = demo("c", postinst="exit 1" if trouble in ("postinst", "failhard") else None)
    if trouble == "download":
        write("/etc/apt/apt.conf.d/lose", f'APT::Update::Post-Invoke {{ "mv {path} /run"; }};')
        write("/etc/apt/apt.conf.d/find",
              f'APT::Update::Pre-Invoke {{ "cp /run/demo-c_1_all.deb {path} || :"; }};')
    states = apt.compare("a", "b", "c", "d", failhard=trouble == "failhard")
    assert [states[name]["result"] for name in "abc"] == [True, True, False]
    assert ("d" in states) == (trouble != "failhard")
    assert apt.installs()[0] == {"unknown": "a b", "failhard": "a"}.get(trouble, "a b c d")


@pytest.mark.parametrize("trouble", ["overlap", "dependency", "late turn", "postinst"])
def test_what_a_failed_transaction_leaves_misleads_no_state(apt, trouble):
    """apt goes by the alphabet, so it comes to the later states' packages first."""
    if trouble == "overlap":
        for name in "yx":
            write(f"/srv/build/demo-{name}_1_all/opt/both", name)
    write("/srv/build/demo-bad_1_all/DEBIAN/preinst", "#!/bin/sh\nexit 1\n").chmod(0o755)
    for name in "bad", "first", "w", "needy", "last":
        demo(name)
    demo("y", *["Pre-Depends: demo-first"] * (trouble == "late turn"))
    demo("x", *["Depends: demo-bad"] * (trouble in ("dependency", "late turn")),
         postinst="exit 1" if trouble == "postinst" else None)
    states = apt.compare(
        "y", "x", ("w", {"failhard": True}), ("needy", {"require": ["x"]}), "last")
    assert apt.installs()[0] == "y x w"
    assert (states["y"]["result"], states["x"]["result"]) == (True, False)
    assert states["y"]["changes"]["demo-y"] == change("", "1")
    assert ("demo-w" in states["w"]["changes"]) == ("demo-w 1 install installed" in debs())
    assert "demo-needy" not in str(debs())
    assert ("demo-last" in str(debs())) == (trouble == "overlap")


def test_a_recommended_package_that_fails_is_not_hidden(apt):
    demo("a")
    demo("b", "Recommends: demo-extra")
    demo("extra", postinst="exit 1")
    write("/etc/apt/apt.conf.d/99recommends", 'APT::Install-Recommends "true";\n')
    states = apt.compare("a", "b")
    assert (states["a"]["result"], states["b"]["result"]) == (True, False)


def test_aggregate_reaches_across_other_states(apt, box):
    for name in "abcdef":
        demo(name)
    publish_debs()
    write("/run/calls", "")
    box.configure(state_aggregate=["pkg"], failhard=True)
    states = box.apply(sls(
        "a", {"between": {"test.nop": []}}, ("b", {"require": ["a"]}), ("c", {"onlyif": "false"}),
        ("d", {"require": ["between"]}), {"stop": {"test.fail_without_changes": []}}, "e",
        {"barrier": {"pkg.removed": [{"name": "demo-z"}]}}, "f")).states
    assert apt.installs() == ["a b e", "d"]
    assert brought(states) == {"a": "a", "between": "", "b": "b", "c": "", "d": "d", "stop": "",
                               "e": "e"}
    box.configure()
    box.apply(sls(("c", {"aggregate": True}), {"between": {"test.nop": []}}, "f"))
    assert apt.installs()[2:] == ["c f"]


def test_a_failed_requisite_does_not_hide_what_was_aggregated(apt, box):
    demo("a", postinst="exit 1")
    demo("b")
    publish_debs()
    states = box.apply(sls(("a", {"aggregate": True}), ("b", {"require": ["a"]}))).states
    assert states["b"]["comment"] == "One or more requisite failed: t.a"
    assert states["b"]["changes"] == {"demo-b": change("", "1")}


def test_a_retried_orchestration_installs_nothing_for_a_state_that_is_done(apt, box):
    demo("b")
    publish_debs()
    box.tree({"o.sls": sls("a", "b")})
    assert box.thinctl("--orchestrate", "o").status == 20
    sh("dpkg --purge demo-b")
    demo("a")
    publish_debs()
    assert box.thinctl("--retry-failed").status == 0
    assert debs() == ["demo-a 1 install installed"]


def test_aggregate_does_not_reach_past_a_reboot(apt):
    for name in "abc":
        demo(name)
    publish_debs()
    apt.box.start_sshd()
    apt.box.tree({"t.sls": sls(("a", {"aggregate": True}), {"between": {"test.nop": []}}, "b",
                               {"after": {"test.nop": [{"require": ["restart"]}]}}, "c",
                               {"restart": {"system.reboot": [{"onlyif": "false"}]}})})
    assert apt.box.thinctl("box", "state.apply", "t").status == 0
    assert apt.installs() == ["a b", "c"]


def test_a_stop_does_not_hide_what_was_installed(apt, box):
    demo("a", postinst="touch /run/begun; until [ -e /run/go ]; do sleep 0.01; done")
    demo("b")
    publish_debs()
    box.tree({"t.sls": sls("a", "b", {"/w/later": {"file.touch": []}})})
    running = Background(box, "--local", "--id=box", "state.apply", "t")
    wait_until(Path("/run/begun").exists)
    running.signal(signal.SIGINT)
    running.await_message("Ctrl-C again")
    write("/run/go", "")
    states = running.finish().states
    assert states["b"]["changes"] == {"demo-b": change("", "1")}
    assert "unknown" not in str(states)


@pytest.mark.parametrize("manager", ["dnf", "zypper", "pacman"])
def test_other_managers(box, manager):
    needs = {"a": ["demo-lib"], "b": ["demo-lib", "demo-c"], "c": [], "lib": []}
    if manager == "pacman":
        test_pacman.become_arch_linux()
        test_pacman.publish(*(test_pacman.package(f"demo-{name}", "1-1", *(
            f"depend = {need}" for need in needs[name])) for name in needs))
    else:
        repos = become_rpm_system(manager)
        for name in needs:
            rpm(f"demo-{name}", "1", *(f"Requires: {need}" for need in needs[name]))
        test_rpm.publish(repos)
    calls = log_calls(manager)
    assert brought(box.apply(sls("a", "b", "c")).states) == {"a": "a lib", "b": "b c", "c": ""}
    (real,) = [line for line in calls() if "demo-" in line and "--query" not in line and
               not any(word in line for word in ("--assumeno", "--dry-run", "--print"))]
    assert real.endswith(" demo-a demo-b")
    assert len(sh("pacman -Q").splitlines() if manager == "pacman" else rpms()) == 4
