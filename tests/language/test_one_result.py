"""One tree gives one result, whether it runs plainly, as a detached job or from a bundle."""
import os
import re

import pytest

from box import CONFIG, sh, write
from bundle.support import build, require_static_engine, run_bundle

PILLAR = """
    word: hello
    encoded: aGVsbG8=
    data: {list: [1, 2], text: é}
    hosts.file: /srv/out/hosts
    aliases.file: /srv/out/aliases"""
FILES = {"plain": "a = 1\n#b = 2\nc = 3\n", "dir/a": "a", "dir/sub/b": "b",
         "lib.jinja": "{% set port = 80 %}", "script": "#!/bin/sh\necho $1 >/srv/out/script",
         "template": "{% from 'lib.jinja' import port %}{{ pillar.word }} {{ port }} {{ name }}\n"}
KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIGxUbAOXKyAeyVmqcRoWYmQXQkBqVBjUtTNpLBjPYdvV"

TREES = {
    "files": """
        /srv/out/plain: {file.managed: [source: [salt://gone, salt://plain], mode: '0640']}
        /srv/out/template: {file.managed: [source: salt://template, template: jinja]}
        /srv/out/text: {file.managed: [contents: "{{ '{{ 1 + 1 }}' }}", template: jinja]}
        /srv/out/pillar: {file.managed: [contents_pillar: word]}
        /srv/out/wide: {file.managed: [contents: é, encoding: utf-16]}
        /srv/out/decoded: {file.decode: [contents_pillar: encoded]}
        /srv/out/data.json: {file.serialize: [dataset_pillar: data, serializer: json]}
        /srv/out/dir: {file.recurse: [source: salt://dir, clean: True]}
        /srv/out/merged: {file.recurse: [source: [salt://dir/sub, salt://dir], merge: True]}
        /srv/out/link: {file.symlink: [target: plain]}
        /srv/out/copy: {file.copy: [source: /srv/out/plain]}
        /srv/out/unpacked: {archive.extracted: [source: salt://dir.tar]}
        replace: {file.replace: [name: /srv/out/copy, pattern: '= 1', repl: '= 9']}
        uncomment: {file.uncomment: [name: /srv/out/copy, regex: b =]}
        append: {file.append: [name: /srv/out/copy, text: d = 4]}
        block: {file.blockreplace: [name: /srv/out/copy, content: x, append_if_not_found: True]}
        /srv/out/ini: {ini.options_present: [sections: {main: {key: value}}]}
        line: {ansible.lineinfile: [path: /srv/out/copy, line: more]}""",
    "system": f"""
        team: {{group.present: [gid: 4242]}}
        member: {{user.present: [uid: 4242, gid: 4242, home: /srv/out/home, shell: /bin/sh]}}
        {KEY}: {{ssh_auth.present: [user: member, enc: ssh-ed25519]}}
        db: {{host.present: [ip: 192.0.2.7]}}
        ops: {{alias.present: [target: root]}}
        /bin/true: {{cron.present: [user: member, minute: 5]}}
        called: {{module.run: [hosts.add_host: [192.0.2.8, web]]}}
        /srv/out/mount: {{mount.fstab_present: [name: /dev/none, fs_file: /mnt, fs_vfstype: ext4,
                                               config: /srv/out/fstab, mount: False]}}
        bash: pkg.installed
        no-such-service: service.dead
        /srv/out/repo: {{git.present: [bare: True]}}""",
    "flow": """
        COLOUR: {environ.setenv: [value: red]}
        echo $COLOUR >/srv/out/colour: {cmd.run: [unless: [{fun: file.file_exists, path: /none}]]}
        salt://script word: cmd.script
        slot: {file.managed: [name: /srv/out/slot, contents: '__slot__:salt:test.echo(x)']}
        echo heard >/srv/out/heard: {cmd.wait: [listen: [slot]]}
        echo beside >/srv/out/beside: {cmd.run: [parallel: True]}
        echo first >/srv/out/first: {cmd.run: [prereq: [file: /srv/out/late]]}
        /srv/out/late: file.directory
        keys: {test.check_pillar: [string: [word], present: [absent]]}
        /srv/out/none: {file.managed: [contents_pillar: absent]}
        /srv/out/gone: {file.managed: [source: salt://gone]}
        typo: {module.run: [test.pign: []]}
        slot-typo: {test.nop: [comment: '__slot__:salt:test.pign()']}
        /srv/out/warned: {file.directory: [make_dirs: True]}
        'exit 3': cmd.run
        echo mended >/srv/out/mended: {cmd.run: [onfail: [cmd: exit 3]]}""",
}
FAILING = {"flow": {"keys", "/srv/out/none", "/srv/out/gone", "typo", "slot-typo", "exit 3"}}


def reset():
    sh("""
        crontab -r -u member || :; userdel member || :; groupdel team || :
        rm -rf /srv/out; mkdir /srv/out; cd /srv/out; touch hosts aliases fstab""")


def left_behind():
    return sh("""
        cd /srv/out; find . -printf '%p %M %u %g %l\\n' | sort
        find . -type f -exec sha256sum {} + | sort; id member && crontab -l -u member""",
              check=False)


def comparable(results):
    """Without times and process IDs, and without the place of a bundle's copy of the tree."""
    for result in results.values():
        del result["start_time"], result["duration"]
        result["changes"].pop("pid", None)
        result["comment"] = re.sub(r"\S+/t\.sls", "t.sls", result["comment"])
    return results


def plainly(box):
    return box.local("state.apply", "t").value


def detached(box):
    run = box.local("--async", "state.apply", "t")
    assert run.status == 0, run.said
    return box.local("jobs.lookup", run.value, "wait=True").value["return"]


def bundled(box):
    build("t")
    return run_bundle().value


@pytest.mark.parametrize("name", TREES)
def test_the_results_and_the_files_are_the_same(box, name):
    require_static_engine()
    box.pillar(PILLAR)
    box.tree({**FILES, "t.sls": TREES[name]})
    write(CONFIG / "roster", "box: {}")
    sh("tar -C /srv/salt -cf /srv/salt/dir.tar dir")
    outcomes = []
    for run in (plainly, detached, bundled):
        reset()
        outcomes.append((comparable(run(box)), left_behind()))
    (results, files), *others = outcomes
    assert {result["__id__"] for result in results.values()
            if not result["result"]} == FAILING.get(name, set()), results
    for other_results, other_files in others:
        assert other_results == results and other_files == files


def test_what_would_differ_when_detached_is_refused(box):
    box.pillar(PILLAR)
    box.tree({**FILES, "t.sls": """
        /w/first: file.directory
        /w/a: {file.managed: [source: [/w/local, salt://template], template: jinja]}
        /w/b: {file.managed: [contents_pillar: '__slot__:salt:test.echo(word)']}
        /w/c: {file.managed: [contents_grains: id]}
        d: {module.run: [cmd.run: [date, template: jinja]]}
        e: {module.run: [name: '__slot__:salt:test.echo(pillar.items)']}
        f: {module.run: [ansible.call: [ping]]}
        g: {test.nop: [onlyif: [{fun: sys.list_modules}]]}"""})
    *lines, _ = box.local("--async", "state.apply", "t").value
    assert [line.split("'")[1] for line in lines] == ["/w/a", "/w/b", "/w/c", *"defg"]
    assert not os.listdir("/w")
    assert "its 'template' needs" in box.local("--async", "cmd.run", "date", "template=jinja").said
    jid = box.local("--async", "hosts.get_ip", "localhost").value
    assert box.local("jobs.lookup", jid, "wait=True").value["status"] == "succeeded"
