"""A host that really reboots: systemd in a container, which the test turns on again."""
from contextlib import ExitStack
from pathlib import Path

from booted import booted
from box import sh, wait_until, write
from transport.support import Background, allow_sudo

ADDRESS = "192.0.2.2"
# While /w/slow exists, the system is still starting. It always ends up degraded.
UNITS = {
    "ssh.service.d/test.conf": """
        [Unit]
        Wants=systemd-journald.service systemd-journald-dev-log.socket slow.service
        """,
    "slow.service": """
        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c 'while [ -e /w/slow ]; do sleep 0.05; done; exit 1'
        """,
}


class Host:
    """`web` logs in as root, and `sudoer` with a password. Its /var/tmp is /w/tmp."""

    def __init__(self, box):
        self.box, self.stack, self.boots = box, ExitStack(), 0
        box.start_sshd(web={"host": ADDRESS}, sudoer={
            "host": ADDRESS, "user": "deploy", "sudo": True, "passwd": "open sesame",
            "ssh_options": ["PubkeyAuthentication=no"]})
        allow_sudo("ALL")
        sh("""
            rm -r /etc/systemd/system/*.wants /usr/lib/systemd/system/*.target.wants
            cp /run/sshd_config /etc/ssh/sshd_config
            rm -f /etc/hostname
            mkdir -m 1777 /w/tmp
            ip link add lan up type bridge
            ip address add 192.0.2.1/24 dev lan""")
        for name, text in UNITS.items():
            write(f"/etc/systemd/system/{name}", text)

    def boot(self, key="/run/host_key"):
        self.stack.close()
        self.boots += 1
        self.container = self.stack.enter_context(booted(
            self.box, "ssh.service", f"--bind-ro={key}:/run/host_key", "--tmpfs=/root",
            "--bind=/w/tmp:/var/tmp", f"--hostname=boot{self.boots}"))
        sh(f"""
            ip link add boot{self.boots} up master lan type veth \\
                peer name eth0 address 02:00:00:00:00:02 netns {self.container.init}
            {self.container.enter} ip address add {ADDRESS}/24 dev eth0
            {self.container.enter} ip link set eth0 up""")

    def is_down(self):
        return not Path(f"/proc/{self.container.init}").exists()

    def start(self, sls, *words):
        self.box.tree({"t.sls": sls})
        return Background(self.box, *words, "state.apply", "t")

    def await_down(self, run):
        wait_until(lambda: self.is_down() or run.process.poll() is not None)
        assert self.is_down(), run.finish().said

    def serve(self, run):
        """Boot whenever the host has gone down, until the run ends."""
        while wait_until(lambda: self.is_down() or run.process.poll() is not None):
            if run.process.poll() is not None:
                return run.finish()
            self.boot()

    def leftovers(self):
        """Files and processes of thinctl's, on the host and on the master."""
        places = "/w/tmp"
        if not self.is_down():
            places += "".join(f" /proc/{self.container.init}/root/{place}"
                              for place in ("tmp", "run", "dev/shm", "root"))
        return sh(f"""find {places} -name '*thin*' 2>/dev/null || true
            pgrep -af '[t]hinctl-(shim|run)|^/opt/thinctl/' || true""")

    def await_clean(self):
        try:
            wait_until(lambda: not self.leftovers())
        except AssertionError:
            raise AssertionError(f"left behind: {self.leftovers()}") from None


def note(word):
    """A state's body that adds a line to /w/log, with the host's name in its present boot."""
    return f"{{cmd.run: [name: 'echo {word} $(hostname) >>/w/log']}}"


def log():
    lines = sh("cat /w/log; : >/w/log", check=False)
    return lines.replace("\n", ", ")
