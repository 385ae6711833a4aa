"""pip and virtualenv, with wheels that the tests build."""
import zipfile
from pathlib import Path

import pytest

from box import sh, write

ENV = "/w/env"


def wheel(name, version, folder="/srv/wheels", requires=""):
    info = f"{name}-{version}.dist-info"
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = f"{folder}/{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(f"{info}/RECORD", "")
        archive.writestr(f"{info}/METADATA",
                         f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        archive.writestr(f"{info}/WHEEL",
                         "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


def installed():
    return sorted(path.stem for path in Path(ENV).glob("lib/*/site-packages/demo*.dist-info"))


@pytest.fixture(autouse=True)
def wheels(box):
    sh("rm -rf /root/.pip /root/.config/pip")
    write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /srv/wheels\n")
    for version in ("1.0", "2.0"):
        wheel("demo_a", version)
        wheel("demob", version)
    wheel("demoapp", "1.0", requires="Requires-Dist: demo_a\n")


@pytest.fixture
def env(box):
    """It borrows the system's pip, which is compiled already and so starts much sooner."""
    sh(f"python3 -m venv --without-pip {ENV}")
    site = next(Path(ENV).glob("lib/*/site-packages"))
    (site / "pip").symlink_to("/usr/lib/python3/dist-packages/pip")
    # pip removes a directory in which it sees no other file.
    (site / "keep").touch()


def test_installed_pins_upgrades_and_removed(box, env):
    assert box.converge("pip.installed", "Demo.A <2", bin_env=ENV) == {"Demo.A==1.0": "Installed"}
    assert box.converge("pip.installed", "demo_a", bin_env=ENV, upgrade=True) == {
        "demo-a==2.0": "Installed"}
    assert box.state("pip.installed", "demo_a", bin_env=ENV, upgrade=True, test=True)["result"]
    assert box.converge("pip.removed", "demo-a", bin_env=ENV) == {"demo-a": "Removed"}
    assert installed() == []


def test_installed_fails(box, env):
    assert "demonowhere" in box.fails("pip.installed", "demonowhere", bin_env=ENV)
    assert "name==1.0" in box.fails("pip.installed", "demob=1.0", bin_env=ENV)
    assert "not a requirement" in box.fails("pip.installed", "--user", bin_env=ENV)
    assert "/w/none" in box.fails("pip.installed", "demob", bin_env="/w/none")
    assert box.state("pip.installed", "demob", bin_env="/w/none", test=True)["result"] is None


SPECIFIERS = {
    "1.10": {">1.9": True, "==1.10.0": True, "==1.1.*": False, "~=1.4": True, "~=1.4.0": False,
             ">=1,!=1.10": False, " (>= 1.0, < 2)": True, "[extra]<=1.10": True,
             "===1.10.0": False},
    "2.0rc1": {">2.0b3": True, ">=2.0": False, "==2.0c1": True, ">2.0.dev5": True},
    "1!1.0.post2+abc": {">9": True, "==1!1.0-2": True, "==1!1.0.post2+abd": False},
}


def test_version_specifiers(box):
    """A stand-in for pip, since only its list matters."""
    listed = ", ".join(f'{{"name": "p{n}", "version": "{v}"}}' for n, v in enumerate(SPECIFIERS))
    write("/w/pip", f"#!/bin/sh\necho '[{listed}]'\n").chmod(0o755)
    cases = {f"p{n}{specifier}": met for n, specifiers in enumerate(SPECIFIERS.values())
             for specifier, met in specifiers.items()}
    sls = "".join(f"'{name}': {{pip.installed: [bin_env: /w/pip]}}\n" for name in cases)
    states = box.apply(sls, "test=True").states
    assert {name: state["result"] is True for name, state in states.items()} == cases


def test_passwords_of_indexes_stay_out_of_arguments(box):
    write("/w/pip", '#!/bin/sh\necho "$*"; echo $PIP_INDEX_URL $PIP_EXTRA_INDEX_URL $A >&2\n'
          ).chmod(0o755)
    url = "https://ada:secret@example.test/simple"
    result = box.call("pip.install", "a>1;<3,b", "bin_env=/w/pip", f"index_url={url}",
                      f"extra_index_url={url}", "env_vars={A: 1}", "extra_args=[{--x: y1}]")
    assert result["stdout"] == "install --x y1 -- a>1,<3 b"
    assert result["stderr"] == f"{url} {url} 1"
    write("/w/pip", '#!/bin/sh\necho "$*"; echo $PIP_FIND_LINKS >&2; cat ${2#*=} >&2\n')
    result = box.call("pip.install", f"git+{url}", "bin_env=/w/pip", f"find_links={url}",
                      f"editable=git+{url}")
    assert "secret" not in result["stdout"]
    assert result["stderr"].splitlines() == [url, f"--editable git+{url}", f"git+{url}"]


def test_requirements_and_wheel_files(box, env):
    box.tree({"r.txt": "# ours\ndemoapp\ndemob==1.0  # pinned\n"})
    arguments = {"bin_env": ENV, "requirements": "salt://r.txt"}
    assert box.converge("pip.installed", "app", **arguments) == {"requirements": True}
    assert box.state("pip.installed", "app", test=True, **arguments)["result"] is True
    box.converge("pip.installed", wheel("democ", "3.0", "/srv/other"), bin_env=ENV)
    assert installed() == ["demo_a-2.0", "demoapp-1.0", "demob-1.0", "democ-3.0"]
    box.fails("pip.installed", "app", bin_env=ENV, requirements="salt://none", test=True)


def test_uptodate_and_functions(box, env):
    def call(name, *words):
        return box.call(name, *words, f"bin_env={ENV}")

    assert call("pip.install", "demob==1.0")["retcode"] == 0
    assert call("pip.list", "DEMO") == {"demob": "1.0"}
    assert call("pip.list_all_versions", "demob") == ["1.0", "2.0"]
    assert call("pip.list_upgrades") == {"demob": "2.0 [wheel]"}
    assert call("pip.upgrade_available", "demob") is True
    assert box.converge("pip.uptodate", "all", bin_env=ENV)["changes"] == {
        "demob": {"old": "1.0", "new": "2.0"}}
    assert call("pip.freeze") == ["demob==2.0"]
    assert call("pip.version") == sh("python3 -m pip --version").split()[1]
    assert call("pip.is_installed", "DemoB") is True
    wheel("demob", "3.0")
    assert call("pip.upgrade")["changes"] == {"demob": {"old": "2.0", "new": "3.0"}}
    call("pip.uninstall", "demob")
    assert installed() == []


def test_what_is_named_is_what_holds(box, env):
    wheel("demox", "1.0", requires='Provides-Extra: b\nRequires-Dist: demob; extra == "b"\n')
    box.tree({"r.txt": "demo_a\n"})
    states = box.apply(f"""
        demoapp: {{pip.installed: [bin_env: {ENV}, pkgs: []]}}
        both: {{pip.installed: [bin_env: {ENV}, pkgs: [demox], requirements: 'salt://r.txt']}}
        demox[b]: {{pip.installed: [bin_env: {ENV}]}}
        demox>=1: {{pip.removed: [bin_env: {ENV}, requirements: 'salt://r.txt']}}""").states
    assert [state["changes"] for state in states.values()] == [
        {}, {"requirements": True}, {"demob==2.0": "Installed"},
        {"demox": "Removed", "demo_a": "Removed"}]
    assert installed() == ["demob-2.0"]


def test_pip_is_not_taken_at_its_word(box):
    write("/w/pip", """
        #!/bin/sh
        [ $1 != list ] || echo '[{"name": "old", "version": "1"}]'
        case "$*" in *--outdated* | *--upgrade*)
            echo 'WARNING: Retrying (Retry(total=0, connect=None))' >&2
        esac""").chmod(0o755)
    states = box.apply("""
        new: {pip.installed: [bin_env: /w/pip]}
        old: {pip.installed: [bin_env: /w/pip, upgrade: True]}
        all: {pip.uptodate: [bin_env: /w/pip]}""").states
    for name, said in ("new", "not installed"), ("old", "an index"), ("all", "an index"):
        assert states[name]["result"] is False and said in states[name]["comment"]


def test_virtualenv_for_a_user(box):
    sh("useradd -m ada; chmod 777 /w")
    box.tree({"r.txt": "demob==1.0\n"})
    arguments = {"user": "ada", "python": "python3", "requirements": "salt://r.txt"}
    changes = box.converge("virtualenv.managed", ENV, **arguments)
    assert changes["new"].startswith("Python 3")
    assert changes["packages"] == {"new": ["demob==1.0"], "old": ""}
    assert sh(f"find {ENV} ! -user ada") == ""
    more = box.state("virtualenv.managed", ENV, pip_pkgs=["demo_a"], test=True, **arguments)
    assert more["result"] is None
    cleared = box.state("virtualenv.managed", ENV, user="ada", clear=True)["changes"]
    assert "demob==1.0" in cleared["cleared_packages"] and installed() == []


def test_clear_empties_only_a_virtualenv_without_mounts(box):
    write("/w/bin/pyvenv", '#!/bin/sh\nexec python3 -m venv --without-pip "$@"\n').chmod(0o755)
    mine = write(f"{ENV}/mine", "")
    assert box.call("virtualenv.create", ENV, "/w/bin/pyvenv", "clear=True")["retcode"] == 0
    assert mine.exists()
    assert box.call("virtualenv.get_site_packages", ENV).startswith(f"{ENV}/lib/python3")
    sh(f"mkdir {ENV}/data; mount --bind /w/bin {ENV}/data")
    for test in True, False:
        assert f"{ENV}/data" in box.fails("virtualenv.manage", ENV, venv_bin="/w/bin/pyvenv",
                                          clear=True, test=test)
    assert mine.exists() and Path("/w/bin/pyvenv").exists()
    sh(f"ln -sf /gone {ENV}/bin/python")
    assert box.state("virtualenv.managed", ENV, test=True)["result"] is None


def test_virtualenv_fails(box):
    assert "python0" in box.fails("virtualenv.managed", ENV, python="python0")
    assert "/none" in box.fails("virtualenv.managed", ENV, venv_bin="/none")
    assert "salt://none" in box.fails("virtualenv.managed", ENV, requirements="salt://none")
    assert not Path(ENV).exists()
