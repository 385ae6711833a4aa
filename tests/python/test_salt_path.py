"""salt_path: what thinctl lacks runs from the master's Salt. This one is made up."""
import glob
import os
from pathlib import Path

import pytest

from box import sh, write
from bundle.support import BUNDLE, build, require_static_engine, run_bundle

SITE = "/srv/venv/lib/python3.9/site-packages"
SALT = {
    "salt/__init__.py": "import looseversion, distro_of_salt",
    "salt/version.py": "",
    "salt/exceptions.py": "class SaltException(Exception):\n  pass\n"
                          "class CommandExecutionError(SaltException):\n  pass",
    "salt/templates/pool.txt": "size=",
    "salt/loader/lazy.py": "import os\nclass LazyLoader:\n  def __init__(self, dirs, opts):\n"
                           "    self.files = os.listdir(dirs[0])",
    "salt/matchers/glob_match.py": "",
    "salt/utils/__init__.py": "",
    "salt/utils/path.py": "def rare():\n  return 'rare'",
    "salt/utils/pools.py": "def shout(text):\n  return text.upper()\n"
                           "def kernel():\n  return __grains__['kernel']",
    "salt/modules/zpool_other.py": """
        __virtualname__ = "zpool"
        def __virtual__():
            return False, "not this system"
        def scrub():
            pass""",
    "salt/modules/zpool_linux.py": """
        import os, salt.exceptions
        __func_alias__ = {"list_": "list"}
        def __virtual__():
            return "zpool"
        def list_():
            return [__utils__["pools.kernel"](), __salt__["test.echo"]("native")]
        def explain():
            return __salt__.missing_fun_string("zpool.scrub")
        def create(name, size):
            with open(os.path.dirname(salt.__file__) + "/templates/pool.txt") as start:
                __salt__["file.write"](name, start.read() + str(size))
        def destroy():
            raise salt.exceptions.CommandExecutionError("busy")""",
    "salt/modules/test.py": "def echo(text):\n  return 'Salt'\ndef fib(n):\n  return n + 1",
    "salt/modules/matchers.py": """
        import salt.loader.lazy
        def files():
            return salt.loader.lazy.LazyLoader([salt.__path__[0] + "/matchers"]).files""",
    "salt/modules/schedule.py": "def add():\n  pass",
    "salt/states/zpool.py": """
        import os
        def present(name, size=1):
            changes = {} if os.path.exists(name) else {"size": size}
            if changes and not __opts__["test"]:
                __salt__["zpool.create"](name, size)
            return {"name": name, "changes": changes, "comment": __env__,
                    "result": None if changes and __opts__["test"] else True}
        def mod_watch(name, **kwargs):
            return {"name": name, "changes": {}, "comment": "watched", "result": True}""",
    "saltext/pets/modules/cat_mod.py": "__virtualname__ = 'cat'\n"
                                       "def __virtual__():\n  return __virtualname__\n"
                                       "def say():\n  return 'meow'",
    "distro_of_salt/__init__.py": "import importlib.resources\n"
                                  "importlib.resources.files(__name__).joinpath('x').read_text()",
    "distro_of_salt/x": "",
}
USES_SALT = """
    import salt.utils.path
    from salt.exceptions import CommandExecutionError
    class Own(CommandExecutionError):
        pass
    def plain():
        return salt.utils.path.which("sh") is not None
    def all_():
        try:
            __salt__["zpool.destroy"]()
        except CommandExecutionError as error:
            from salt.utils.pools import shout
            return [shout(str(error)), salt.utils.path.rare(),
                    issubclass(Own, CommandExecutionError)]"""


def configure(box, **settings):
    box.configure(**{"salt_path": f"{SITE}/salt", "thin_extra_mods": "distro_of_salt", **settings})


@pytest.fixture
def salted(box):
    for path, text in SALT.items():
        write(f"{SITE}/{path}", text)
    configure(box)
    return box


def cached():
    return glob.glob("/var/tmp/.*_thin/thinctl-thin-*/salt")


def test_what_thinctl_lacks_runs_from_salt(salted):
    assert salted.converge("zpool.present", "/w/tank", size=3) == {"size": 3}
    assert Path("/w/tank").read_text() == "size=3\n"
    states = salted.apply("""
        a: {module.run: [cat.say: []]}
        /w/tank: {zpool.present: [watch: [a], onlyif: [{fun: test.fib, n: 1}]]}
        c: {test.configurable_test_state: [comment: "{{ salt.zpool.list() }} \
            {{ 'zpool.nothing' in salt }}"]}
        d: {module.run: [zpool.scrub: []]}
        e: zpool.presnt""").states
    assert states["a"]["changes"] == {"cat.say": "meow"}
    assert states["/w/tank"]["comment"] == "watched"
    assert states["c"]["comment"].split() == ["['Linux',", "'native']", "False"]
    assert "zpool_other.py was not loaded: its __virtual__() says: not this system" in \
        states["d"]["comment"]
    assert "there is no state function 'zpool.presnt'" in states["e"]["comment"]
    assert 'File "salt_path://salt/modules/zpool_linux.py", line 13' in \
        salted.local("zpool.destroy").value
    assert salted.call("matchers.files") == ["glob_match.py"]
    assert "not this system" in salted.call("zpool.explain")
    assert "does not have Salt's function schedule.add" in \
        salted.apply("a: {module.run: [schedule.add: []]}").said


def test_a_trees_python_gets_all_of_salt_when_it_needs_it(salted):
    salted.start_sshd()
    salted.tree({"_modules/own.py": USES_SALT,
                 "_modules/top.py": "import salt.utils.pools\n"
                                    "def f():\n  return salt.utils.pools.shout('a')",
                 "_modules/rare.py": "import salt.utils.path\n"
                                     "def f():\n  return salt.utils.path.rare()"})

    def call(*words):
        return salted.thinctl("--out=json", "box", *words).value

    assert call("own.plain") is True and not cached()
    salted.tree({"_modules/lib.py": "import distro_of_salt\ndef f():\n  return 1"})
    assert call("lib.f") == 1
    assert salted.call("jobs.lookup", salted.call("--async", "lib.f"), "wait=True")["return"] == 1
    os.remove("/srv/salt/_modules/lib.py")
    assert call("top.f") == "A" and call("rare.f") == "rare"
    os.remove("/srv/salt/_modules/top.py")
    assert call("own.all_") == ["BUSY", "rare", True]

    (thin,) = cached()
    inode = os.stat(thin).st_ino
    assert call("test.fib", "1") == 2 and os.stat(thin).st_ino == inode
    Path(thin).write_text("damaged")
    assert call("test.fib", "1") == 2 and os.path.getsize(thin) > 1000
    write(f"{SITE}/salt/modules/test.py", "def fib(n):\n  return 'newer'")
    assert call("test.fib", "1") == "newer"
    assert len(os.listdir("/var/cache/salt/master/thinctl/salt")) == 1
    assert call("-w", "test.fib", "1") == "newer" and not glob.glob("/var/tmp/.*_thin")
    assert call("-W", "test.fib", "1") == "newer" and not glob.glob("/var/tmp/.*_thin")


def test_salt_is_found_by_itself_or_turned_off(salted):
    write("/srv/venv/bin/salt-ssh", "").chmod(0o755)
    os.symlink("/srv/venv/bin/salt-ssh", "/usr/local/bin/salt-ssh")
    configure(salted, salt_path=None)
    assert salted.call("cat.say") == "meow"
    sh("rm /usr/local/bin/salt-ssh; mkdir -p /opt/saltstack; cp -r /srv/venv /opt/saltstack/salt\n"
       "cd /opt/saltstack/salt; mkdir extras-3.9; mv lib/*/*/saltext extras-3.9")
    assert salted.call("cat.say") == "meow"
    assert "is not available" in salted.local("--thin-exclude-saltexts", "cat.say").value
    configure(salted, salt_path=False)
    assert "does not have Salt's state zpool.present" in salted.apply("a: zpool.present").said
    configure(salted, salt_path="/srv")
    assert salted.call("test.echo", "a") == "a"
    run = salted.apply("/w/a: file.touch\nb: zpool.present")
    assert run.status != 0 and not os.listdir("/w") and "salt_path: /srv is not" in run.said
    configure(salted, thin_extra_mods=None)
    assert "No module named 'distro_of_salt'" in salted.local("cat.say").value


def test_detached_jobs_and_bundles_take_salt_along(salted):
    require_static_engine()
    salted.tree({"top.sls": "base: {'*': [t]}", "t.sls": "/w/a: file.touch"})
    build()
    plain = os.path.getsize(BUNDLE)
    jid = salted.apply("/w/tank: zpool.present", "--async").value
    assert salted.local("jobs.lookup", jid, "wait=True").status == 0
    assert Path("/w/tank").read_text() == "size=1\n"
    build()
    assert os.path.getsize(BUNDLE) > plain + 1000
    sh(f"rm /w/tank; mv {SITE} /srv/away")
    assert run_bundle("--id=box").status == 0 and os.path.exists("/w/tank")

    sh(f"mv /srv/away {SITE}")
    salted.tree({"_modules/top.py": "from salt.utils import path, pools\n"
                                    "def f():\n  return pools.shout('a')",
                 "t.sls": "a: {module.run: [top.f: []]}"})
    jid = salted.call("--async", "top.f")
    assert salted.call("jobs.lookup", jid, "wait=True")["return"] == "A"
    build()
    sh(f"rm -r {SITE}")
    assert run_bundle("--id=box").status == 0


def test_check_says_what_runs_each_state_and_sums_up_what_is_missing(salted):
    salted.start_sshd(a={"host": "127.0.0.1"}, b={"host": "127.0.0.1"})
    salted.tree({"_modules/own.py": "def f():\n  pass", "t.sls": """
        a: test.nop
        b: {test.nop: [unless: [fun: own.f]]}
        c: zpool.present
        d: lvm.lv_present
        e: lvm.lv_present
        f: schedule.present""", "u.sls": "{{ salt['xfs.info']() }}"})
    report = salted.local("state.check", "t").value
    assert report["native"] == ["/srv/salt/t.sls:1: ID 'a': test.nop"]
    assert report["python"] == ["/srv/salt/t.sls:2: ID 'b': own.f from the tree",
                                "/srv/salt/t.sls:3: ID 'c': zpool.present from Salt"]
    assert list(report["missing"]) == ["lvm.lv_present", "schedule.present"]
    configure(salted, salt_path=False)
    summary = salted.thinctl("*", "state.check", "t,u").stderr.split("\nStates on ")[1]
    assert [" ".join(line.split()) for line in summary.splitlines()] == [
        "2 hosts: 2 native, 2 in Python, 8 missing something.",
        "missing times hosts what would serve",
        "lvm.lv_present 4 2 Salt on the master, or the Ansible module community.general.lvol",
        "schedule.present 2 2 nothing: it needs a running minion or master",
        "xfs.info 2 2 Salt on the master, or the Ansible module community.general.filesystem",
        "zpool.present 2 2 Salt on the master"]
