"""The property test of strangers.py, for every state that edits one of the system's files."""
import os

import pytest

import strangers
from box import sh, write
from system.support import stand_in

MARKER = "# Lines below here are managed by Salt, do not edit"


def fstab(s, *ours):
    def line(*fields):
        return s.blanks() + "".join(field + s.blanks(1) for field in fields)

    s.comments()
    s.keep(line("/dev/a", "/", "ext4", "defaults", "0", "1"), line("/dev/b", "none", "swap", "sw"))
    s.comments()
    s.edit(*[line(*fields.split()) + "# ours" for fields in ours])
    s.keep(line("/dev/a", "/w/data2", "ext4", "ro") + f"# {s.text()}", "#/dev/a /w/data ext4 ro")
    s.comments()
    return {"config": s.path}


def fstab_added(s):
    s.wanted = "/dev/a\t\t/w/data\text4"
    return "mount.mounted", {"name": "/w/data", "device": "/dev/a", "fstype": "ext4",
                             "mount": False, **fstab(s)}


def fstab_updated(s):
    s.wanted, s.unwanted = "# ours", "noatime"
    return "mount.fstab_present", {"name": "/dev/a", "fs_file": "/w/data", "fs_vfstype": "ext4",
                                   "fs_passno": 2, **fstab(s, "/dev/c /w/data/ xfs noatime")}


def fstab_removed(s):
    s.unwanted = "# ours"
    return "mount.unmounted", {"name": "/w/data", "persist": True,
                               **fstab(s, "/dev/a /w/data/ ext4 ro 0 0")}


def swap_removed(s):
    s.unwanted = "# ours"
    return "mount.fstab_absent", {"name": "/dev/c", "fs_file": "none",
                                  **fstab(s, "/dev/c none swap sw 0 0")}


def sysctl(s):
    s.comments(";")
    s.keep(f"net.core.somaxconn2{s.blanks()}={s.blanks()}{s.text()}", "#net.core.somaxconn = 1")
    s.edit(*s.random.sample(["net.core.somaxconn=11", " -net/core/somaxconn\t= 12"],
                            s.random.randint(0, 2)))
    s.comments()
    s.wanted, s.unwanted = "net.core.somaxconn = 77", "= 12"
    return "sysctl.present", {"name": "net.core.somaxconn", "value": 77, "config": s.path}


def hosts(s, *ours):
    s.comments()
    s.keep(f"127.0.0.1{s.blanks(1)}localhost{s.blanks()}", f"192.0.2.10 web # {s.text()}")
    s.edit(*ours)
    s.comments()
    s.keep(f"{s.blanks()}127.0.0.1 Box", "#192.0.2.1 web")


def host_added(s):
    hosts(s, "192.0.2.1  Mail\twww # ours")
    s.wanted = "192.0.2.1  Mail\twww db # ours"
    return "host.present", {"name": "db", "ip": ["192.0.2.1", "192.0.2.2"]}


def host_removed(s):
    hosts(s, "192.0.2.1  Mail  web\twww # ours")
    s.wanted = "192.0.2.1  Mail\twww # ours"
    return "host.absent", {"name": "web", "ip": "192.0.2.1"}


def host_only(s):
    hosts(s, "192.0.2.1  mail # ours", "192.0.2.1 www")
    s.wanted, s.unwanted = "192.0.2.1  a b # ours", "www"
    return "host.only", {"name": "192.0.2.1", "hostnames": ["a", "b"]}


def aliases(s):
    s.comments()
    s.keep(f"Root{s.blanks()}:{s.blanks()}{s.text()},", f"{s.blanks(1)}team: more")
    s.edit("team:\ta, # ours", " old")
    s.comments()
    s.keep(f"team2:{s.blanks()}x{s.blanks()}")
    s.unwanted = " old"


def alias_set(s):
    aliases(s)
    s.wanted = "team:\tb # ours"
    return "alias.present", {"name": "team", "target": "b"}


def alias_removed(s):
    aliases(s)
    return "alias.absent", {"name": "team"}


def crontab(s):
    s.bom = False
    s.keep(f"1{s.blanks(1)}2 * * * /bin/ours", "OURS=above", MARKER)
    s.comments()
    s.keep(f"@daily{s.blanks(1)}/bin/first", f"MAILTO{s.blanks()}={s.blanks()}{s.text()}")
    s.edit("OURS = 1")
    s.comments()
    s.edit("# SALT_CRON_IDENTIFIER:ours", "1\t2 * * * /bin/old")
    s.keep("# SALT_CRON_IDENTIFIER:ours2", f"3 4 * * MON{s.blanks(1)}/bin/ours")
    s.comments()


def entry_added(s):
    crontab(s)
    s.keep("# a last word")
    s.wanted = "# why SALT_CRON_IDENTIFIER:/bin/new"
    return "cron.present", {"name": "/bin/new", "comment": "why"}


def entry_updated(s):
    crontab(s)
    s.wanted, s.unwanted = "5 * * * * /bin/ours", "/bin/old"
    return "cron.present", {"name": "/bin/ours", "identifier": "ours", "minute": 5,
                            "comment": "two\nlines"}


def entry_removed(s):
    crontab(s)
    s.unwanted = "/bin/old"
    return "cron.absent", {"name": "/bin/ours", "identifier": "ours"}


def variable_set(s):
    crontab(s)
    s.wanted = "OURS = 2"
    return "cron.env_present", {"name": "OURS", "value": 2}


def variable_removed(s):
    crontab(s)
    s.unwanted = "OURS = 1"
    return "cron.env_absent", {"name": "OURS"}


def boot_list(s):
    s.comments()
    s.keep(f"{s.blanks()}loop2 {s.text()}", "; loop")
    s.edit("old-one")
    s.comments()


def kmod_listed(s):
    boot_list(s)
    s.wanted = "\nloop"
    return "kmod.present", {"name": "loop", "persist": True}


def kmod_unlisted(s):
    boot_list(s)
    s.unwanted = "old-one"
    return "kmod.absent", {"name": "old_one", "persist": True, "comment": False}


def variables(s, name):
    s.comments()
    s.keep(f'{name}UAGE="{s.text()}"', f"#{name}=C")
    s.edit(f"{s.blanks()}{name}='old' # ours")
    s.comments()
    s.wanted = f'{name}="C" # ours'


def default_locale(s):
    variables(s, "LANG")
    return "locale.system", {"name": "C"}


def keyboard(s):
    variables(s, "XKBLAYOUT")
    return "keyboard.system", {"name": "C"}


def locale_listed(s):
    sh("rm -f /run/generated")
    s.comments()
    s.keep("# en_GB ISO-8859-1", f"fr_FR{s.blanks(1)}ISO-8859-1")
    s.edit(f"#{s.blanks()}en_GB.UTF-8{s.blanks(1)}UTF-8")
    s.comments()
    s.wanted = "\nen_GB.UTF-8 UTF-8"
    return "locale.present", {"name": "en_GB.UTF-8"}


FIXED_FILES = {
    "/etc/hosts": [host_added, host_removed, host_only],
    "/etc/aliases": [alias_set, alias_removed],
    "/run/crontab": [entry_added, entry_updated, entry_removed, variable_set, variable_removed],
    "/etc/modules-load.d/salt_managed.conf": [kmod_listed, kmod_unlisted],
    "/etc/default/locale": [default_locale],
    "/etc/default/keyboard": [keyboard],
    "/etc/locale.gen": [locale_listed],
}


@pytest.fixture(autouse=True)
def stand_ins(box):
    """The real crontab refuses a file without a last newline, and locale-gen is slow."""
    stand_in("crontab", 'if [ "$3" = -l ]; then cat /run/crontab; else cat >/run/crontab; fi')
    stand_in("locale", "cat /run/generated || true")
    stand_in("locale-gen", "echo en_GB.utf8 >/run/generated")
    stand_in("lsmod", "echo loop 1 0")
    for program in "modprobe", "newaliases", "systemctl", "blkid":
        stand_in(program)


def test_files_that_an_argument_names(box):
    sh("sysctl net.core.somaxconn=77")
    strangers.check(box, [fstab_added, fstab_updated, fstab_removed, swap_removed, sysctl])


@pytest.mark.parametrize("path", FIXED_FILES)
def test_files_with_a_fixed_path(box, path):
    strangers.check(box, FIXED_FILES[path], rounds=4, path=path)


def test_utf16_is_refused(box):
    editors = {"/w/fstab": [fstab_added], "/w/sysctl": [sysctl], **FIXED_FILES}
    del editors["/run/crontab"]
    before = "# text\n".encode("utf-16")
    for path, (editor, *_) in editors.items():
        function, arguments = editor(strangers.Sample(0, path))
        write(path, before)
        assert "UTF-16" in box.fails(function, arguments.pop("name"), **arguments)
        assert os.path.getsize(path) == len(before)
