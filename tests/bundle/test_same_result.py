"""A bundle gives the result of a plain run, or says so when it is built and changes nothing."""
from pathlib import Path

from box import CONFIG, sh, write
from bundle.support import BUNDLE, build, run_bundle, thin_bundle, try_build


def test_a_kept_mode_is_that_of_the_source(box):
    box.tree({"key": "", "tree/private": "", "tree/tool": "", "t.sls": """
        /run/out/key: {file.managed: [source: salt://key, mode: {{ pillar.mode }}, makedirs: True]}
        /run/out/tree: {file.recurse: [source: salt://tree, file_mode: {{ pillar.mode }}]}"""})
    box.pillar("mode: keep")
    sh("cd /srv/salt; chmod 600 key; chmod 440 tree/private; chmod 750 tree/tool")
    build("t")
    assert run_bundle().status == 0
    assert sh("cd /run/out; stat -c %a key tree/private tree/tool").split() == ["600", "440", "750"]


def test_a_mode_that_the_builder_did_not_expect_is_never_wider(box):
    box.tree({"key": "",
              "t.sls": "/run/key: {file.managed: [source: salt://key, mode: {{ 'ke' ~ 'ep' }}]}"})
    sh("chmod 600 /srv/salt/key")
    build("t")
    assert run_bundle().status == 0 and sh("stat -c %a /run/key") == "600"


def test_what_comes_from_outside_the_roots_is_named(box):
    write("/srv/elsewhere/notes", "")
    box.tree({"t.sls": "", "own": ""})
    sh("cd /srv/salt; ln -s /srv/elsewhere outer; ln -s /srv/salt/own inner")
    said = try_build("t", "--arch=none").stderr
    assert "outer leads out of the file roots, so the bundle holds /srv/elsewhere\n" in said
    assert said.count("leads out") == 1


def test_states_that_need_a_server_are_named_and_refused(box):
    box.tree({"t.sls": """
        /run/made: file.touch
        code: {git.latest: [name: 'http://ada:sesame@127.0.0.1:9/app.git', target: /run/code]}
        short: {git.cloned: [name: 'git@127.0.0.1:app.git', target: /run/short]}
        requests: pip.installed
        ask: {module.run: [http.query: [url: 'http://127.0.0.1:9/']]}
        near: {git.latest: [name: /srv/app.git, target: /run/near]}
        wheel: {pip.installed: [no_index: True, find_links: /srv/wheels]}
        """})
    named = ["t.sls:2: ID 'code': git.latest needs the network for http://...@127.0.0.1:9/app.git",
             "t.sls:3: ID 'short': git.cloned needs the network for git@127.0.0.1:app.git",
             "t.sls:4: ID 'requests': pip.installed needs the network",
             "t.sls:5: ID 'ask': http.query needs the network for http://127.0.0.1:9/"]
    built = try_build("t")
    fetched = thin_bundle("fetch", "-c", CONFIG, "--sources=s", "*", "t")
    run = run_bundle()
    for said in built.stderr, fetched.stderr, run.stdout:
        assert all(line in said for line in named), said
        assert said.count("needs the network") == len(named) and "sesame" not in said
    assert (built.status, run.status) == (0, 20) and not Path("/run/made").exists()


def test_a_server_within_reach_may_be_allowed(box):
    write("/srv/www/health", "fine")
    box.spawn("python3", "-m", "http.server", "-d", "/srv/www", "-b", "127.0.0.1", "81", stderr=-3)
    box.tree({"t.sls": """
        http://127.0.0.1:81/health:
          http.wait_for_successful_query: [match: fine]"""})
    build("t")
    assert "--allow-network" in run_bundle().stdout
    assert run_bundle("--allow-network").status == 0


def test_a_bundle_that_would_fail_halfway_is_not_built(box):
    box.tree({"lib.jinja": "", "files/conf": "", "files/conf.orig": "",
              "relative": "{% include 'lib.jinja' %}",
              "absolute": "{% include '/srv/salt/lib.jinja' %}"})
    template = "/run/f: {file.managed: [source: 'salt://%s', template: jinja]}"
    tree = "/run/d: {file.recurse: [source: salt://files]}"
    for sls, option, reason in [
            (template % "relative", "--exclude=lib.jinja", "need /srv/salt/lib.jinja"),
            (template % "absolute", "--arch=none", "imports /srv/salt/lib.jinja by its full path"),
            (tree, "--exclude=files", "need /srv/salt/files,"),
            ("db: zpool.present", "--arch=none", "t.sls:1: ID 'db'")]:
        box.tree({"t.sls": sls})
        run = try_build("t", option)
        assert run.status == 1 and reason in run.stderr and not BUNDLE.exists(), run.said
    build("t", "--arch=none", "--allow-unsupported")
    box.tree({"t.sls": tree})
    sh("ln -s gone /srv/salt/files/key")
    assert "copy /srv/salt/files/key, which is left out" in try_build("t", "--arch=none").stderr
    build("t", "--arch=none", "--exclude=*.orig", "--exclude=files/key")
