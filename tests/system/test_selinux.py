"""The real tools on an offline policy store. Nothing is loaded into the kernel."""
import os
from pathlib import Path

import pytest

from box import sh, write

CONFIG = Path("/etc/selinux/config")


@pytest.fixture(autouse=True)
def store():
    sh("mkdir -p /etc/selinux/tiny/policy /etc/selinux/tiny/contexts/files")
    sh("mount -t tmpfs none /sys/fs")
    write(CONFIG, "# Mine\nSELINUX=disabled\nSELINUXTYPE=tiny\n")
    sh(f"semodule -N -i {Path(__file__).with_name('base.cil')}")


def commits():
    return Path("/var/lib/selinux/tiny/active/commit_num").read_text()


def test_rules_for_files(box):
    pattern = r"/w/a\.b(/.*)?"
    box.converge("selinux.fcontext_policy_present", pattern, sel_type="web_t", watch=commits)
    box.call("selinux.fcontext_add_policy", pattern, "d", "web_t")
    assert box.state("selinux.fcontext_policy_present", pattern, sel_type="etc_t")["changes"] == {
        "sel_type": {"old": "web_t", "new": "etc_t"}}
    assert not box.state("selinux.fcontext_policy_absent", pattern, sel_type="web_t")["changes"]
    assert box.state("selinux.fcontext_policy_absent", pattern)["changes"]
    assert box.call("selinux.fcontext_get_policy", pattern, "d")["sel_type"] == "web_t"
    box.call("selinux.fcontext_delete_policy", pattern, "d")
    assert sh("semanage fcontext -l -C") == ""
    assert "part of the policy" in box.fails(
        "selinux.fcontext_policy_absent", "/etc(/.*)?", sel_type="etc_t")


def test_a_files_own_label_becomes_a_rule(box):
    sh("mount -t tmpfs none /w; touch /w/f")
    os.setxattr("/w/f", "security.selinux", b"system_u:object_r:etc_t:s0\0")
    box.converge("file.managed", "/w/f", selinux={"setype": "web_t"})
    assert box.call("selinux.fcontext_get_policy", "/w/f")["sel_type"] == "web_t"


def test_rules_for_ports(box):
    box.converge("selinux.port_policy_present", "tcp/22", sel_type="web_port_t", watch=commits)
    assert box.state("selinux.port_policy_absent", "ssh", protocol="tcp", port=22)["changes"]
    assert box.call("selinux.port_get_policy", "tcp/22")["sel_type"] == "ssh_port_t"
    box.call("selinux.port_add_policy", "udp/70-80", "web_port_t")
    box.call("selinux.port_modify_policy", "udp/70-80", "ssh_port_t")
    assert "ssh_port_t" in sh("semanage port -E")
    box.call("selinux.port_delete_policy", "udp/70-80")
    assert box.state("selinux.port_policy_present", "tcp/70-70", sel_type="web_port_t")["result"]
    assert "typo_t" in box.fails("selinux.port_policy_present", "tcp/81", sel_type="typo_t")


def test_booleans(box):
    changes = box.converge("selinux.boolean", "web_can_write", value=True, persist=True,
                           watch=commits)
    assert changes["Default"] == {"old": "off", "new": "on"}
    box.call("selinux.setsebool", "web_can_write", "off", "persist=True")
    assert box.call("selinux.getsebool", "web_can_write")["Default"] == "off"
    box.call("selinux.setsebools", "{web_can_write: 1}", "persist=True")
    assert box.call("selinux.list_sebool")["web_can_write"]["Default"] == "on"
    assert "only with persist" in box.fails("selinux.boolean", "web_can_write", value="off")
    assert "no boolean typo" in box.fails("selinux.boolean", "typo", value="on")


def test_a_module_is_installed_when_its_contents_differ(box):
    write("/w/inner.te", "module inner 1.0; require { class file read; } type inner_t;")
    sh("cd /w; checkmodule -M -m -o inner.mod inner.te; semodule_package -m inner.mod -o outer.pp")
    sh("bzip2 /w/outer.pp")
    box.converge("selinux.module_install", "/w/outer.pp.bz2", watch=commits)
    for text in ["(type one_t)", "(type two_t)"]:
        box.tree({"app.cil": text})
        box.converge("selinux.module", "app", install=True, source="salt://app.cil", watch=commits)
    box.converge("selinux.module", "app", module_state="Disabled", watch=commits)
    assert box.call("selinux.getsemod", "app")["Enabled"] is False
    box.call("selinux.setsemod", "app", "Enabled")
    box.converge("selinux.module_remove", "inner", watch=commits)
    sh("semodule -N -r app; semodule -N -X 100 -i /srv/salt/app.cil")
    box.call("selinux.remove_semod", "app")
    assert "no module app" in box.fails("selinux.module", "app")
    box.call("selinux.install_semod", "salt://app.cil")
    assert list(box.call("selinux.list_semod")) == ["app", "base"]


def test_a_mode_that_needs_a_boot_does_not_hold_yet(box):
    assert box.state("selinux.mode", "disabled")["result"] is True
    assert "next boot" in box.fails("selinux.mode", "enforcing")
    assert CONFIG.read_text() == "# Mine\nSELINUX=enforcing\nSELINUXTYPE=tiny\n"
    assert (box.call("selinux.getenforce"), box.call("selinux.getconfig")) == (
        "Disabled", "Enforcing")
    assert "disabled" in box.fails("selinux.fcontext_policy_applied", "/w")


def test_with_stand_ins_for_the_kernel_and_restorecon(box):
    enforce = write("/sys/fs/selinux/enforce", "0")
    box.converge("selinux.mode", "enforcing", watch=enforce.read_text)
    assert enforce.read_text() == "1" and box.call("selinux.setenforce", "0") == "Permissive"
    write("/usr/local/sbin/restorecon", """
        #!/bin/sh
        [ ! -e /w/done ] || exit 0
        case $1 in
        -vnR) echo "Would relabel $2/a from b from u:r:etc_t:s0 to u:r:web_t:s0" ;;
        -vFR) echo "Relabeled $2/a from b from u:r:etc_t:s0 to u:r:web_t:s0" | tee /w/done ;;
        esac""").chmod(0o755)
    changes = {"/w/a from b": {"old": "u:r:etc_t:s0", "new": "u:r:web_t:s0"}}
    assert box.converge("selinux.fcontext_policy_applied", "/w", recursive=True) == changes
    sh("rm /w/done")
    assert "Would" in box.call("selinux.fcontext_policy_is_applied", "/w", "True")
    assert box.call("selinux.fcontext_apply_policy", "/w", "True")["changes"] == changes
