"""kmod.* and system.*, against stand-ins, and the reports of disk.* and status.*."""
import os

import pytest

from box import sh, write
from system.support import calls, stand_in, text

BOOT_LIST = "/etc/modules-load.d/salt_managed.conf"


@pytest.fixture
def modules(box):
    stand_in("systemctl")
    stand_in("lsmod", "echo 'Module Size Used by'; for m in $(ls /run/on); do echo $m 1 0; done")
    stand_in("modprobe", """case $1 in
        net[-_]top) touch /run/on/net_top /run/on/base;;
        barred) ;;
        *) echo "Module $1 not found" >&2; exit 1;; esac""")
    stand_in("rmmod", 'rm /run/on/"$1"')
    folder = f"/lib/modules/{os.uname().release}"
    sh(f"rm -rf {folder}; mkdir /run/on")
    write(f"{folder}/kernel/net-top.ko.xz", "")
    write(f"{folder}/modules.builtin", "kernel/fs/inside.ko\n")
    write(BOOT_LIST, "# net_top\nstale\n")
    return lambda: (os.listdir("/run/on"), text(BOOT_LIST))


def test_modules_are_loaded_and_removed(box, modules):
    assert box.converge("kmod.present", "net_top", persist=True, watch=modules) == {
        "base": "loaded", "net_top": "loaded"}
    assert text(BOOT_LIST) == "net_top\nstale\n"
    assert box.converge("kmod.absent", "both", mods=["net_top", "stale"], persist=True,
                        watch=modules) == {"net_top": "removed", "stale": "removed"}
    assert modules() == (["base"], "#net_top\n#stale\n")


def test_one_module_that_fails_does_not_stop_the_rest(box, modules):
    result = box.state("kmod.present", "all", mods=["missing", "--all", "inside", "net-top"])
    assert result["result"] is False and set(result["changes"]) == {"base", "net_top"}
    assert "Module missing not found" in result["comment"]
    assert [call for call in calls() if "modprobe" in call] == [
        "modprobe missing", "modprobe net-top"]
    assert box.call("kmod.available") == ["inside", "net_top"]


def test_what_cannot_be_loaded_or_removed_fails(box, modules):
    assert "is not loaded" in box.fails("kmod.present", "barred", persist=True)
    assert "built into the kernel" in box.fails("kmod.absent", "inside")
    assert modules() == ([], "# net_top\nstale\n")


def test_kmod_functions(box, modules):
    assert box.call("kmod.check_available", "net-top") is True
    assert box.call("kmod.load", "net_top") == ["base", "net_top"]
    assert box.call("kmod.remove", "net_top") == ["net_top"]
    assert box.call("kmod.is_loaded", "net_top") is False
    assert box.call("kmod.lsmod") == [{"module": "base", "size": "1", "depcount": "0", "deps": []}]
    assert box.call("kmod.mod_list", "only_persist=True") == ["stale"]


def test_reboot_and_shutdown(box):
    for program in ["shutdown", "reboot", "halt", "poweroff", "init"]:
        stand_in(program)
    for words in [["system.reboot"], ["system.shutdown", "5"], ["system.halt"],
                  ["system.poweroff"], ["system.init", "3"]]:
        box.call(*words)
    os.unlink("/usr/local/sbin/shutdown")
    box.call("system.reboot")
    assert calls() == ["shutdown -r now", "shutdown -h 5", "halt ", "poweroff ", "init 3",
                       "reboot "]


def test_the_clock_at_an_offset(box):
    stand_in("date", 'exec busybox date -d @0 "$@"')
    assert box.call("system.get_system_date_time", "'-0130'") == "1969-12-31 22:30:00"
    assert box.call("system.get_system_date", "'+0000'") == "Thu 01/01/1970"
    assert box.call("system.get_system_time", "'+1300'") == "01:00:00 PM"


def test_the_names_of_the_host(box):
    assert box.call("system.get_computer_name") == os.uname().nodename
    write("/etc/machine-info", 'PRETTY_HOSTNAME="Ada\'s box" # ours\n')
    assert box.call("system.get_computer_desc") == "Ada's box"


def test_disks(box):
    sh("mkdir '/w/a b'; mount -t tmpfs -o size=1m,nr_inodes=10 'my disk' '/w/a b'")
    write("/w/a b/half", bytes(512 * 1024))
    assert box.call("disk.usage")["/w/a b"] == {
        "filesystem": "my disk", "1K-blocks": "1024", "used": "512", "available": "512",
        "capacity": "50%"}
    assert box.call("disk.inodeusage")["/w/a b"]["free"] == "8"
    assert box.call("disk.percent", "/w/a b") == "50%"
    assert box.call("status.diskusage", "tmp*")["/w/a b"] == {"available": 2**19, "total": 2**20}
    assert box.local("disk.usage", "z").status != 0


def test_blkid(box):
    sh("mkfs.ext2 -q -L 'my \"disk' /w/image 1M")
    assert box.call("disk.blkid", "/w/image")["/w/image"]["LABEL"] == 'my "disk'
    assert box.call("disk.fstype", "/w/image") == "ext2"


def test_status(box):
    box.spawn("sleep", "12345")
    assert box.call("status.pid", "sleep 1234.") == sh("pgrep -x sleep")
    assert box.call("status.nproc") == len(os.sched_getaffinity(0))
    assert box.call("status.meminfo")["MemTotal"] == {
        "value": text("/proc/meminfo").split()[1], "unit": "kB"}
    assert 0 < box.call("status.uptime")["seconds"] <= float(text("/proc/uptime").split()[0])
    assert [type(load) for load in box.call("status.loadavg").values()] == [float] * 3
    assert box.call("status.netdev")["lo"]["tx_errs"] == 0
    assert box.call("status.cpustats")["btime"] == int(sh("awk '/^btime/ {print $2}' /proc/stat"))
    assert "processor" in box.call("status.cpuinfo")
    assert box.call("status.netstats")["TcpExt"]["SyncookiesSent"] == 0
    assert box.call("status.procs")[sh("pgrep -x sleep")] == {"user": "root", "cmd": "sleep 12345"}
    assert box.call("status.version") == text("/proc/version").strip()
    assert box.call("status.vmstats")["pgfault"] > 0
    assert list(box.call("status.diskstats")) == sh("awk '{print $3}' /proc/diskstats").split()
