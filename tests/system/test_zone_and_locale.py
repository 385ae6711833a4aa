"""timezone.* and locale.*. timedatectl and localectl are stand-ins."""
import os

import pytest

from box import sh, write
from system.support import become, boot_systemd, calls, stand_in, text


@pytest.fixture(autouse=True)
def utc(box):
    stand_in("timedatectl")
    sh("""
        rm -f /etc/default/rcS /etc/adjtime /etc/locale.conf /etc/default/locale
        ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime
        echo Etc/UTC >/etc/timezone""")


def zone():
    return os.readlink("/etc/localtime")


def test_zone_and_clock_without_systemd(box):
    write("/etc/adjtime", "1.5 7 0.0\n7\nLOCAL\n")
    assert box.converge("timezone.system", "Asia/Tokyo", watch=zone) == {
        "timezone": "Asia/Tokyo", "utc": True}
    assert zone() == "/usr/share/zoneinfo/Asia/Tokyo"
    assert text("/etc/timezone") == "Asia/Tokyo\n"
    assert text("/etc/adjtime") == "1.5 7 0.0\n7\nUTC\n"
    assert box.call("timezone.get_offset") == "+0900"
    assert not calls()


def test_zone_and_clock_with_systemd(box):
    boot_systemd()
    write("/etc/adjtime", "0.0 0 0.0\n0\nLOCAL\n")
    result = box.state("timezone.system", "Asia/Tokyo")
    assert result["result"] is False and result["changes"] == {"timezone": "Asia/Tokyo"}
    assert "has utc False, not True" in result["comment"]
    assert calls() == ["timedatectl set-timezone Asia/Tokyo", "timedatectl set-local-rtc false"]
    stand_in("timedatectl", "sed -i s/LOCAL/UTC/ /etc/adjtime")
    assert box.converge("timezone.system", "Asia/Tokyo", watch=zone) == {"utc": True}
    assert box.call("timezone.get_zone") == "Asia/Tokyo"


@pytest.mark.parametrize("os_id, variable", [("centos", "ZONE"), ("sles", "TIMEZONE")])
def test_zone_in_sysconfig(box, os_id, variable):
    become(os_id)
    sh("rm /etc/timezone")
    write("/etc/sysconfig/clock", f'# clock\n{variable}="UTC"\n')
    box.converge("timezone.system", "Asia/Tokyo", watch=zone)
    assert text("/etc/sysconfig/clock") == f'# clock\n{variable}="Asia/Tokyo"\n'


def test_a_copied_zone_is_recognised(box):
    sh("cp --remove-destination /usr/share/zoneinfo/Asia/Kabul /etc/localtime")
    assert box.state("timezone.system", "Asia/Kabul")["changes"] == {}
    assert box.call("timezone.get_zone") == "Asia/Kabul"


@pytest.mark.parametrize("name", ["Nowhere/Special", "Asia", "../../../etc/hosts"])
def test_unknown_zone(box, name):
    assert "no time zone" in box.fails("timezone.system", name)
    assert zone().endswith("Etc/UTC")


def test_zone_functions(box):
    write("/etc/timezone", "# ours\nEtc/UTC\n")
    assert box.call("timezone.set_zone", "Asia/Tokyo") is True
    assert text("/etc/timezone") == "# ours\nAsia/Tokyo\n"
    assert box.call("timezone.zone_compare", "Asia/Tokyo") is True
    assert box.call("timezone.get_zonecode") == "JST"
    assert box.call("timezone.set_hwclock", "localtime") is True
    assert box.call("timezone.get_hwclock") == "localtime"


def test_a_locale_is_generated(box):
    sh("rm -f /usr/lib/locale/locale-archive; localedef -i de_DE -f ISO-8859-1 de_DE")
    write("/etc/locale.gen", "# en_GB ISO-8859-1\n# fr_FR ISO-8859-1\n")
    assert box.converge("locale.present", "en_GB ISO-8859-1",
                        watch=lambda: text("/etc/locale.gen")) == {"locale": "en_GB ISO-8859-1"}
    assert text("/etc/locale.gen") == "en_GB ISO-8859-1\n# fr_FR ISO-8859-1\n"
    assert sh("LC_ALL=en_GB locale int_curr_symbol") == "GBP "
    assert box.call("locale.avail", "de_DE") is True
    assert box.call("locale.gen_locale", "en_GB ISO-8859-1") is True
    assert "SUPPORTED" in box.fails("locale.present", "xx_XX.UTF-8")


def test_a_locale_is_generated_without_locale_gen(box):
    become("centos")
    sh("rm -f /usr/lib/locale/locale-archive /usr/sbin/locale-gen /etc/locale.gen")
    assert box.state("locale.present", "en_GB.ISO-8859-1")["result"] is True
    assert "en_GB.iso88591" in box.call("locale.list_avail")


@pytest.mark.parametrize("os_id, path, line", [
    ("debian", "/etc/default/locale", 'LANG="C.UTF-8"'),
    ("centos", "/etc/sysconfig/i18n", 'LANG="C.UTF-8"'),
    ("centos", "/etc/locale.conf", 'LANG="C.UTF-8"'),
    ("sles", "/etc/sysconfig/language", 'RC_LANG="C.UTF-8"'),
    ("arch", "/etc/locale.conf", 'LANG="C.UTF-8"'),
    ("alpine", "/etc/profile.d/locale.sh", 'export LANG="C.UTF-8"')])
def test_default_locale_without_systemd(box, os_id, path, line):
    become(os_id)
    write(path, "LC_TIME=C\n")
    box.converge("locale.system", "C.UTF-8", watch=lambda: text(path))
    assert text(path) == f"LC_TIME=C\n{line}\n"


def test_default_locale_with_systemd(box):
    boot_systemd()
    write("/run/locale", "LANG=C\nLC_TIME=C\n")
    stand_in("localectl", """case $1 in
        status) printf 'System Locale: '; cat /run/locale; echo 'VC Keymap: n/a';;
        *) shift; printf '%s\\n' "$@" >/run/locale;; esac""")
    box.converge("locale.system", "C.UTF-8", watch=lambda: text("/run/locale"))
    assert sorted(text("/run/locale").split()) == ["LANG=C.UTF-8", "LC_TIME=C"]


def test_the_default_locale_keeps_the_rest_of_its_line(box):
    write("/etc/default/locale", b"  export LANG='C' # ours\n")
    assert box.call("locale.set_locale", "C.UTF-8") is True
    assert text("/etc/default/locale") == '  export LANG="C.UTF-8" # ours\n'
    assert box.call("locale.get_locale") == "C.UTF-8"


def test_a_locale_cannot_hold_shell_syntax(box):
    assert "not valid" in box.fails("locale.system", 'C"; $(id)')
