"""git's states and functions, against repositories in the sandbox."""
import base64
import http.server
import json
import multiprocessing
import ssl
from functools import partial
from pathlib import Path

import pytest

from box import sh, write

URL = "/srv/app"
APP = "/w/app"


def git(words, where=APP):
    return sh(f"git -C {where} {words}")


def commit(text, where=URL):
    sh(f"cd {where}; echo {text} >version; git add .; git commit -qm {text}")
    return git("rev-parse HEAD", where)


def version():
    return Path(APP, "version").read_text().strip()


@pytest.fixture(autouse=True)
def upstream(box):
    """main has the commits one (tag v1) and two; the branch stable adds fix to one."""
    sh("rm -rf /root/.gitconfig /root/.config/git")
    write("/etc/gitconfig", """
        [user]
        name = Test
        email = test@example.test
        [safe]
        directory = *
        [protocol "file"]
        allow = always
        """)
    sh(f"git init -q -b main {URL}")
    commit("one")
    sh(f"cd {URL}; git tag -am v1 v1; git checkout -qb stable")
    commit("fix")
    git("checkout -q main", URL)
    commit("two")


def latest(box, **arguments):
    return box.converge("git.latest", URL, target=APP, **arguments)


def test_latest_follows_its_remote(box):
    two = git("rev-parse HEAD", URL)
    assert latest(box) == {"new": f"{URL} => {APP}", "revision": {"old": None, "new": two}}
    three = commit("three")
    assert latest(box) == {"revision": {"old": two, "new": three}}
    assert version() == "three"


def test_latest_branches_tags_and_commits(box):
    latest(box, rev="stable", branch="live", remote="up")
    assert (version(), git("rev-parse --abbrev-ref live@{upstream}")) == ("fix", "up/stable")
    latest(box, rev="main", branch="main", remote="up")
    assert version() == "two"
    assert "force_reset" in box.fails("git.latest", URL, target=APP, rev="v1", remote="up")
    assert latest(box, rev="v1", remote="up", force_reset=True)["forced update"] is True
    assert version() == "one" and "branch.main" not in git("config --list")
    latest(box, rev=commit("three")[:9].upper(), remote="up")
    assert version() == "three"


def test_latest_keeps_local_changes_unless_forced(box):
    latest(box)
    write(f"{APP}/version", "mine")
    for force in (False, "remote-changes"):
        result = box.state("git.latest", URL, target=APP, force_reset=force)
        assert (result["result"], result["changes"], version()) == (True, {}, "mine")
    assert latest(box, force_reset=True) == {"forced update": True}
    write(f"{APP}/version", "mine")
    commit("three")
    assert "uncommitted" in box.fails("git.latest", URL, target=APP)
    assert "force_checkout" in box.fails("git.latest", URL, target=APP, branch="b",
                                         force_reset=True)
    assert version() == "mine"
    assert list(latest(box, force_reset="remote-changes")) == ["revision"]
    assert version() == "three"


def test_commits_that_no_branch_has_stay_unless_forced(box):
    latest(box)
    git("checkout -q --detach")
    mine = commit("mine", APP)
    for function, arguments in [("latest", {"branch": "main"}), ("cloned", {"branch": "main"}),
                                ("detached", {"rev": "v1"})]:
        assert mine[:7] in box.fails(f"git.{function}", URL, target=APP, **arguments)
    git("tag mine")
    result = box.state("git.latest", URL, target=APP, branch="main")
    assert (version(), git("rev-parse mine")) == ("two", mine), result
    assert latest(box, force_reset=True) == {"deleted_tags": ["mine"]}


def test_an_ignored_file_is_not_overwritten(box):
    write(f"{URL}/.gitignore", "settings\n")
    commit("three")
    latest(box)
    settings = write(f"{APP}/settings", "mine")
    sh(f"cd {URL}; echo theirs >settings; git add -f settings; git commit -qm settings")
    assert "settings" in box.fails("git.latest", URL, target=APP)
    assert "settings" in box.fails("git.detached", URL, target=APP, rev="main")
    assert settings.read_text() == "mine"


def test_local_changes_do_not_hide_the_wrong_branch(box):
    latest(box)
    write(f"{APP}/version", "mine")
    assert "uncommitted" in box.fails("git.latest", URL, target=APP, branch="live")
    assert box.converge("git.detached", URL, target=APP, rev="main", hard_reset=True) == {
        "forced update": True}


def test_emptying_a_target_stops_at_a_mount(box):
    sh(f"mkdir -p {APP}/z /w/data; touch {APP}/a /w/data/precious; mount --bind /w/data {APP}/z")
    for test in True, False:
        states = box.apply(f"""
            latest: {{git.latest: [name: {URL}, target: {APP}, force_clone: True]}}
            detached: {{git.detached: [name: {URL}, target: {APP}, rev: v1, force_clone: True]}}
            present: {{git.present: [name: {APP}, force: True]}}""", f"test={test}").states
        for state in states.values():
            assert state["result"] is False and f"{APP}/z" in state["comment"], state
    assert sh(f"ls {APP} /w/data | xargs") == f"{APP}: a z /w/data: precious"


def test_clean_keeps_a_clone(box):
    write("/w/stray", "")
    assert box.apply(f"""
        app: {{git.latest: [name: {URL}, target: {APP}]}}
        /w: {{file.directory: [clean: True, require: [git: app]]}}""").status == 0
    assert (sh("ls /w"), version(), git("status --porcelain")) == ("app", "two", "")


def test_latest_after_a_rewrite(box):
    latest(box, rev="main")
    git("reset -q --hard v1", URL)
    commit("other")
    assert "force_fetch" in box.fails("git.latest", URL, target=APP, rev="main", force_reset=True)
    latest(box, rev="main", force_fetch=True, force_reset=True)
    assert version() == "other"


def test_latest_syncs_tags(box):
    latest(box)
    sh(f"git -C {URL} tag v2; git -C {APP} tag mine")
    assert latest(box, sync_tags=False) == {"new_tags": ["v2"]}
    assert latest(box) == {"deleted_tags": ["mine"]}


def test_latest_can_leave_head_alone(box):
    latest(box)
    three = commit("three")
    assert box.state("git.latest", URL, target=APP, update_head=False)["changes"] == {}
    assert (version(), git("rev-parse origin/main")) == ("two", three)


def test_latest_moves_to_another_url(box):
    latest(box, rev="main")
    sh(f"git clone -q {URL} /srv/moved")
    commit("three", "/srv/moved")
    box.converge("git.latest", "/srv/moved", target=APP, rev="main")
    assert (version(), git("remote get-url origin")) == ("three", "/srv/moved")


def test_latest_shallow_and_mirror(box):
    box.converge("git.latest", f"file://{URL}", target=APP, rev="main", depth=1, fetch_tags=False)
    assert git("rev-list --count HEAD") == "1"
    box.converge("git.latest", f"file://{URL}", target="/w/tagged", rev="main", depth=1)
    assert (git("rev-list --count HEAD", "/w/tagged"), git("tag", "/w/tagged")) == ("1", "v1")
    box.converge("git.latest", URL, target="/w/mirror", mirror=True)
    three = commit("three")
    assert box.converge("git.latest", URL, target="/w/mirror", mirror=True)["revision"]["new"] == (
        three)
    git("branch side", URL)
    assert box.converge("git.latest", URL, target="/w/mirror", mirror=True) == {
        "refs": ["refs/heads/side"]}


def test_latest_of_an_empty_remote(box):
    sh("git init -q -b main /srv/empty")
    assert list(box.converge("git.latest", "/srv/empty", target=APP)) == ["new"]
    commit("first", "/srv/empty")
    box.converge("git.latest", "/srv/empty", target=APP)
    assert version() == "first"


def test_submodules(box):
    sh(f"git clone -q {URL} /srv/lib; cd {URL}; git submodule -q add /srv/lib; git commit -qm lib")
    latest(box, submodules=True)
    box.converge("git.detached", URL, rev="main", target="/w/other", submodules=True)
    assert sh("cat /w/app/lib/version /w/other/lib/version") == "two\ntwo"


@pytest.mark.parametrize("arguments, complaint", [
    ({"rev": "none"}, "no branch or tag 'none'"),
    ({"depth": 1}, "depth"),
    ({"bare": True, "rev": "v1"}, "cannot have a rev"),
    ({"branch": "--orphan"}, "dash"),
    ({"force_reset": "always"}, "force_reset must be"),
    ({"https_user": "ada"}, "https://"),
    ({"user": "nobody-here"}, "no user"),
    ({"identity": "/none"}, "/none"),
])
def test_latest_with_bad_arguments_removes_nothing(box, arguments, complaint):
    mine = write(f"{APP}/mine", "")
    assert complaint in box.fails("git.latest", URL, target=APP, force_clone=True, **arguments)
    assert mine.exists()


def test_an_occupied_target(box):
    mine = write(f"{APP}/mine", "")
    assert "force_clone" in box.fails("git.latest", URL, target=APP)
    box.fails("git.cloned", URL, target=APP)
    box.fails("git.detached", "/srv/none", rev="v1", target=APP, force_clone=True)
    assert mine.exists()
    assert latest(box, force_clone=True)["forced clone"] is True
    assert not mine.exists()


def test_force_clone_follows_no_link_of_a_users(box):
    precious = write("/w/precious/file", "")
    sh("useradd -m ada; su ada -c 'ln -s /w/precious ~/app'")
    box.fails("git.latest", URL, target="/home/ada/app", user="ada", force_clone=True)
    assert precious.exists()


def test_a_broken_clone_does_not_reach_the_repository_above(box):
    sh(f"git clone -q {URL} /w; mkdir -p {APP}/.git; echo mine >/w/version")
    box.fails("git.latest", URL, target=APP, force_reset=True)
    assert sh("cat /w/version") == "mine"


def test_identity_from_the_master(box):
    box.start_sshd()
    sh("""useradd -m ada; chmod 777 /w; cp /root/.ssh/id_ed25519 /srv/salt/key
          ssh-keygen -q -t ed25519 -N '' -f /srv/salt/wrong""")
    url = f"ssh://root@127.0.0.1{URL}"
    assert "denied" in box.fails("git.latest", url, target=APP, user="ada", test=True,
                                 identity="salt://wrong")
    assert not Path("/home/ada/.ssh/known_hosts").exists()
    box.converge("git.latest", url, target=APP, user="ada", identity=["salt://wrong", "salt://key"])
    assert Path(APP, "version").owner() == "ada"
    assert not list(Path("/tmp").glob("thinctl-*"))


class Guarded(http.server.SimpleHTTPRequestHandler):
    """Serves files to ada, and notes every process's arguments while git waits."""

    def do_GET(self):
        sh("ps -eww -o args >>/srv/arguments")
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"ada:se@cret").decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()


@pytest.fixture
def https_url(box):
    sh(f"""git -C {URL} gc -q; git -C {URL} update-server-info; cd /srv
           openssl req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -keyout key -out cert \\
               -addext subjectAltName=IP:127.0.0.1
           git config --system http.sslCAInfo /srv/cert""")
    server = http.server.HTTPServer(("127.0.0.1", 0), partial(Guarded, directory=URL))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/srv/cert", "/srv/key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    # A process that has entered another PID namespace cannot start threads.
    child = multiprocessing.Process(target=server.serve_forever)
    child.start()
    yield f"https://127.0.0.1:{server.server_port}/.git"
    child.kill()
    child.join()
    server.server_close()


def test_https_password_stays_out_of_sight(box, https_url):
    box.fails("git.latest", https_url, target=APP)
    assert "wrong" not in box.fails("git.latest", https_url.replace("//", "//ada:wrong@"),
                                    target=APP)
    login = {"https_user": "ada", "https_pass": "se%40cret"}
    box.converge("git.latest", https_url, target=APP, **login)
    with_password = https_url.replace("//", "//ada:se%40cret@")
    box.converge("git.latest", with_password, target="/w/other")
    assert git("remote get-url origin", "/w/other") == https_url
    seen = Path("/srv/arguments").read_text()
    assert "git-remote-https" in seen and "cret" not in seen + git("config --list")
    git(f"remote set-url origin {with_password}")
    assert box.state("git.latest", https_url, target=APP, test=True, **login)["result"] is True


def test_cloned(box):
    assert box.converge("git.cloned", URL, target=APP) == {"new": f"{URL} => {APP}"}
    commit("three")
    assert box.state("git.cloned", URL, target=APP)["changes"] == {}
    assert box.converge("git.cloned", URL, target=APP, branch="stable") == {
        "branch": {"old": "main", "new": "stable"}}
    box.fails("git.cloned", URL, target=APP, branch="none")
    assert "without the remote /srv/other" in box.fails("git.cloned", "/srv/other", target=APP)
    sh(f"git -C {APP} remote rename origin upstream")
    assert box.state("git.cloned", f"{URL}/.git/", target=APP)["result"] is True
    assert version() == "fix"


def test_detached(box):
    one = git("rev-parse v1^{}", URL)
    assert box.converge("git.detached", URL, rev="v1", target=APP) == {
        "HEAD": {"old": None, "new": one}}
    commit("three")
    write(f"{APP}/version", "mine")
    box.fails("git.detached", URL, rev="main", target=APP)
    box.converge("git.detached", URL, rev="main", target=APP, hard_reset=True)
    assert (version(), git("rev-parse --abbrev-ref HEAD")) == ("three", "HEAD")
    sh(f"rm -r {URL}")
    box.converge("git.detached", URL, rev=one[:8], target=APP)
    assert version() == "one"


def test_detached_recovers_from_a_wrong_commit(box):
    box.fails("git.detached", URL, rev="abcdef12", target=APP)
    box.converge("git.detached", URL, rev="main", target=APP)
    assert version() == "two"


def test_present(box):
    assert box.converge("git.present", APP, shared="group") == {"new": APP}
    assert git("config core.bare") == "true" and git("config core.sharedRepository") == "1"
    assert "force" in box.fails("git.present", APP, bare=False)
    assert box.converge("git.present", APP, bare=False, force=True)["forced init"] is True
    assert sh(f"ls -A {APP}") == ".git"
    sh(f"rm -r {APP}/.git/objects")
    assert "damaged" in box.fails("git.present", APP, bare=False)


def test_config(box):
    sh(f"git init -q {APP}; useradd -m ada")
    assert box.converge("git.config_set", "a.b", value="-x y", repo=APP) == {
        "a.b": {"old": None, "new": ["-x y"]}}
    box.converge("git.config_set", "a.c", multivar=[1, 2, 3], repo=APP)
    assert "all" in box.fails("git.config_unset", r"a\..*", repo=APP)
    assert box.converge("git.config_unset", "a.c", value_regex="2", repo=APP) == {"a.c": ["2"]}
    assert box.converge("git.config_unset", r"a\..*", repo=APP, all=True) == {
        "a.b": ["-x y"], "a.c": ["1", "3"]}
    box.converge("git.config_set", "user.name", value="Ada", user="ada", **{"global": True})
    assert "name = Ada" in Path("/home/ada/.gitconfig").read_text()
    box.fails("git.config_set", "a.b", value="x")
    box.fails("git.config_set", "nosection", value="x", repo=APP, test=True)


def test_functions(box):
    def call(name, *words):
        return box.call(name, APP, *words)

    assert call("git.clone", URL) is True
    assert call("git.list_branches", "remote=True") == [
        "origin/HEAD", "origin/main", "origin/stable"]
    call("git.checkout", "opts=-b work")
    sh(f"cd {APP}; echo mine >version; touch 'a b' c")
    call("git.add", "a b")
    assert call("git.status") == {"new": ["a b"], "modified": ["version"], "untracked": ["c"]}
    assert "+mine" in call("git.diff", "paths=version")
    call("git.commit", "a message")
    call("git.tag", "v2", "message=second")
    call("git.push", "origin", "work")
    assert (call("git.current_branch"), call("git.describe"), call("git.list_tags")) == (
        "work", "v2", ["v1", "v2"])
    assert box.call("git.remote_refs", URL, "heads=True")["refs/heads/work"] == call("git.revision")
    commit("three")
    git("tag v3", URL)
    fetched = call("git.fetch")
    assert fetched["new tags"] == ["v3"] and list(fetched["updated branches"]) == ["main"]
    assert call("git.remote_set", "https://a:b@example.test/r", "other")["push"] == (
        "https://<redacted>@example.test/r")
    assert box.call("git.config_get", "remote.origin.url", APP) == URL
    assert box.call("git.version") == sh("git --version").split()[2]
    assert box.local("git.revision", "/w/none").status != 0


def test_further_functions(box):
    box.call("git.clone", APP, URL)
    three = commit("three")
    sh(f"cd {APP}; git config a.b c; git config pull.ff only")
    assert json.loads(box.render("""
        {%- set app, out = '/w/app', {} %}
        {%- do salt['git.init']('/w/new', bare=True) %}
        {%- do salt['git.pull'](app) %}
        {%- do out.update(pulled=salt['git.rev_parse'](app, 'HEAD')) %}
        {%- do out.update(made=salt['git.branch'](app, 'side')) %}
        {%- do salt['git.reset'](app, '--hard v1') %}
        {%- do out.update(reset=salt['git.describe'](app)) %}
        {%- do salt['git.merge'](app, 'side') %}
        {%- do salt['git.rm'](app, 'version') %}
        {%- do out.update(removed=salt['git.status'](app)) %}
        {%- do salt['git.stash'](app) %}
        {%- do salt['cmd.run']('rm /w/app/version') %}
        {%- do salt['git.discard_local_changes'](app) %}
        {%- do out.update(
            clean=salt['git.status'](app), head=salt['git.symbolic_ref'](app, 'HEAD'),
            main=salt['git.ls_remote'](app, ref='refs/heads/main'),
            remotes=salt['git.remotes'](app), origin=salt['git.remote_get'](app),
            submodules=salt['git.submodule'](app, 'status'),
            regex=salt['git.config_get_regex']('^a', cwd=app),
            regexp=salt['git.config_get_regexp']('^a', 'x', app)) %}
        {{- out | json }}""".lstrip())) == {
            "pulled": three, "made": True, "reset": "v1", "removed": {"deleted": ["version"]},
            "clean": {}, "head": "refs/heads/main", "main": {"refs/heads/main": three},
            "remotes": {"origin": {"fetch": URL, "push": URL}},
            "origin": {"fetch": URL, "push": URL}, "submodules": "", "regex": {"a.b": ["c"]},
            "regexp": {}}
    assert (version(), git("config core.bare", "/w/new")) == ("three", "true")
    assert git("stash list").startswith("stash@{0}")
