"""A tree's own _modules, _states, _grains and _utils, on the host."""
import base64
import json
import os
from pathlib import Path

from box import sh, write
from bundle.support import build, require_static_engine, run_bundle, try_build

RESULT = """
def _result(name, **more):
    return dict({"name": name, "result": True, "changes": {}, "comment": ""}, **more)
"""
NOTE = RESULT + """
def kept(name, text="x"):
    return __states__["file.managed"](name, contents=text + __pillar__.get("suffix", ""))
"""


def outcomes(run):
    return {name: state["result"] for name, state in run.states.items()}


def test_the_loaders_rules_and_globals(box):
    box.pillar("app: {port: 81}")
    box.configure(grains={"rack": "r1"}, own_setting=5)
    box.tree({
        "_modules/shop.py": b"\xef\xbb\xbf__func_alias__ = {'list_': 'list'}\r\n"
                            b"def list_(*items):\r\n    '''Lists.'''\r\n    return items\r\n",
        "_modules/fan_linux.py": """
            import logging, subprocess, measures
            from os.path import join
            __virtualname__ = "fan"
            def __virtual__():
                return __grains__["kernel"] == "Linux"
            def facts():
                print("noise", end="")
                subprocess.call(["echo", "more noise"])
                logging.getLogger(__name__).trace("quiet")
                __context__["n"] = __context__.get("n", 0) + 1
                return [__context__["n"], __grains__["rack"], __pillar__["app"]["port"],
                        __opts__["own_setting"], __opts__["python_timeout"], measures.DOZEN,
                        __utils__["measures.twice"](2), __salt__.cmd.run("echo a | b"),
                        __salt__["hashutil.md5_digest"]("")]""",
        "_modules/computed.py": "def __virtual__():\n  return 'x' * 3\ndef f():\n  return 3",
        "_modules/more.py": "def __virtual__():\n  return 'hashutil'\n"
                            "def md5_digest(text):\n  return 'own'",
        "_modules/timezone.py": "def get_zone():\n  return 'Nowhere'",
        "_modules/off.py": "def __virtual__():\n  return False, 'no gadget'\ndef f():\n  pass",
        "_modules/old.py": "#\nprint 'x'",
        "_utils/measures.py": "DOZEN = 12\ndef twice(n):\n  return 2 * n"})
    facts = "'r1', 81, 5, 3600.0, 12, 4, 'a | b', 'own']"
    assert box.render_each([
        "{{ salt.shop.list(-1, 2 ** 70, 1.5, 'é', none, {1: (2,)}) }}",
        "{{ salt.fan.facts() }} {{ salt.fan.facts()[0] }}",
        "{{ salt.xxx.f() }} {{ salt.hashutil.md5_digest('') }} {{ salt.timezone.get_zone() }}",
        "{{ salt.hashutil.base64_b64encode('a') }}",
        "{{ ['fan.join', 'fan_linux.facts', 'off.f', 'old.f', 'timezone.get_offset', 'shop.list']"
        " | select('in', salt) | list }}",
    ]) == [(True, text) for text in [
        "(-1, 1180591620717411303424, 1.5, 'é', None, {1: (2,)})", f"[1, {facts} 2",
        "3 own Nowhere", "YQ==", "['shop.list']"]]
    assert "salt://_modules/off.py was not loaded: its __virtual__() says: no gadget" in \
        box.local("off.f").value
    assert 'File "salt://_modules/old.py", line 2' in box.local("old.f").value
    assert "did you mean 'test.ping'" in box.local("test.pign").value
    assert box.call("sys.doc", "shop", "timezone") == {"shop.list": "Lists.",
                                                       "timezone.get_zone": ""}


def test_states_and_every_way_to_call_a_module(box):
    box.tree({"_modules/calc.py": "def add(a, b=1):\n  return a + b", "_states/note.py": NOTE + """
def mod_watch(name, sfun, **kwargs):
    return _result(name, changes={"watched": sfun})
def paged(name):
    return __states__["file.managed"](name, source="salt://pages/%s.j2" % "a", template="jinja",
                                      context={"n": 1}, extra=2)
def forced(name):
    __opts__["test"] = False
    return __states__["file.directory"](name)
def peeks(name):
    return __states__["file.managed"](name, source="salt:/" + "/private")
""", "_states/more.py": RESULT + """
def __virtual__():
    return "file" if __grains__["kernel"] == "Plan9" else False
def directory(name):
    return _result(name)
""", "pages/a.j2": "{{ n }} {{ extra }} {{ name }}", "private": "not this host's"})
    box.converge("note.kept", "/w/one")
    sls = """
        /w/dir: file.directory
        /w/slot: {note.kept: [text: '__slot__:salt:calc.add(a, b)', parallel: True]}
        /w/one: {note.kept: [watch: [/w/dir]]}
        /w/never: {note.kept: [onlyif: [{fun: calc.add, a: -1}]]}
        /w/page: note.paged
        /w/forced: note.forced
        sum: {module.run: [calc.add: [1, {b: 2}]]}
        old: {module.run: [name: calc.add, a: 4]}
        /w/private: note.peeks
        /w/typo: {note.kept: [txet: a]}
        /w/lost: note.kpet"""
    box.apply(sls, "test=True")
    assert os.listdir("/w") == ["one"]
    states = box.apply(sls).states
    assert sh("cd /w; ls -p; cat slot page") == "dir/\nforced/\none\npage\nslot\nab\n1 2 /w/page"
    assert states["/w/one"]["changes"] == {"watched": "kept"}
    assert (states["sum"]["changes"], states["old"]["changes"]) == ({"calc.add": 3}, {"ret": 5})
    assert "not among the sources" in states["/w/private"]["comment"]
    assert states["/w/typo"]["comment"] == "note.kept has no argument 'txet'"
    assert "salt://_states/note.py has no function 'kpet'" in states["/w/lost"]["comment"]


def test_a_url_that_python_makes_of_a_path(box):
    box.tree({"_states/site.py": """
        def copied(name, path, rest=""):
            return __states__["file.managed"](name, source="salt://" + path + rest)""",
              "_states/plain.py": """
        def peeks(name, path):
            return __states__["file.managed"](name, source="/".join(["salt:/", path]))""",
              "_modules/get.py": "def text(path):\n"
                                 "  return __salt__['cp.get_file_str'](f'salt://{path}')",
              "app/a": b"A", "app/b": b"B", "app/c": b"C", "site": b"not an argument"})
    states = box.apply("""
        /w/a: {site.copied: [path: app/a]}
        /w/b: {site.copied: [path: app, rest: /b]}
        /w/c: {plain.peeks: [path: app/c]}
        /w/site: {site.copied: [path: si, rest: te]}""").states
    assert os.listdir("/w") == ["a"] and Path("/w/a").read_text() == "A"
    for name in ("/w/b", "/w/c", "/w/site"):
        assert "pass its salt:// URL, or its folder's, as an argument" in states[name]["comment"]
    assert box.call("get.text", "app/b") + box.call("get.text", "path=app/c") == "BC"
    job = box.call("--async", "get.text", "app/b")
    assert box.call("jobs.lookup", job, "wait=True")["return"] == "B"


def test_earlier_results_serializers_the_environment_and_all(box):
    box.tree({"_modules/few.py": """
        import os
        __all__ = ["sets", "lacks"]
        def sets():
            os.environ.update(BRIEF="b", LASTING="l")
            seen = __salt__["cmd.run"]("printenv BRIEF")
            del os.environ["BRIEF"]
            return seen
        def lacks():
            return __salt__["broken.f"]()
        def helper():
            pass""", "_modules/broken.py": "import absent", "_states/look.py": RESULT + """
def back(name):
    seen = {tag: [state["result"], state["__id__"], bool(state["changes"])]
            for tag, state in __running__.items()}
    assert "nope.serialize" not in __serializers__
    return _result(name, comment=__serializers__["json.serialize"](seen))
"""})
    assert box.call("sys.list_functions", "few") == ["few.lacks", "few.sets"]
    assert "broken.py was not loaded: ModuleNotFoundError" in box.local("few.lacks").value
    states = box.apply("""
        first: look.back
        sets: {module.run: [few.sets: []]}
        second: {look.back: [parallel: True]}
        echo $BRIEF-$LASTING: cmd.run""").states
    assert states["first"]["comment"] == "{}" and states["sets"]["changes"] == {"few.sets": "b"}
    assert json.loads(states["second"]["comment"]) == {
        "look_|-first_|-first_|-back": [True, "first", False],
        "module_|-sets_|-sets_|-run": [True, "sets", True]}
    assert states["echo $BRIEF-$LASTING"]["changes"]["stdout"] == "-l"


def test_state_check_finds_what_the_trees_python_lacks(box):
    box.tree({"_states/note.py": NOTE, "_states/later.py": "import absent\ndef f(name):\n  pass",
              "_modules/calc.py": "def add():\n  pass", "t.sls": """
        a: note.kept
        b: note.kpet
        c: later.f
        d: {module.run: [calc.dad: []]}"""})
    report = box.local("state.check", "t").value
    assert [error.split(": ", 1)[1] for error in report["errors"]] == [
        "ID 'b': there is no note.kpet: salt://_states/note.py has no function 'kpet'",
        "ID 'd': there is no calc.dad: salt://_modules/calc.py has no function 'dad'"]
    [warning] = report["warnings"]
    assert "ID 'c': as the host is now, there is no later.f" in warning and "'absent'" in warning


def test_a_crash_or_a_hang_fails_one_state_and_leaves_nothing(box):
    box.start_sshd()
    box.configure(python_timeout=4)
    box.pillar("db: {password: hunter2-secret}")
    box.tree({"_states/bad.py": """
        import os, subprocess
        def raises(name):
            raise ValueError(__pillar__["db"]["password"])
        def crashes(name):
            os.kill(os.getpid(), 11)
        def hangs(name):
            subprocess.call(["sleep", "902"])
        def exits(name):
            raise SystemExit(3)
        def floods(name):
            print("x" * 1000000)
            return {"name": name, "result": True, "changes": {"self": [name]}, "comment": ""}""",
              "t.sls": "".join(f"{name}: bad.{name}\n"
                               for name in ("raises", "crashes", "hangs", "exits", "floods"))})
    run = box.thinctl("--out=json", "-w", "box", "state.apply", "t")
    assert list(outcomes(run).values()) == [False] * 4 + [True]
    for name, line in (("raises", 3), ("crashes", 5), ("hangs", 7), ("exits", 9)):
        assert f'File "salt://_states/bad.py", line {line}' in run.states[name]["comment"]
    assert "stopped after 4 seconds" in run.states["hangs"]["comment"]
    assert "hunter2" not in run.said and "thinctl:/" not in run.said and box.logins() == 1
    assert sh("find /var/tmp /tmp /srv/salt -name '*.pyc' -o -name '*_thin'") == ""
    assert sh("pgrep -f 'sleep 90[2]|PIECE[S]'", check=False) == ""


def test_a_host_without_python(box):
    box.configure(python_interpreter="/w/python")
    box.tree({"_states/note.py": NOTE, "_modules/unused.py": "def f():\n  pass"})
    assert box.apply("a: {test.nop: [x: {{ 'no.such' in salt }}]}").status == 0
    install = "link: {cmd.run: [name: ln -s /usr/bin/python3 /w/python]}\n"
    *reasons, _ = box.apply("/w/d: file.directory\n/w/a: note.kept\n" + install
                            + "/w/b: note.kept").value
    assert reasons == [
        "/srv/salt/t.sls:2: ID '/w/a': note.kept needs Python: this host has no /w/python"]
    assert not os.listdir("/w")
    sls = "/w/a: {note.kept: [require: [link]]}\n" + install
    assert outcomes(box.apply(sls, "test=True")) == {"link": None, "/w/a": None}
    assert outcomes(box.apply(sls)) == {"link": True, "/w/a": True}


def test_a_module_finds_what_an_earlier_state_has_installed(box):
    box.tree({"_states/late.py": "import sys\nsys.path.append('/w')\nimport gadget" + RESULT
              + "def ran(name):\n  return _result(name)"})
    run = box.apply("a: late.ran\n/w/gadget.py: {file.managed: [contents: '']}\nb: late.ran")
    assert list(outcomes(run).values()) == [False, True, True]
    assert "No module named 'gadget'" in run.states["a"]["comment"]
    assert os.listdir("/w") == ["gadget.py"]


def test_grains(box):
    box.tree({"_grains/good.py": "def f(grains):\n  return {'rack': grains['kernel'] + '7'}",
              "_grains/off.py": "def __virtual__():\n  return False"})
    assert box.call("grains.item", "rack", "none") == {"rack": "Linux7", "none": ""}
    box.tree({"_grains/bad.py": "def f():\n  return 1 / 0"})
    found, missing, about = box.render_each([
        "{{ grains.rack }}", "{{ grains.get('role') }}",
        "{{ grains.pythonexecutable }} {{ grains.pythonversion[1] }} {{ grains.saltpath[-4:] }}"])
    assert found == (True, "Linux7") and not missing[0]
    assert "the grain 'role' is missing" in missing[1] and 'bad.py", line 2' in missing[1]
    assert box.state("host.present", "db", ip="192.0.2.1")["result"] is True
    minor = sh("/usr/bin/python3 -c 'import sys; print(sys.version_info[1])'")
    assert about == (True, f"/usr/bin/python3 {minor} salt")


def test_the_salt_package(box):
    box.tree({"_modules/use.py": """
        import salt.exceptions, salt.utils
        from salt.ext import six
        from salt.ext.six.moves import range
        from salt.ext.six.moves.urllib.parse import quote
        from salt.utils.decorators import memoize, path
        from thinctl.spare import yaml
        def all_():
            u = salt.utils
            name = u.files.mkstemp(dir="/w")
            with u.fopen(name, "w") as out:
                out.write(u.json.dumps({"é": [1]}))
            with u.files.flopen(name) as saved:
                data = u.yaml.safe_load(saved)
            u.files.remove(name)
            u.files.safe_rm(name)
            try:
                path.which("no-such-program")(len)("")
            except salt.exceptions.CommandNotFoundError as error:
                missing = error.strerror
            return [data, yaml.dump(data), missing, u.path.which_bin(["no-such", "/bin/sh"]),
                    list(six.iteritems({1: 2})), list(range(2)), quote("a b"), memoize(len)([0]),
                    u.platform.is_linux(), u.platform.is_windows(), u.stringutils.to_str(b"a"),
                    u.network.in_subnet("10.0.0.0/8", "10.1.2.3"),
                    u.network.ip_addrs("lo", include_loopback=True),
                    u.data.traverse_dict_and_list({"a": [{"b": 1}]}, "a:b"),
                    u.dictupdate.update({"a": {"b": 1}}, {"a": {"c": 2}}),
                    u.http.query("http://127.0.0.1:1/")["status"]]"""})
    assert box.call("use.all_") == [
        {"é": [1]}, '"\\xE9":\n- 1\n', "there is no no-such-program in PATH", "/bin/sh", [[1, 2]],
        [0, 1], "a%20b", 1, True, False, "a", True, ["127.0.0.1"], 1, {"a": {"b": 1, "c": 2}}, 0]
    assert not os.listdir("/w")


def test_what_public_trees_import_from_salt(box):
    box.tree({"_grains/early.py": """
        import salt.modules.cmdmod
        __salt__ = {"cmd.run": salt.modules.cmdmod._run_quiet,
                    "cmd.run_all": salt.modules.cmdmod._run_all_quiet}
        def f():
            return {"rack": [__salt__["cmd.run"]("echo a | b"),
                             __salt__["cmd.run_all"]("false")["retcode"]]}""",
              "_modules/node.py": "def name():\n  return __grains__['kernel']",
              "_modules/use.py": """
        import salt.serializers.yaml
        from salt._compat import ipaddress
        from salt.exceptions import SaltCloudConfigError, get_error_message
        from salt.modules import cmdmod
        from salt.serializers import DeserializationError, json
        from salt.utils.dictdiffer import DictDiffer
        from .node import name
        def all_():
            keys = DictDiffer({"a": 1, "b": 2, "c": 3}, {"b": 2, "c": 4, "d": 5})
            yaml = salt.serializers.yaml
            try:
                json.deserialize("{")
            except DeserializationError:
                return [name(), yaml.serialize({"a": [1]}), yaml.serialize("a"),
                        yaml.deserialize("a: 1"), json.serialize([None]), json.deserialize(b"1"),
                        keys.added(), keys.unchanged(), keys.changed(), keys.removed(),
                        ipaddress.ip_address("::1").version, cmdmod.shell("echo a | tr a b"),
                        get_error_message(SaltCloudConfigError("no"))]"""})
    assert box.call("grains.get", "rack") == ["a | b", 1]
    assert box.call("use.all_") == ["Linux", "a: [1]", "a", {"a": 1}, "[null]", 1, ["a"], ["b"],
                                    ["c"], ["d"], 6, "b", "no"]


def test_a_detached_job_takes_its_python_along(box):
    box.pillar("suffix: '!'\ndb: {password: hunter2-secret}")
    box.tree({"_states/note.py": NOTE + """
def copied(name):
    __states__["file.managed"](name, source="salt://motd")
    return _result(name, comment=__salt__["pillar.get"]("db:password") + __grains__["id"])
""", "_modules/needy.py": "def f():\n  return __salt__['mine.get']('*', 'x')",
              "_modules/calc.py": "def add(a):\n  return a + 1", "motd": "hello"})
    jid = box.apply("/w/a: note.kept\n/w/b: note.copied", "--async").value
    run = box.local("jobs.lookup", jid, "wait=True")
    assert sh("cat /w/a /w/b") == "x!\nhello" and "hunter2" not in run.said and "box" in run.said
    assert box.call("jobs.lookup", box.call("--async", "calc.add", "1"), "wait=True")["return"] == 2
    assert "mine.get" in box.local("--async", "needy.f").value[0]
    assert "mine.get" in box.apply("a: {module.run: [needy.f: []]}", "--async").value[0]


def test_folders_outside_the_roots_also_in_a_bundle(box):
    require_static_engine()
    write("/srv/more/calc.py", "def add(a):\n  return a + 1")
    write("/srv/states/note.py", NOTE)
    write("/srv/extmods/modules/own.py", "def f():\n  return 'stale'")
    box.configure(module_dirs=["/srv/more"], states_dirs=["/srv/states"],
                  extension_modules="/srv/extmods")
    box.tree({"_modules/own.py": "def f():\n  return 'fresh'", "top.sls": "base: {'*': [t]}",
              "t.sls": "/w/a: {note.kept: [text: '{{ salt.calc.add(1) }} {{ salt.own.f() }}']}"})
    assert box.call("saltutil.list_extmods") == {"modules": ["calc", "own"], "states": ["note"]}
    assert "_modules/own.py, which is left out" in try_build("--exclude=_modules").stderr
    build()
    sh("rm -r /srv/more /srv/states /srv/extmods /srv/salt/*")
    run = run_bundle("--id=box")
    assert run.status == 0 and Path("/w/a").read_text() == "2 fresh\n", run.said


def test_a_secret_stays_masked_in_what_python_has_thinctl_make_of_it(box):
    box.pillar("db: {password: hunter2-secret}")
    box.tree({"_states/leak.py": "import logging" + RESULT + """
def shown(name):
    secret = __pillar__["db"]["password"]
    logging.getLogger().warning("logged %s", secret)
    return _result(name, changes={"a": __salt__["hashutil.base64_b64encode"](secret)})"""})
    run = box.apply("a: leak.shown")
    assert run.status == 0 and "logged" in run.stderr and "hunter2" not in run.said
    assert base64.b64encode(b"hunter2-secret").decode() not in run.said


def test_each_environment_brings_its_own_python(box):
    box.configure(file_roots={"base": ["/srv/salt"], "dev": ["/srv/dev"]})
    for env, root in (("base", "/srv/salt"), ("dev", "/srv/dev")):
        write(f"{root}/_states/which.py", RESULT + f"def ran(name, **kwargs):\n"
              f"  return _result(name, comment='{env} in ' + __env__)")
        write(f"{root}/t.sls", "a: {which.ran: [saltenv: dev]}")
    for env in ("base", "dev"):
        run = box.local("state.apply", "t", f"saltenv={env}")
        assert run.states["a"]["comment"] == f"{env} in dev"


def test_threads_forks_and_a_daemon(box):
    box.tree({"_modules/busy.py": """
        import concurrent.futures, multiprocessing, os, subprocess
        def threads():
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                return list(pool.map(__salt__["test.echo"], range(50)))
        def forks():
            child = multiprocessing.Process(target=print)
            child.start()
            child.join()
            return "child" if os.fork() == 0 else "parent"
        def daemon():
            return subprocess.Popen(["sleep", "903"], start_new_session=True).pid"""})
    assert box.call("busy.threads") == list(range(50))
    assert box.call("busy.forks") == "parent"
    sh(f"kill {box.call('-w', 'busy.daemon')}")


def test_syncing_has_nothing_to_do(box):
    names = """
        saltutil.sync_all saltutil.sync_beacons saltutil.sync_clouds saltutil.sync_engines
        saltutil.sync_executors saltutil.sync_grains saltutil.sync_log_handlers
        saltutil.sync_matchers saltutil.sync_modules saltutil.sync_output saltutil.sync_outputters
        saltutil.sync_pillar saltutil.sync_proxymodules saltutil.sync_renderers
        saltutil.sync_returners saltutil.sync_sdb saltutil.sync_serializers saltutil.sync_states
        saltutil.sync_thorium saltutil.sync_utils""".split()
    states = box.apply("".join(f"{name}-: {name}\n" for name in names)).states
    assert [(s["result"], s["changes"]) for s in states.values()] == [(True, {})] * len(names)
    assert box.render("".join(f"{{{{ salt.{name}() }}}}" for name in names[1:])) == "[]" * 19
