import pytest

from box import sh, write


def fs_type():
    return sh("blkid -p -o value -s TYPE /w/disk")


def test_a_blank_image_is_formatted_once(box):
    sh("truncate -s 8M /w/disk")
    assert box.converge("blockdev.formatted", "/w/disk", fs_type="ext2") == {
        "old": "", "new": "ext2"}
    assert box.local("disk.format", "/w/disk").status != 0
    box.call("disk.format", "/w/disk", "force=True", "lazy_itable_init=0")
    assert fs_type() == "ext4"
    assert "mkfs.none" in box.fails("blockdev.formatted", "/w/disk", fs_type="none", force=True)
    assert fs_type() == "ext4"


@pytest.mark.parametrize("fill, named", [
    ("mkfs.ext2 -q /w/disk", "ext2"), ("mkswap /w/disk", "swap"),
    ("echo label: gpt | sfdisk /w/disk", "a partition table"),
    ("echo notes | dd of=/w/disk seek=100 conv=notrunc", "unknown data")])
def test_only_force_destroys_what_a_device_holds(box, fill, named):
    sh(f"truncate -s 8M /w/disk; {fill}")
    before = sh("cksum /w/disk")
    for test in [True, False]:
        assert f"holds {named}" in box.fails("blockdev.formatted", "/w/disk", test=test)
    assert sh("cksum /w/disk") == before
    assert box.converge("blockdev.formatted", "/w/disk", force=True)["old"] == named
    assert fs_type() == "ext4"


def test_tuning_with_a_stand_in_for_the_device(box):
    write("/w/settings", "256 256 0")
    write("/usr/local/sbin/blockdev", """
        #!/bin/sh
        case $* in
        '--getra --getfra --getro /dev/x') cat /w/settings ;;
        '--setra 1024 --setro /dev/x') echo 1024 1024 1 >/w/settings ;;
        *) exit 1 ;;
        esac""").chmod(0o755)
    assert box.converge("blockdev.tuned", "/dev/x", **{"read-ahead": 1024, "read-only": True}) == {
        "read-ahead": {"old": "256", "new": "1024"}, "read-only": {"old": False, "new": True}}
