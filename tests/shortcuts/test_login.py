"""thinctl turns Nagle's algorithm off on ssh's connection before ssh itself does."""
import ctypes
import socket
import struct
import subprocess

import pytest

from box import CONFIG, THINCTL, sh, wait_until, write
from transport.support import pids

PIDFD_GETFD = 438
PROBE = f"""
    import ctypes, os, socket, sys
    copy = ctypes.CDLL(None).syscall({PIDFD_GETFD}, os.pidfd_open(int(sys.argv[1])), 3, 0)
    print(socket.socket(fileno=copy).getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
    """


def has_nodelay(ssh):
    return sh(f"python3 {write('/w/probe.py', PROBE)} {ssh}") != "0"


@pytest.mark.parametrize("shortcuts", [True, False])
def test_the_option_is_set_during_the_key_exchange(box, shortcuts):
    if "Seccomp:\t0" not in sh("cat /proc/self/status"):
        pytest.skip("the tests run under a system call filter")
    box.configure(shortcuts=shortcuts)
    write(CONFIG / "roster", "box: {host: 127.0.0.1, port: 2200}")
    with socket.create_server(("127.0.0.1", 2200)) as server:
        box.spawn(THINCTL, "-c", CONFIG, "box", "test.ping")
        with server.accept()[0] as client, client.makefile("rb") as said:
            client.sendall(b"SSH-2.0-silent\r\n")
            assert said.readline().startswith(b"SSH-2.0-") and said.read(1)
            (ssh,) = pids("ssh ")
            assert wait_until(lambda: has_nodelay(ssh)) if shortcuts else not has_nodelay(ssh)


def kill_for_borrowing():
    """A seccomp filter: load the call's number, compare it, kill the process, or else allow."""
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [
        (0x20, 0, 0, 0), (0x15, 0, 1, PIDFD_GETFD), (6, 0, 0, 0x80000000), (6, 0, 0, 0x7fff0000)]))
    set_seccomp, filter_mode = 22, 2
    program = struct.pack("HP", 4, ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(set_seccomp, filter_mode, program) == 0


def test_a_system_call_filter_does_no_harm(box):
    box.start_sshd()
    done = subprocess.run([THINCTL, "-c", CONFIG, "--out=txt", "box", "test.ping"], text=True,
                          capture_output=True, preexec_fn=kill_for_borrowing)
    assert (done.returncode, done.stdout, done.stderr) == (0, "box: True\n", "")
