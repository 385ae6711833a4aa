"""The outputters that see all hosts at once: grouped, markdown, table and csv."""
import csv
import io
import json
import re

from box import write
from terminal import Terminal

UP = {"host": "127.0.0.1"}
WEB = [f"web{n:02}" for n in range(1, 31)]
NUMBER = "{% set n = grains.id[3:]|int %}\n"


def start(box, names, **others):
    """The hosts are one machine, and share a connection to save time."""
    box.start_sshd(**dict.fromkeys(names, UP), **others)
    write("/root/.ssh/config", "ControlMaster auto\nControlPath /run/%h-%p\nControlPersist 60\n")
    box.configure(ssh_max_procs=8)


def on_terminal(box, *words):
    terminal = Terminal(box, "--no-progress", "--no-color", *words)
    terminal.finish()
    return terminal.text.replace("\r\n", "\n")


def grouped(box, *words):
    return box.thinctl("*", *words, "--out=grouped").stdout


def reporting(**states):
    """States whose changes are Jinja expressions."""
    return NUMBER + "".join(
        "%s:\n  module.run:\n  - slsutil.merge: [obj_a: {}, obj_b: {{ %s|json }}]\n" % state
        for state in states.items())


def test_the_one_host_of_thirty_that_differs_is_plain_to_see(box):
    start(box, WEB)
    for name in WEB:
        write(f"/w/{name}", f"name {name}\nworkers {2 if name == 'web17' else 4}\n")
    box.tree({"t.sls": """
        conf:
          file.managed: [name: '/w/{{ grains.id }}', contents: "name {{ grains.id }}\\nworkers 8"]
        same: test.nop"""})
    terminal = Terminal(box, "*", "state.apply", "t", "test=True", "--no-progress")
    assert terminal.finish() == 0
    assert "\x1b[0;35m! 1 host differs:" in terminal.text and "\x1b[0;32m+work" in terminal.text
    assert re.sub(r"in [\d.]+ s", "in 1 s", on_terminal(box, "*", "state.apply", "t")) == """\
changed: conf (file.managed)
  29 hosts: web[01-16,18-30]
      name: /w/<host>
      @@ -1,2 +1,2 @@
       name <host>
      -workers 4
      +workers 8
! 1 host differs: web17
      name: /w/<host>
      @@ -1,2 +1,2 @@
       name <host>
      -workers 2
      +workers 8

States on 30 hosts: 30 changed, 30 unchanged

30 hosts in 1 s
changed        30  web[01-30]
"""


def test_it_is_the_default_only_for_several_hosts_on_a_terminal(box):
    start(box, WEB[:2])
    assert "2 hosts: web[01-02]\n      True\n" in on_terminal(box, "*", "test.ping")
    assert box.thinctl("*", "test.ping", "-s").stdout == "web01:\n    True\nweb02:\n    True\n"
    for words in (["web01"], ["-C", "web01 or G@os:none"], ["*", "--out=nested"],
                  ["*", "--state-output=terse"]):
        assert "web01:\n    True\n" in on_terminal(box, *words, "test.ping")
    on_terminal(box, "*", "test.ping", "--out-file=/w/out")
    assert "web01:\n    True\n" in open("/w/out").read()
    box.configure(state_verbose=False)
    assert "web01:\n    True\n" in on_terminal(box, "*", "test.ping")


def test_failures_come_last_with_their_causes(box):
    start(box, WEB[:6], db1={**UP, "port": 9}, db2={"host": "127.0.0.2", "port": 9})
    box.tree({"t.sls": NUMBER + """
{% if n == 6 %}{{ nothing.x }}{% endif %}
first: {cmd.run: [name: 'exit {{ 3 if n == 2 else 0 }}']}
second: {test.nop: [require: [first]]}
third: {test.nop: [require: [second]]}
most: test.{{ 'nop' if n == 4 else 'succeed_with_changes' }}
one: test.{{ 'succeed_with_changes' if n == 5 else 'nop' }}"""})
    out = grouped(box, "state.apply", "t")
    assert re.findall(r"^(?:\S|  \d).*", out, re.M) == [
        "changed: first (cmd.run)", "  4 hosts: web[01,03-05]",
        "changed: most (test.succeed_with_changes)", "  4 hosts: web[01-03,05]",
        "! 1 host differs: web04",
        "changed: one (test.succeed_with_changes)", "! only 1 host: web05",
        "failed: first (cmd.run)", "  1 host: web02",
        "not run, since a requisite failed:", "  1 host: web02",
        "failed to compile:", "  1 host: web06",
        "unreachable:", "  2 hosts: db[1-2]",
        "States on 5 hosts: 9 changed, 1 failed, 2 not run, 13 unchanged"]
    for said in ("(no such change)", "retcode: 3", "second (test.nop)\n      third (test.nop)",
                 "t.sls:3", "connect to host <host> port 9: Connection refused"):
        assert said in out


def test_what_splits_a_group_and_what_does_not(box):
    start(box, WEB[:5])
    together = {
        "own_name": "{'a': 'I am ' ~ grains.id ~ '.'}",
        "peers": "{'a': 'web01 web02 web03 web04 web05, and I am ' ~ grains.id}",
        "pid": "{'a': 'Main PID: 10' ~ n}",
        "log": "{'a': 'Jan 02 03:04:0%d box app[7%d]: down' % (n, n)}",
        "stamp": "{'diff': '-# made 2020-01-02 03:04:0%d\n+x\n' % n}",
    }
    apart = {
        "primary": "{'a': 'primary ' ~ ('web03' if n == 3 else 'db')}",
        "longer_name": "{'a': grains.id ~ '0' if n == 3 else 'x'}",
        "setting": "{'diff': '-x\n+backup at 02:00:0%d\n' % (n == 3)}",
        "date": "{'diff': '-x\n+# expires 202%d-01-02 03:04:05\n' % (n == 3)}",
        "old_time": "{'a': 'last backup 2020-01-02 0%d:61:00' % (n == 3)}",
        "mac": "{'a': '02:00:00:00:00:0%d' % (n == 3)}",
        "pid_in_file": "{'diff': '-x\n+pid 10%d\n' % (n == 3)}",
        "item": "{'a': 'ports[%d]: bad' % (n == 3)}",
        "type": "{'a': '1' if n == 3 else 1}",
        "line_end": "{'diff': '-x\n+y' ~ ('\\r\\n' if n == 3 else '\n')}",
        "placeholder": "{'a': '<host>' if n == 3 else grains.id}",
    }
    box.tree({"t.sls": reporting(**together, **apart)
              + "clock: {cmd.run: [name: 'date; date +%s.%N; echo $$']}"})
    sections = {text.split()[1]: text for text in grouped(box, "state.apply", "t").split("\n\n")}
    for name in [*together, "clock"]:
        assert re.match(r"changed.*\n  5 hosts: web\[01-05\]", sections[name]), sections[name]
    for name in apart:
        assert "4 hosts: web[01-02,04-05]" in sections[name], sections[name]
        assert "! 1 host differs: web03" in sections[name]
    assert "web01 web02 web03 web04 web05, and I am <host>" in sections["peers"]
    assert "Jan 02 <time> box app[<pid>]: down" in sections["log"]


def test_many_or_long_variants_show_only_what_differs(box):
    start(box, WEB[:6])
    box.tree({"t.sls": reporting(
        address="{'ip': '10.0.0.%d' % n, 'port': 81 if n == 4 else 80, 'z': grains.id}",
        around="{'diff': '@@ -%d +1 @@\n ip %d\n-a\n+b\n' % (n, n)}",
        primary="{'a': n, 'b': grains.id if n == 5 else 'web01'}",
        long="{'a': range(200)|reject('eq', 100 if n == 2 else -1)|join('\n')}")})
    address, around, primary, long, *_ = on_terminal(box, "*", "state.apply", "t").split("\n\n")
    assert "web02    ip: 10.0.0.2\n      web03    ip: 10.0.0.3\n      web05" in address
    assert re.search(r"! 1 host differs: web04\n(.*\n)* +port: 81", address)
    assert "6 hosts: web[01-06]\n" in around and "-a\n      +b\n      (the lines around" in around
    assert re.search(r" 26\n +\[... 143 more lines ...\]\n +170\n", long), long
    assert re.search(r"! 1 host differs: web05\n(.*\n)* +b: <host>", primary), primary
    assert re.search(r"differs: web02\n(.*\n){4} +< +100\n", long), long


def test_host_lists_fold_and_stay_short(box):
    names = ["a9", "a10", "a11", "a009", "b1.dc2", "b2.dc2", "b3.dc2", "c", "10.0.0.7", "10.0.0.8"]
    start(box, ["up"])

    def listed(names, run):
        return run("-L", ",".join(["up", *names]), "test.ping", "--out=grouped", "--no-summary")

    assert ("10 hosts: 10.0.0.[7-8], a[9-11,009], b[1-3].dc2, c\n"
            in listed(names, box.thinctl).stdout)
    many = [f"h{n}" for n in range(0, 6000, 2)]
    assert f"h[{','.join(name[1:] for name in many)}]" in listed(many, box.thinctl).stdout
    out = listed(many, lambda *words: on_terminal(box, *words))
    assert out.count("\n") <= 11 and max(map(len, out.splitlines())) <= 80
    named, more = re.search(r"h\[([^]]*)\] and (\d+) more", out).groups()
    assert named.count(",") + 1 + int(more) == len(many)


def test_long_output_is_cut_only_on_a_terminal(box):
    box.tree({"t.sls": "seq 1000: cmd.run"})
    for words in (["cmd.run", "seq 1000"], ["state.apply", "t"]):
        assert re.search(r" 30\n +\[... 940 more lines ...\]\n +971\n",
                         on_terminal(box, "--local", *words))
        assert " 500\n" in on_terminal(box, "--local", *words, "--out-lines=0")
        assert " 500\n" in box.thinctl("--local", *words).stdout


def test_markdown_keeps_text_in_code_and_fits_in_a_comment(box):
    start(box, WEB[:3])
    text = "```\n@all <img src=x> [a](b)\n````\x1b"
    box.tree({"t.sls": f"'`a` <b>': {{test.fail_without_changes: [comment: {json.dumps(text)}]}}"})
    assert box.thinctl("*", "state.apply", "t", "--out=markdown").stdout == """\
### thinctl `state.apply` on 3 hosts

States on 3 hosts: 3 failed, 0 unchanged.

#### :x: failed: `` `a` <b> (test.fail_without_changes) ``

3 hosts: `web[01-03]`

`````text
```
@all <img src=x> [a](b)
````\\x1b
`````
"""
    box.tree({"t.sls": reporting(**{f"s{n}": "{'a': ('x' * 300 ~ '\n') * 40}" for n in range(60)})
              + "last: test.fail_without_changes"})
    out = box.thinctl("*", "state.apply", "t", "--out=markdown").stdout
    assert 50000 < len(out) <= 65536 and out.count("```") % 2 == 0
    assert "failed: `last" in out and re.search(r"lacks \d+ of its groups", out)


def test_rows(box):
    facts = {"role": "=1+1", "n": -5, "host": "x", "deep": {"a": [1, "b"]},
             "note": 'say "a,b"\n@c;+d\x1b'}
    start(box, [], web2={**UP, "grains": facts}, web1={**UP, "grains": {"role": "web"}})
    words = ["-L", "web2,web1,gone", "grains.item", "role", "n"]
    assert box.thinctl(*words, "--out=table").stdout.splitlines() == [
        "host  role   n   error", "web2  '=1+1  -5", "web1  web",
        f"gone             {box.thinctl(*words, '--out=json').by_host['gone']['stderr']}"]
    out = box.thinctl("web2", "grains.item", *facts, "--out=csv").stdout
    assert list(csv.DictReader(io.StringIO(out))) == [{
        "host": "web2", "role": "'=1+1", "n": "-5", "value:host": "x", "deep:a": '[1, "b"]',
        "note": "say \"a,b\"\n'@c;'+d\\x1b"}]
    assert box.thinctl("--hosts", "--out=csv").stdout == (
        "host,value\nweb2,127.0.0.1\nweb1,127.0.0.1\n")
    box.tree({"t.sls": "a: test.nop\n-b: test.fail_without_changes"})
    assert box.thinctl("web1", "state.apply", "t", "--out=csv").stdout == (
        "host,id,function,name,result,comment,changes\n"
        "web1,a,test.nop,a,True,Success!,\n"
        "web1,'-b,test.fail_without_changes,'-b,False,Failure!,\n")


def test_a_change_that_was_rolled_back_has_a_heading_of_its_own(box):
    start(box, WEB[:3])
    box.tree({"t.sls": """
        conf: {file.managed: [name: '/w/{{ grains.id }}', contents: new]}
        check: {cmd.run: [name: 'test {{ grains.id }} != web02']}"""})
    text = grouped(box, "state.apply", "t", "--rollback")
    assert "changed: conf (file.managed)\n  2 hosts: web[01,03]\n" in text, text
    assert "\nrolled back: conf (file.managed)\n! only 1 host: web02\n" in text, text
    assert "1 rolled back" in text


def test_temporary_paths_do_not_split_a_group(box):
    start(box, WEB[:3])
    box.tree({"t.sls": """
        conf: {file.managed: [name: /w/f, contents: new, check_cmd: 'ls -d /none']}
        script: {cmd.script: [source: 'salt://s.sh']}""", "s.sh": "#!/bin/sh\necho $0; exit 1\n"})
    text = grouped(box, "state.apply", "t", "-W")
    assert text.count("3 hosts: web[01-03]") == 2 and "/thinctl-<random>/script.sh" in text, text
    assert "/.root_<random>_thin/thinctl-run-<random>/thinctl-<random>\n" in text
