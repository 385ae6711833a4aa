"""What a test does in its sandbox: write a tree, run thinctl, and look at the outcome."""
import json
import os
import re
import subprocess
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

THINCTL = "/opt/thinctl/thinctl"
CONFIG = Path("/srv/config")
TREE = Path(__file__).resolve().parent.parent
THIN_FORMAT = re.search(r"define THIN_FORMAT_VERSION (\d+)",
                        (TREE / "src/fleet/session/thin.h").read_text())[1]
# All that tests share of the master's cache. To compress the thin would take each a second or two.
THINS = Path(f"/var/cache/salt/master/thinctl/thin-v{THIN_FORMAT}")
SANITIZERS = {"ASAN_OPTIONS": "log_path=/run/sanitizers/asan",
              "UBSAN_OPTIONS": "log_path=/run/sanitizers/ubsan:print_stacktrace=1"}
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
               "HOME": "/root", "USER": "root", "SHELL": "/bin/bash", "LANG": "C.UTF-8",
               **SANITIZERS}
PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 180))


def wait_until(condition):
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE_SECONDS, "the condition never held"
        # Many conditions start programs, which must not take the processor from other tests.
        time.sleep(min(0.01 + waited / 20, 0.2))
    return value


def sh(script, check=True):
    """Run a shell script, and return its output without the last newline."""
    done = subprocess.run(["sh", "-ec", textwrap.dedent(script)], capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout.removesuffix("\n")


def write(path, contents):
    """Write bytes as they are, or text without its common indentation."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(contents, str):
        contents = textwrap.dedent(contents).removeprefix("\n").encode()
    path.write_bytes(contents)
    return path


def sharing_thins(cachedir):
    """Give another cache the thins that are built already, and return it."""
    Path(cachedir, "thinctl").mkdir(parents=True, exist_ok=True)
    Path(cachedir, "thinctl", THINS.name).symlink_to(THINS)
    return cachedir


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def by_host(self):
        return json.loads(self.stdout)

    @property
    def value(self):
        """The result of the only host."""
        (value,) = self.by_host.values()
        return value

    @property
    def states(self):
        """The states' results by ID, in the order in which they ran."""
        assert isinstance(self.value, dict) and "retcode" not in self.value, self.stdout
        results = sorted(self.value.values(), key=lambda result: result["__run_num__"])
        return {result["__id__"]: result for result in results}

    @property
    def said(self):
        return self.stdout + self.stderr


class Box:
    """States are in /srv/salt and pillar in /srv/pillar; /w is an empty folder to work in."""

    def __init__(self):
        self.children = []
        # This key exchange would take half of each login's time.
        self.sshd_defaults = "KexAlgorithms -sntrup761*"
        sh("rm -rf /w /srv/salt /srv/pillar; mkdir /w /srv/salt /srv/pillar")
        self.configure()

    def close(self):
        for child in self.children:
            child.kill()
            child.wait()

    def configure(self, **settings):
        write(CONFIG / "master", yaml.safe_dump(settings, sort_keys=False))

    def tree(self, files):
        for name, contents in files.items():
            write(Path("/srv/salt") / name, contents)

    def pillar(self, text):
        write("/srv/pillar/top.sls", "base: {'*': [main]}\n")
        write("/srv/pillar/main.sls", text)

    def spawn(self, *argv, **options):
        """Start a program that runs until the test ends, or until it is waited for."""
        self.children.append(subprocess.Popen(argv, **{"stdin": subprocess.DEVNULL, **options}))
        return self.children[-1]

    def thinctl(self, *words):
        done = subprocess.run([THINCTL, "-c", CONFIG, *words], capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS,
                              start_new_session=True)
        return Run(done.returncode, done.stdout, done.stderr)

    def local(self, *words):
        return self.thinctl("--local", "--id=box", "--out=json", *words)

    def call(self, *words):
        """The value of a function that must succeed."""
        run = self.local(*words)
        assert run.status == 0, run.said
        return run.value

    def apply(self, sls, *words):
        self.tree({"t.sls": sls})
        return self.local("state.apply", "t", *words)

    def state(self, function, name, /, *, test=False, **arguments):
        """The result of one state."""
        body = [{key: value} for key, value in {"name": name, **arguments}.items()]
        sls = "#!yaml\n" + yaml.safe_dump({"it": {function: body}}, sort_keys=False)
        return self.apply(sls.encode(), f"test={test}").states["it"]

    def converge(self, function, name, /, *, watch=None, **arguments):
        """Take a state through dry run, change and no change, and return its changes.

        `watch` gives what the dry run must leave alone; by default that is all of /w.
        """
        watch = watch or (lambda: sh("find /w -printf '%p %M %u %g %s %l %C@\\n' | sort"))
        before = watch()
        dry = self.state(function, name, test=True, **arguments)
        assert dry["result"] is None, dry
        assert watch() == before
        real = self.state(function, name, **arguments)
        assert real["result"] is True and real["changes"], real
        again = self.state(function, name, **arguments)
        assert again["result"] is True and not again["changes"], again
        return real["changes"]

    def fails(self, function, name, /, **arguments):
        """The comment of a state that must fail."""
        result = self.state(function, name, **arguments)
        assert result["result"] is False, result
        return result["comment"]

    def render_each(self, templates):
        """Render templates in one run. Each gives (True, its text) or (False, its error)."""
        self.tree({f"case{n}.jinja": text.encode() for n, text in enumerate(templates)})
        states = self.apply(f"""
            {{% for n in range({len(templates)}) %}}
            /w/case{{{{ n }}}}:
              file.managed: [source: 'salt://case{{{{ n }}}}.jinja', template: jinja]
            {{% endfor %}}""").states
        return [(True, Path(path).read_bytes().decode()) if state["result"]
                else (False, state["comment"]) for path, state in states.items()]

    def render(self, template):
        ((succeeded, text),) = self.render_each([template])
        assert succeeded, text
        return text

    def start_sshd(self, **roster):
        """Start a real sshd, and write a roster. Root and the user deploy can log in."""
        sh("""
            useradd --create-home --shell /bin/sh --password '*' deploy
            usermod --password '*' root
            mkdir -m 700 /run/sshd /root/.ssh
            ssh-keygen -q -t ed25519 -N '' -f /run/host_key
            ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
            install -m 644 /root/.ssh/id_ed25519.pub /etc/ssh/test_keys
            echo "* $(cat /run/host_key.pub)" >/root/.ssh/known_hosts""")
        self.restart_sshd()
        write(CONFIG / "roster", yaml.safe_dump(roster or {"box": {"host": "127.0.0.1"}},
                                                sort_keys=False))

    def restart_sshd(self, settings=""):
        """With further settings, and an empty log."""
        sh("while pkill -x sshd; do sleep 0.01; done; : >/run/sshd.log")
        write("/run/sshd_config", "\n".join([
            "HostKey /run/host_key",
            "AuthorizedKeysFile /etc/ssh/test_keys .ssh/authorized_keys",
            self.sshd_defaults,
            "MaxStartups 200" if "MaxStartups" not in settings else "",
            "SetEnv " + " ".join(f"{name}={value}" for name, value in SANITIZERS.items()),
            settings, ""]))
        sh("/usr/sbin/sshd -f /run/sshd_config -E /run/sshd.log")
        wait_until(lambda: "Server listening" in Path("/run/sshd.log").read_text())

    def emulating(self, arch):
        """The start of a command in which programs for another architecture run under qemu."""
        qemu, machine = {"aarch64": ("aarch64", "b7"), "armhf": ("arm", "28")}[arch]
        rule = f":{qemu}:M:18:\\x{machine}\\x00::/usr/bin/qemu-{qemu}:"
        # A user namespace has a binfmt_misc of its own.
        return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec",
                'mkdir -p /run/formats; mount -t binfmt_misc formats /run/formats\n'
                'printf %s "$0" >/run/formats/register; exec "$@"', rule]

    def logins(self):
        return Path("/run/sshd.log").read_text().count("Accepted publickey")
