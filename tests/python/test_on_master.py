"""Renderers, templates and external pillars that are Python, and what they may be given to run."""
import json
import os
from pathlib import Path

from box import sh, wait_until, write
from bundle.support import require_static_engine, run_bundle, try_build


def texts():
    return {path.name: path.read_text() for path in Path("/w").iterdir() if path.is_file()}


def remote(box, *words):
    return box.thinctl("--out=json", "box", *words)


def as_another_user(box):
    """The host's side then runs as deploy, and the master's as root."""
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("chmod 777 /w")


def test_py_files_run_on_the_master_and_their_calls_on_the_host(box):
    as_another_user(box)
    write("/srv/pillar/top.sls", "#!py\ndef run():\n    return {'base': {'*': ['main']}}\n")
    write("/srv/pillar/main.sls", """
        #!py
        def run():
            return {"by": __salt__["cmd.run"]("id -un"), "module": __salt__["own.user"]()}
        """)
    box.tree({"_modules/own.py": "import getpass\ndef user():\n    return getpass.getuser()\n",
              "_utils/words.py": "def shout(text):\n    return text.upper()\n",
              "plain.sls": "/w/plain: {file.managed: [contents: yaml]}",
              "none.sls": "#!py\ndef run():\n    pass\n",
              "conf.py": """
                  import os
                  def run():
                      return "{} {} {} {}".format(os.getuid(), context, port, name)
                  """,
              "t.sls": """
                  #!py
                  import json, os, subprocess
                  import salt.utils.platform
                  def run():
                      print('{"not": "a frame"}')
                      subprocess.call(["echo", "nor this"])
                      defaults = {"a": {"b": 1}}
                      __salt__["defaults.merge"](defaults, {"a": {"c": 2}})
                      seen = [os.getuid(), __salt__["cmd.run"]("id -un"), salt["own.user"](),
                              dict(__pillar__), grains["id"], __sls__, __env__, defaults,
                              salt.utils.platform.is_linux(), "no.such" in __salt__,
                              __utils__["words.shout"]("a")]
                      return {"include": ["plain", "none"],
                              "/w/seen": {"file.managed": [{"contents": json.dumps(seen)}]},
                              "/w/conf": {"file.managed": [
                                  {"source": "salt://conf.py"}, {"template": "py"},
                                  {"defaults": {"port": 1}}, {"context": {"port": 2}}]}}
                  """})
    run = remote(box, "state.apply", "t")
    assert run.status == 0 and list(run.states) == ["/w/plain", "/w/seen", "/w/conf"], run.said
    assert json.loads(texts()["seen"]) == [
        0, "deploy", "deploy", {"by": "root", "module": "root"}, "box", "t", "base",
        {"a": {"b": 1, "c": 2}}, True, False, "A"]
    assert texts()["conf"] == "0 {'port': 2} 2 /w/conf"
    assert box.logins() == 1 and sh("find /srv -name '*.pyc'") == ""


def test_pyobjects_and_pydsl_compile_as_their_yaml_would(box):
    box.pillar("web: {lookup: {port: 8080}}")
    box.tree({"common.sls": "/w/conf: {file.managed: [contents: a]}",
              "map.sls": """
                  #!pyobjects
                  File.absent("/w/never")
                  class Web(Map):
                      merge = "web:lookup"
                      priority = ("id", "os_family")
                      port = 80
                      class Debian:
                          package = "apache2"
                      class Box:
                          __grain__, __match__ = "id", "box"
                          package, workers = "loses", 4
                  def site(name):
                      return File.directory(name)
                  """,
              "objects.sls": """
                  #!pyobjects
                  from salt://map.sls import Web as W, site
                  import salt://map.sls
                  include("common")
                  File.managed(extend("/w/conf"), mode="600")
                  with site("/w/d"), Cmd("late", "watch_in"):
                      SshAuth.absent("key", user=[W.package, W.port, map.Web.workers],
                                     require=File("/w/conf"))
                  Cmd.wait("late", cwd=salt.file.join("/", grains("id")))
                  """,
              "helper.sls": """
                  #!pydsl
                  __salt__["cmd.run"]("echo once >>/w/ran", python_shell=True)
                  state("first").test.nop()
                  def folder(name):
                      return state(name).file.directory(mode="700")
                  """,
              "dsl.sls": """
                  #!pydsl
                  helper = include("helper")
                  include("common", delayed=True)
                  extend(state("/w/conf").file.managed(mode="600"))
                  helper.folder("/w/d").require(state("first").test).watch_in(cmd="last")
                  __pydsl__.set(ordered=True)
                  state().cmd.run("true")
                  state("last").cmd("wait", "false")
                  """})

    def compiled(sls):
        box.tree({"top.sls": f"base: {{'*': [{sls}]}}"})
        return {low["__id__"]: {key: value for key, value in low.items()
                                if key not in ("order", "name") and not key.startswith("__")}
                for low in box.call("state.show_lowstate")}

    conf = {"state": "file", "fun": "managed", "contents": "a", "mode": "600"}
    lows = compiled("objects")
    assert list(lows) == ["/w/conf", "/w/d", "key", "late"] and lows["/w/conf"] == conf
    assert lows["key"] == {"state": "ssh_auth", "fun": "absent", "user": ["apache2", 8080, 4],
                           "require": [{"file": "/w/conf"}, {"file": "/w/d"}],
                           "watch_in": [{"cmd": "late"}]}
    assert lows["late"]["cwd"] == "/box"
    lows = compiled("dsl")
    assert list(lows) == ["first", "_slsmod_helper", "/w/conf", "/w/d", ".dsl-1", "last",
                          "_slsmod_dsl"]
    assert lows["/w/conf"] == conf and lows["/w/d"]["require"] == [{"test": "first"}]
    assert lows["last"]["require"] == [{"cmd": ".dsl-1"}] and texts() == {"ran": "once\n"}
    assert lows["last"]["watch"] == [{"file": "/w/d"}]
    assert box.state("stateconf.set", "x", slsmod="t")["result"] is True


def test_python_can_read_a_formulas_jinja_files(box):
    box.tree({"map.jinja": "{% set web = {'host': grains.id} %}", "a.yaml": "n: {{ 1 + 1 }}",
              "a.json": "[3]"})
    run = box.apply("""
        #!pyobjects
        Test.nop("a", comment=str([salt.jinja.load_map("map.jinja", "web"),
                                   salt.jinja.import_yaml("a.yaml"),
                                   salt.jinja.import_json("a.json")]))
        """)
    assert run.states["a"]["comment"] == "[{'host': 'box'}, {'n': 2}, [3]]"
    assert "absent" in box.local("jinja.load_map", "map.jinja", "absent").said


def test_pipelines_mix_mako_and_own_renderers_with_native_ones(box):
    box.pillar("#!mako|yaml\nnames: ${[grains['id'], 'b']}\n")
    box.tree({"_renderers/key_value.py": """
                  def render(data, saltenv="base", sls="", argline="", **kwargs):
                      pairs = (line.split("=") for line in data.read().splitlines()[1:] if line)
                      text = "".join("/w/{}: {{file.managed: [contents: {} {}]}}\\n".format(
                          key, value, argline) for key, value in pairs)
                      return kwargs["renderers"]["yaml"](text)
                  """,
              "_renderers/file.py": """
                  __virtualname__ = "private"
                  def __virtual__():
                      return True
                  def render(data, saltenv="base", sls="", **kwargs):
                      for state in data.values():
                          state["file.managed"].append({"mode": "600"})
                      return data
                  """,
              "app/lib.mako": "<%def name='twice(x)'>${x}${x}</%def>",
              "app/conf": "<%include file='part'/> ${port}\n",
              "app/part": "${salt['cmd.run']('echo asked')}",
              "app/init.sls": """
                  #!jinja|mako|yaml|private
                  <%namespace name="lib" file="lib.mako"/>
                  % for name in pillar["names"]:
                  /w/${name}: {file.managed: [contents: '${lib.twice(slspath)} {{ grains.id }}']}
                  % endfor
                  /w/conf:
                    file.managed: [source: 'salt://app/conf', template: mako, context: {port: 1}]
                  /w/inline: {file.managed: [contents: '${"$"}{1 + 1}', template: mako]}
                  """,
              "pairs.sls": "#!jinja|key_value under_score\nk={{ 1 + 2 }}\n"})
    box.call("state.apply", "app,pairs")
    assert texts() == {"box": "appapp box\n", "b": "appapp box\n", "conf": "asked 1\n",
                       "inline": "2\n", "k": "3 under_score\n"}
    assert os.stat("/w/b").st_mode & 0o777 == 0o600


def test_errors_name_the_file_and_line_and_hide_secrets(box):
    box.pillar("db_password: hunter2hunter2")
    cases = {
        "raises": ("#!py\ndef run():\n    raise ValueError(pillar['db_password'])\n",
                   "raises.sls:3: ValueError: ****"),
        "syntax": ("#!py\n\ndef run(:\n", "syntax.sls:3: SyntaxError"),
        "script": ("#!py\nopen('/w/ran', 'w')\n", "script.sls:1: the file has no function run()"),
        "exits": ("#!py\ndef run():\n    exit(0)\n", "exits.sls:3: SystemExit"),
        "dies": ("#!py\nimport os\ndef run():\n    os.abort()\n", 'dies.sls", line 4 in run'),
        "hangs": ("#!py\nimport time\ndef run():\n    time.sleep(600)\n",
                  'hangs.sls", line 4 in run'),
        "listed": ("#!py\ndef run():\n    return [1]\n", "listed.sls: an SLS file must map"),
        "call": ("#!py\ndef run():\n    salt['file.read']('/no')\n",
                 "call.sls:3: CommandExecutionError"),
        "typo": ("#!pyobjects\n\nFiel.managed('a')\n", "typo.sls:3: AttributeError: 'Fiel."),
        "verb": ("#!pyobjects\nFile.manged('a')\n", "'File.manged' is not defined: there is no"),
        "imports": ("#!pyobjects\nimport salt://no.sls\n", "imports.sls:2: ImportError"),
        "twice": ("#!pyobjects\n\n\nTest.nop('a')\nTest.succeed_with_changes('a')\n",
                  "twice.sls:4: ID 'a' has two states"),
        "early": ("#!pydsl\nstate('b')()\n", "early.sls:2: TypeError: thinctl cannot run"),
        "mako": ("#!mako|yaml\n\n${1 / 0}\n", "mako.sls:3: ZeroDivisionError"),
        "unclosed": ("#!mako|yaml\n% if 1:\n", "unclosed.sls:2: SyntaxException"),
        "unknown": ("#!nosuch\n", "unknown.sls:1: there is no renderer 'nosuch'"),
        "broken": ("#!broken\n", "No module named 'absent'"),
    }
    box.configure(python_timeout=3)
    box.tree({f"{name}.sls": text.encode() for name, (text, _) in cases.items()})
    box.tree({"_renderers/broken.py": "import absent\n"})
    run = box.local("state.apply", ",".join(cases))
    errors = "\n".join(run.value)
    assert run.status != 0 and "hunter2" not in run.said and texts() == {}
    assert [name for name, (_, wanted) in cases.items() if wanted not in errors] == [], errors
    box.tree({"bad.py": "def run():\n    return 1\n"})
    assert "must return text" in box.fails("file.managed", "/w/f", source="salt://bad.py",
                                           template="py")


def test_a_python_template_may_have_a_byte_order_mark_or_another_encoding(box):
    box.tree({"marked.py": b"\xef\xbb\xbfdef run():\r\n  return '\xc3\xa9'\r\n",
              "latin.py": b"# coding: latin-1\ndef run():\n  return '\xe9'\n"})
    box.apply("""
        /w/a: {file.managed: [source: salt://marked.py, template: py]}
        /w/b: {file.managed: [source: salt://latin.py, template: py]}""")
    assert Path("/w/a").read_bytes() == Path("/w/b").read_bytes() == "é".encode()


def test_external_pillars_see_and_change_the_pillar_so_far(box):
    box.pillar("{start: 1, drop: 2}")
    box.tree({"_pillar/ledger.py": """
        def ext_pillar(minion_id, pillar, key, note=None):
            pillar.pop("drop", None)
            if key == "fail":
                raise KeyError("no ledger")
            return {"ledger": {key: [minion_id, note, sorted(pillar), __grains__["kernel"],
                                     __salt__["cmd.run"]("echo " + key)]}}
        """})
    box.configure(ext_pillar=[{"ledger": "a"}, {"ledger": ["b", 1]}, {"ledger": {"key": "c"}}])
    assert box.call("pillar.items") == {"start": 1, "ledger": {
        "a": ["box", None, ["start"], "Linux", "a"],
        "b": ["box", 1, ["ledger", "start"], "Linux", "b"],
        "c": ["box", None, ["ledger", "start"], "Linux", "c"]}}
    box.configure(ext_pillar=[{"ledger": "fail"}, {"absent": 1}])
    run = box.apply("/w/d: file.directory")
    assert "_pillar/ledger.py:4: KeyError" in run.said and "no such module" in run.said
    assert run.status != 0 and os.listdir("/w") == []


def test_what_a_host_sends_is_not_run_on_the_master(box):
    as_another_user(box)
    whoami = "import getpass\ndef run():\n    return getpass.getuser()\n"
    write("/run/own.py", whoami)
    write("/run/own.sls", "#!py\n" + whoami)
    write("/etc/salt/grains", json.dumps({"odd": "'+open('/w/ran','w').name+'", "plain": "a-1"}))
    box.tree({"who.py": whoami,
              "t.sls": """
                  /w/tree: {file.managed: [source: 'salt://who.py', template: py]}
                  /w/own: {file.managed: [source: /run/own.py, template: py]}
                  /w/text:
                    file.managed:
                      - contents: "${__import__('getpass').getuser()}"
                      - template: mako
                  asked: {module.run: [cp.get_template: ['salt://who.py', /w/asked, py]]}
                  """,
              "plain.sls": "#!jinja|pyobjects\nTest.nop('{{ grains.plain }}')\n",
              "odd.sls": "#!jinja|pyobjects\n\nTest.nop('{{ grains.odd }}')\n",
              "file.sls": "{{ salt['slsutil.renderer']('/run/own.sls') }}",
              "string.sls": "{{ salt['slsutil.renderer'](string=grains.odd, "
                            "default_renderer='mako') }}"})
    run = remote(box, "state.apply", "t,plain")
    assert run.status == 0 and "a-1" in run.states, run.said
    errors = remote(box, "state.apply", "odd,file,string").value
    assert "odd.sls:3: Jinja may put only words" in errors[0]
    assert all("takes only the tree's files" in error for error in errors[1:]) and len(errors) == 3
    assert "takes only the tree's files" in remote(box, "state.template", "/run/own.sls").said
    assert texts() == {"tree": "root", "own": "deploy", "text": "deploy\n", "asked": "deploy"}


def test_a_deadline_ends_a_renderer_and_what_it_started(box):
    box.tree({"t.sls": "#!py\nimport subprocess\ndef run():\n"
                       "    subprocess.call(['sh', '-c', 'echo $$ >/w/pid; exec sleep 600'])\n"})
    assert box.local("--deadline=4", "state.apply", "t").status != 0
    wait_until(lambda: not Path("/proc", texts()["pid"].strip(), "cwd").exists())


def test_a_detached_job_takes_its_rendered_templates_along(box):
    box.tree({"conf.py": "def run():\n    return grains['kernel'] + salt['pillar.get']('a', '!')",
              "t.sls": "/w/f: {file.managed: [source: 'salt://conf.py', template: py]}"})
    box.call("--async", "state.apply", "t")
    wait_until(lambda: texts() == {"f": "Linux!"})


def test_a_bundle_renders_python_where_it_runs(box):
    require_static_engine()
    box.pillar("#!py\ndef run():\n    return {'word': 'packed'}\n")
    box.tree({"t.sls": "#!pyobjects\nFile.managed('/w/f', contents=pillar('word') + grains('os'))"})
    built = try_build("t")
    assert built.status == 0 and "t.sls needs Python 3 where the bundle runs" in built.stderr
    sh("rm -r /srv/salt /srv/pillar")
    run = run_bundle()
    assert run.status == 0 and Path("/w/f").read_text() == "packedDebian\n", run.said


def test_secrets_stay_masked_after_python(box):
    box.pillar("#!py|yaml|gpg\ndef run():\n    return 'db_password: hunter2' + 'hunter2'\n")
    run = box.apply("""
        #!py
        def run():
            password = __pillar__["db_password"]
            text = password + " " + __salt__["hashutil.md5_digest"](password)
            return {"a": {"test.nop": [{"comment": text}]}}
        """)
    assert run.states["a"]["comment"] == "********** **********"


def test_a_tree_without_python_starts_none(box):
    box.pillar("a: {{ salt['cmd.run']('echo 1') }}")
    write("/usr/local/bin/python3", "#!/bin/sh\ntouch /w/started\n").chmod(0o755)
    assert box.apply("#!jinja|yaml\n/w/d: file.directory").status == 0
    assert os.listdir("/w") == ["d"]
