"""Which kind of system this is. A minion's proxy never runs here."""
import os
import sys


def is_aarch64() -> bool:
    return os.uname().machine.startswith("aarch64")


def is_proxy() -> bool:
    return False


def is_junos() -> bool:
    return False


def is_smartos() -> bool:
    return is_sunos() and os.uname().version.startswith("joyent_")


def is_fedora() -> bool:
    return os.path.exists("/etc/fedora-release")


def is_photonos() -> bool:
    return os.path.exists("/etc/photon-release")


def is_aix() -> bool:
    return sys.platform.startswith("aix")


def is_darwin() -> bool:
    return sys.platform.startswith("darwin")


def is_freebsd() -> bool:
    return sys.platform.startswith("freebsd")


def is_linux() -> bool:
    return sys.platform.startswith("linux")


def is_netbsd() -> bool:
    return sys.platform.startswith("netbsd")


def is_openbsd() -> bool:
    return sys.platform.startswith("openbsd")


def is_sunos() -> bool:
    return sys.platform.startswith("sunos")


def is_windows() -> bool:
    return sys.platform.startswith("win")
