"""Looking at both sides of a run, which here are one machine, and ending it in various ways."""
import os
import signal
import subprocess
import sys
from pathlib import Path

from box import CONFIG, PATIENCE_SECONDS, THINCTL, Run, sh, wait_until, write

RELAY_PORT = 2222
# How the processes of a login are named. From OpenSSH 9.8 they are a program of their own.
SESSIONS = ("sshd: root", "sshd: deploy", "sshd-session: ")
BRIEF_LIVENESS = {"keepalive_interval": 1, "keepalive_count_max": 3}


def processes():
    """Each living process's number, and its command line."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if line := (entry / "cmdline").read_bytes():
                found[int(entry.name)] = line.replace(b"\0", b" ").decode(errors="replace")
        except OSError:
            pass
    return found


def pids(*words):
    """The processes whose command line starts with any of the words."""
    return sorted(pid for pid, line in processes().items() if line.startswith(words))


def agent_pids():
    """The janitor, and then the agent."""
    return sorted(pid for pid, line in processes().items()
                  if line.partition(" serve ")[0].endswith("/agent") and "thinctl-run" in line)


def traces():
    """All that a run could leave: processes, and files in the temporary directories."""
    files = sh("find /var/tmp /tmp /dev/shm /w /root /home -mindepth 1 2>/dev/null", check=False)
    return set(files.split("\n")) | {f"{pid} {line[:60]}" for pid, line in processes().items()
                                     if not line.startswith("sshd: /usr/sbin/sshd")}


def await_no_traces(before, allowed=lambda trace: False):
    left = set()

    def is_clean():
        left.clear()
        left.update(trace for trace in traces() - before if not allowed(trace))
        return not left

    try:
        wait_until(is_clean)
    except AssertionError:
        raise AssertionError(f"left behind: {sorted(left)}") from None


def kill(numbers, number=signal.SIGKILL):
    """The numbers are the sandbox's, which this process is outside of."""
    sh(f"kill -{int(number)} {' '.join(map(str, numbers))}", check=False)


def start_relay(box, fast_bytes=float("inf")):
    relay = box.spawn(sys.executable, Path(__file__).with_name("relay.py"), str(RELAY_PORT),
                      str(fast_bytes), stdout=subprocess.PIPE)
    assert relay.stdout.readline() == b"listening\n"
    return relay


def count_bytes():
    """Returns what tells the bytes of the latest login, in both directions."""
    write("/root/.ssh/config", "ProxyCommand sh -c 'tee /run/up | /usr/sbin/sshd -i "
                               "-f /run/sshd_config | tee /run/down'\n")
    return lambda: Path("/run/up").stat().st_size + Path("/run/down").stat().st_size


def allow_sudo(rule="NOPASSWD: ALL", defaults=""):
    """Lets the user deploy, whose password is "open sesame", use sudo."""
    write("/etc/sudoers.d/test", f"""
        Defaults env_keep += "ASAN_OPTIONS UBSAN_OPTIONS", timestamp_timeout=0 {defaults}
        deploy ALL=(ALL) {rule}
        """).chmod(0o440)
    sh("echo 'deploy:open sesame' | chpasswd")


class Background:
    """A thinctl that is running."""

    def __init__(self, box, *words):
        number = len(box.children)
        self.out, self.err = Path(f"/run/out{number}"), Path(f"/run/err{number}")
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = box.spawn(
                THINCTL, "-c", CONFIG, "--out=json", *words, stdout=out, stderr=err,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def signal(self, number):
        os.kill(self.process.pid, number)

    def await_message(self, text):
        wait_until(lambda: text in self.err.read_text() or self.process.poll() is not None)

    def interrupt_twice(self):
        self.signal(signal.SIGINT)
        self.await_message("Ctrl-C again")
        if self.process.poll() is None:
            self.signal(signal.SIGINT)

    def finish(self):
        status = self.process.wait(PATIENCE_SECONDS)
        return Run(status, self.out.read_text(), self.err.read_text())


def kill_agent(*_):
    """Before there is an agent, the shim stands in for it. A watcher is not the janitor's child."""
    if agents := agent_pids():
        kill(sh(f"pgrep -x -P {agents[0]} agent", check=False).split()[:1])
    else:
        kill(pids("/bin/sh -c marker")[:1], signal.SIGTERM)


# Each is given the run and the relay. With it goes thinctl's exit status.
ENDINGS = {
    "Ctrl-C": (lambda run, _: run.interrupt_twice(), 130),
    "SIGTERM": (lambda run, _: run.signal(signal.SIGTERM), 143),
    "SIGHUP": (lambda run, _: run.signal(signal.SIGHUP), 129),
    "SIGKILL": (lambda run, _: run.signal(signal.SIGKILL), -9),
    "ssh killed": (lambda *_: kill(pids("ssh ")), 20),
    "agent killed": (kill_agent, 20),
    "link cut": (lambda _, relay: relay.kill(), 20),
    "link silent": (lambda _, relay: relay.send_signal(signal.SIGUSR1), 20),
}


def is_sshd(trace):
    """On a silent link sshd itself stays, until TCP or its own ClientAliveInterval gives up."""
    return trace.partition(" ")[2].startswith("sshd")
