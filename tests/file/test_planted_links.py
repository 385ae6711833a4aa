"""Root writes through no link that another user controls, and has no program do it either."""
import pytest

from box import sh

REFUSAL = "the symbolic link /w/ada/link is not followed"
STATES = [
    "git.latest: [name: /w/up, target: /w/ada/link/new]",
    "git.cloned: [name: /w/up, target: /w/ada/link/new]",
    "git.detached: [name: /w/up, target: /w/ada/link/new, rev: main]",
    "git.present: [name: /w/ada/link/new]",
    "virtualenv.managed: [name: /w/ada/link/new, venv_bin: venv]",
    "pip.installed: [name: example, bin_env: /w/ada/link, no_index: True]",
    "pip.installed: [name: example, target: /w/ada/link/new, no_index: True]",
    "git.present: [name: /w/new, separate_git_dir: /w/ada/link/new]",
    "user.present: [name: bob, home: /w/ada/link/new]",
    "user.present: [name: ada, home: /w/ada/link/new]",
    "alternatives.install: [name: new, link: /w/ada/link/new, path: /bin/true, priority: 1]",
    "file.copy: [name: /w/ada/link/new, source: /w/up]",
    "file.copy: [name: /w/copy, source: /w/ada/link/f]",
    "file.rename: [name: /w/moved, source: /w/ada/link/f]",
    "file.directory: [name: /w/ada/link/new]",
    "file.symlink: [name: /w/ada/link/new, target: /w]",
    "file.hardlink: [name: /w/hard, target: /w/ada/link/f]",
    "file.touch: [name: /w/ada/link/f]",
]
CALLS = [
    "git.init /w/ada/link/new",
    "git.init /w/new separate_git_dir=/w/ada/link/new",
    "git.clone /w/ada/link/new /w/up",
    "git.config_set a.b c cwd=/w/ada/link",
    "virtualenv.create /w/ada/link/new venv_bin=venv",
    "archive.tar xf /w/up.tar dest=/w/ada/link",
    "archive.tar cf new.tar f cwd=/w/ada/link",
    "archive.gzip /w/ada/link/f",
    "user.add bob home=/w/ada/link/new",
    "user.chhome ada /w/ada/link/new persist=True",
]


@pytest.fixture(autouse=True)
def planted(box):
    sh("""cd /w; useradd -m -d /w/ada ada; git init -q -b main up; git init -q guarded
          git -C up -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m x
          mkdir guarded/bin; ln -s /bin/true guarded/bin/python; touch guarded/f; tar -cf up.tar up
          ln -s /w/guarded ada/link; chown -h ada ada/link""")


def snapshot():
    return sh("find /w -printf '%p %M %u %s %T@\\n' | sort; cat /etc/passwd")


def test_states_and_functions_refuse_the_link(box):
    before = snapshot()
    sls = "".join(f"s{n}: {{{state}}}\n" for n, state in enumerate(STATES))
    for test in (True, False):
        states = box.apply(sls, f"test={test}").states
        assert len(states) == len(STATES)
        for state in states.values():
            assert state["result"] is False and REFUSAL in state["comment"], state
    for call in CALLS:
        assert REFUSAL in box.local(*call.split()).said, call
    assert snapshot() == before


def test_a_program_that_runs_as_the_user_follows_the_link(box):
    sh("chmod 777 /w/guarded")
    box.converge("git.present", "/w/ada/link/new", user="ada")
    assert sh("stat -c %U /w/guarded/new") == "ada"
