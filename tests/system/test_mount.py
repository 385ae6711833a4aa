"""mount.*, with tmpfs and bind mounts. Swap, blkid and network file systems are stand-ins."""
import os

import pytest

from box import sh, write
from system.support import calls, stand_in, text

TMPFS = {"device": "tmpfs", "fstype": "tmpfs", "mkmnt": True}


@pytest.fixture(autouse=True)
def empty_fstab(box):
    write("/etc/fstab", "# site\n")


def mounts():
    return sh("sed -n '\\, /w/,p' /proc/mounts; cat /etc/fstab")


def options(path):
    return sh(f"findmnt -no OPTIONS '{path}'").split(",")


def test_mounted_and_unmounted(box):
    assert box.converge("mount.mounted", "/w/a b/", opts=["noexec", "size=1M"], watch=mounts,
                        **TMPFS) == {"mount": True, "persist": "new"}
    assert {"noexec", "size=1024k"} <= set(options("/w/a b"))
    assert text("/etc/fstab") == "# site\ntmpfs\t\t/w/a\\040b\ttmpfs\tnoexec,size=1M\t0 0\n"
    assert box.converge("mount.unmounted", "/w/a b", persist=True, watch=mounts) == {
        "umount": True, "persist": "purged"}
    assert mounts() == "# site"


def test_options_change_without_losing_the_contents(box):
    box.converge("mount.mounted", "/w/m", opts="noexec,size=1m,mode=0750", watch=mounts, **TMPFS)
    write("/w/m/kept", "")
    for opts in ["noexec,nosuid,size=1m", "nosuid,size=1m", "nosuid,size=2m"]:
        changes = box.converge("mount.mounted", "/w/m", opts=opts, watch=mounts, **TMPFS)
        assert changes["persist"] == "update" and "remount" in changes["umount"]
    assert "noexec" not in options("/w/m") and {"nosuid", "size=2048k"} <= set(options("/w/m"))
    assert os.path.exists("/w/m/kept")


def test_options_that_the_kernel_does_not_list_settle(box):
    box.converge("mount.mounted", "/w/m", persist=False, watch=mounts, **TMPFS,
                 opts="size=1%,mode=1777,uid=root,exec,strictatime,noauto,x-systemd.automount")


def test_another_device_is_replaced_unless_it_is_allowed(box):
    sh("mkdir /w/m; mount -t tmpfs other /w/m")
    assert box.state("mount.mounted", "/w/m", device_name_regex=["oth.*"], persist=False,
                     **TMPFS)["changes"] == {}
    assert "does not exist" in box.fails("mount.mounted", "/w/m", device="/dev/gone", fstype="xfs")
    assert "other is mounted" in box.fails("mount.unmounted", "/w/m", device="tmpfs")
    assert set(box.converge("mount.mounted", "/w/m", watch=mounts, **TMPFS)) == {
        "umount", "mount", "persist"}
    assert sh("findmnt -no SOURCE /w/m") == "tmpfs"


def test_bind_mounts(box):
    sh("mkdir /w/disk /w/m; mount -t tmpfs -o nodev disk /w/disk; mkdir /w/disk/a /w/disk/b")
    bind = {"fstype": "none", "opts": "bind"}
    box.converge("mount.mounted", "/w/m", device="/w/disk/a", watch=mounts, **bind)
    box.converge("mount.mounted", "/w/m", device="/w/disk/b", watch=mounts, **bind)
    assert os.path.samefile("/w/m", "/w/disk/b")
    write("/etc/fstab", f"/w/disk/b /w/m none {','.join(['bind'] + options('/w/disk'))} 0 0\n")
    assert box.state("mount.mounted", "/w/m", device="/w/disk/b", **bind)["changes"] == {}


def test_watch_remounts(box):
    box.state("mount.mounted", "/w/m", **TMPFS)
    stand_in("mount")
    sls = """
        change: test.succeed_with_changes
        /w/m: {mount.mounted: [device: tmpfs, fstype: tmpfs, watch: [test: change]]}"""
    assert box.apply(sls, "test=True").states["/w/m"]["result"] is None and not calls()
    assert box.apply(sls).states["/w/m"]["result"] is True
    assert calls() == ["mount -o defaults,remount -t tmpfs tmpfs /w/m"]


def test_failures_leave_the_fstab_alone(box):
    assert "set mkmnt" in box.fails("mount.mounted", "/w/m", device="tmpfs", fstype="tmpfs")
    assert "cannot mount" in box.fails("mount.mounted", "/w/m", opts="nonsense", **TMPFS)
    assert "single line" in box.fails("mount.mounted", "/w/m", opts="ro 0 0\nx y z w", **TMPFS)
    assert "match_on" in box.fails("mount.mounted", "/w/m", match_on="colour", **TMPFS)
    assert "does not exist" in box.fails("mount.mounted", "/w/m", config="/w/none", **TMPFS)
    assert mounts() == "# site"


def test_a_password_stays_out_of_arguments_and_messages(box):
    stand_in("mount", 'echo "$PASSWD" >/run/password; exit 32')
    comment = box.fails("mount.mounted", "/w/m", device="//files.example.test/a", fstype="cifs",
                        opts="user=ada,password=sesame", mkmnt=True)
    assert "sesame" not in comment + calls()[0] and text("/run/password") == "sesame\n"


def test_fstab_entries(box):
    stand_in("blkid", "echo '/dev/sdz1: LABEL=\"my disk\" UUID=\"12-AB\" TYPE=\"xfs\"'")
    write("/etc/fstab", "/dev/sdy1  /w/new/  xfs  ro  0  0  # note\n/dev/a  /w/a  xfs  ro")
    entry = {"fs_file": "/w/new/", "mount_by": "uuid", "watch": mounts}
    assert box.converge("mount.fstab_present", "/dev/sdz1", fs_vfstype="xfs", fs_passno=2,
                        **entry) == {"persist": "change"}
    assert mounts() == "UUID=12-AB  /w/new/  xfs  defaults  0  2  # note\n/dev/a  /w/a  xfs  ro"
    assert box.converge("mount.fstab_absent", "LABEL=my disk", **entry) == {"persist": "removed"}
    assert box.call("mount.fstab") == {
        "/w/a": {"device": "/dev/a", "fstype": "xfs", "opts": ["ro"], "dump": "0", "pass": "0"}}


def test_a_new_fstab_entry_is_mounted(box):
    os.mkdir("/w/m")
    box.converge("mount.fstab_present", "scratch", fs_file="/w/m", fs_vfstype="tmpfs", watch=mounts)
    assert box.call("mount.active")["/w/m"]["device"] == "scratch"
    assert box.call("mount.active", "extended=True")["/w/m"]["root"] == "/"
    assert box.call("mount.get_device_from_path", "/w/m/below") == "scratch"
    assert box.call("mount.umount", "/w/m") is True
    assert box.call("mount.is_mounted", "/w/m") is False


def test_swap(box):
    stand_in("swapon", '[ -e "$1" ] && echo "$1 file 1020 0 -2" >>/run/swaps')
    write("/run/swaps", "Filename Type Size Used Priority\n")
    sh("mount --bind /run/swaps /proc/swaps; touch /w/swap")
    assert box.converge("mount.swap", "/w/swap", watch=lambda: (mounts(), calls())) == {
        "type": "file", "size": "1020", "used": "0", "priority": "-2", "persist": "new"}
    assert "swapon" in box.fails("mount.swap", "/w/missing")
    assert mounts() == "# site\n/w/swap\t\tnone\tswap\tdefaults\t0 0"


def test_busybox(box):
    for program in ["mount", "umount"]:
        stand_in(program, f'exec busybox {program} "$@"')
    box.converge("mount.mounted", "/w/m", opts="size=1m", watch=mounts, **TMPFS)
    box.converge("mount.mounted", "/w/m", opts="size=2m,noexec", watch=mounts, **TMPFS)
    assert {"noexec", "size=2048k"} <= set(options("/w/m"))
    box.converge("mount.unmounted", "/w/m", watch=mounts)


def test_an_entry_is_its_mount_point_unless_match_on_says_otherwise(box):
    write("/etc/fstab", "/dev/a / ext4 defaults 0 1\n")
    disk = {"device": "/dev/a", "fstype": "ext4", "mount": False, "watch": mounts}
    assert box.converge("mount.mounted", "/w/top", **disk) == {"persist": "new"}
    assert mounts() == "/dev/a / ext4 defaults 0 1\n/dev/a\t\t/w/top\text4\tdefaults\t0 0"
    write("/etc/fstab", "/dev/a /w/old ext4\n")
    box.converge("mount.mounted", "/w/new", match_on="device", pass_num=2, **disk)
    assert mounts() == "/dev/a /w/new ext4 defaults 0 2"


def test_a_swap_entry_is_its_device(box):
    stand_in("blkid", "echo '/dev/sdz2: UUID=\"34-CD\" TYPE=\"swap\"'")
    write("/run/swaps", "Filename Type Size Used Priority\n/dev/sdz2 partition 1 0 5\n")
    sh("mount --bind /run/swaps /proc/swaps")
    write("/etc/fstab", "/w/other none swap sw 0 0\nUUID=34-CD swap swap pri=5 0 0\n")
    assert box.state("mount.swap", "/dev/sdz2")["changes"] == {}
    assert box.state("mount.fstab_absent", "LABEL=gone", fs_file="none",
                     mount_by="uuid")["changes"] == {}
    box.converge("mount.fstab_absent", "/dev/sdz2", fs_file="none", watch=mounts)
    assert mounts() == "/w/other none swap sw 0 0"
    stand_in("swapoff")
    assert box.call("mount.swaps")["/dev/sdz2"]["priority"] == "5"
    assert box.call("mount.swapon", "/dev/sdz2")["new"] is False
    assert box.call("mount.swapoff", "/dev/sdz2") is True and calls()[-1] == "swapoff /dev/sdz2"


def test_true_means_that_it_holds(box):
    box.state("mount.mounted", "/w/m", opts="mode=0750", **TMPFS)
    assert "not in effect" in box.fails("mount.mounted", "/w/m", opts="mode=0700", **TMPFS)
    sh("mount -t tmpfs stacked /w/m")
    box.converge("mount.unmounted", "/w/m", watch=mounts)
    stand_in("mount")
    assert "nothing is mounted" in box.fails("mount.mounted", "/w/m", opts="nofail", **TMPFS)


def test_watch_remounts_although_the_fstab_changes(box):
    sh("mkdir /w/m; mount -t tmpfs tmpfs /w/m")
    result = box.apply("""
        change: test.succeed_with_changes
        /w/m: {mount.mounted: [device: tmpfs, fstype: tmpfs, watch: [test: change]]}""").states
    assert result["/w/m"]["changes"] == {"persist": "new"}
    assert "Remounted" in result["/w/m"]["comment"]


def test_a_planted_link_is_not_followed(box):
    sh("""
        mkdir /w/guarded; touch /w/guarded/fstab; install -d -o nobody /w/home
        ln -s /w/guarded /w/home/link; chown -h nobody /w/home/link""")
    assert "not followed" in box.fails("mount.mounted", "/w/home/link", **TMPFS)
    assert "not followed" in box.fails("mount.mounted", "/w/m", config="/w/home/link/fstab",
                                       **TMPFS)
    assert mounts() == "# site" and text("/w/guarded/fstab") == ""


def test_functions(box):
    assert box.call("mount.mount", "/w/m", "scratch", "True", "tmpfs") is True
    assert box.call("mount.remount", "/w/m", "scratch", "opts=noexec") is True
    assert "noexec" in options("/w/m")
    assert box.call("mount.get_mount_from_path", "/w/m/a/b") == "/w/m"
    assert box.call("disk.get_fstype_from_path", "/w/m/a") == "tmpfs"
    assert box.call("mount.is_fuse_exec", "sh") is False
    assert [box.call("mount.set_fstab", "/w/m", "a", "tmpfs", opts)
            for opts in ["ro", "ro", "rw"]] == ["new", "present", "change"]
    assert box.call("mount.rm_fstab", "/w/m/", "a") is True and text("/etc/fstab") == "# site\n"
    assert box.call("mount.write_mount_cache", "/w/m", "a", "False", "cifs", "ro,pass=b") is True
    assert box.call("mount.read_mount_cache", "/w/m")["opts"] == ["ro"]
    assert box.call("mount.delete_mount_cache", "/w/m") is True
    assert box.call("mount.read_mount_cache", "/w/m") == {}


def test_a_busy_mount_is_detached(box):
    write("/usr/sbin/mount.fuse.fake", b'#!/bin/sh\nexec mount -t tmpfs -o "$4" "$1" "$2"\n')
    sh("chmod +x /usr/sbin/mount.fuse.fake; mkdir /w/m; mount -t tmpfs tmpfs /w/m")
    sh("mkdir /w/m/in; mount -t tmpfs tmpfs /w/m/in")
    wanted = {"device": "tmpfs", "fstype": "fuse.fake", "opts": "noexec", "persist": False}
    assert "/w/m/in is mounted in it" in box.fails("mount.mounted", "/w/m", **wanted)
    sh("umount /w/m/in")
    box.spawn("sleep", "infinity", cwd="/w/m")
    result = box.state("mount.mounted", "/w/m", **wanted)
    assert result["result"] and "was busy" in result["comment"] and "noexec" in options("/w/m")
    box.spawn("sleep", "infinity", cwd="/w/m")
    assert box.local("mount.umount", "/w/m").status != 0
    assert box.call("mount.umount", "/w/m", "lazy=True") and not os.path.ismount("/w/m")
