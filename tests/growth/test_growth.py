"""Ten times the work takes about ten times the instructions, and shortcuts change no result."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, write
from growth import cases

LOCAL = ("--local", "--out=quiet")


@pytest.fixture
def plain_build(box):
    if "libasan" in sh(f"ldd {THINCTL}"):
        pytest.skip("the sanitizers' own work and memory would be counted")


def instructions(*words):
    """Of thinctl, its workers and the agent."""
    sh("rm -rf /run/counts; mkdir /run/counts")
    subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes",
                    "--trace-children-skip=*/mkdir,*/rm,*/mv,*/ln,*/ls,*/id,*/uname,*sum",
                    "--cachegrind-out-file=/dev/null", "--log-file=/run/counts/%p",
                    THINCTL, "-c", CONFIG, *words], check=True, stdout=subprocess.DEVNULL)
    return [int(count.replace(",", "")) for log in Path("/run/counts").iterdir()
            for count in re.findall(r"I +refs: +([\d,]+)", log.read_text())]


def peak_megabytes(box, sls):
    box.tree({"t.sls": sls})
    said = sh(f"time -f%M -o/run/peak {THINCTL} -c {CONFIG} --local state.apply t 2>&1 || :")
    return int(Path("/run/peak").read_text().split()[-1]) / 1000, said


def test_many_edits_in_one_state(box, plain_build):
    def cost(count):
        box.tree({"t.sls": "".join(case(count) for case in (
            cases.ini_options, cases.ini_removals, cases.appended_lines, cases.key_values,
            cases.authorized_keys)) + cases.accumulators(count // 2)})
        return sum(instructions(*LOCAL, "state.apply", "t"))

    box.call("test.ping")
    small = cost(100)
    assert 2 * small < cost(1000) < 11 * small


def test_many_states_on_the_hosts_file(box, plain_build):
    """Each reads the whole file, but should spend only a few instructions on each byte."""
    def cost(length):
        box.tree({"t.sls": cases.host_states(20)})
        write("/etc/hosts", cases.lines(length, "192.168.1.1 other{n}.example.org"))
        return sum(instructions(*LOCAL, "state.apply", "t"))

    box.call("test.ping")
    bytes_read = 20 * 4000 * len("192.168.1.1 other1000.example.org")
    assert 0.1 < (cost(4000) - cost(1)) / bytes_read < 15


@pytest.mark.parametrize("line, state, per_line", [
    ("a{n} = 1", "file.line: [name: /w/f, mode: ensure, after: '^first', content: s{n}]", 2700),
    ("a{n} = 1", "file.keyvalue: [name: /w/f, key: s{n}, value: 1, append_if_not_found: 1]", 700),
    ("a{n} = 1", "file.blockreplace: [name: /w/f, marker_start: 'begin {n}', "
                 "marker_end: 'end {n}', append_if_not_found: 1]", 600),
    ("h{n} ssh-rsa AAAA", "ssh_known_hosts.present: [config: /w/f, enc: rsa, key: AAAA, "
                          "hash_known_hosts: false]", 450),
], ids=["line", "keyvalue", "blockreplace", "known_hosts"])
def test_many_states_spend_little_on_the_lines_of_others(box, plain_build, line, state, per_line):
    def cost(length):
        write("/w/f", "first\n" + cases.lines(length, line))
        return sum(instructions(*LOCAL, "state.apply", "t"))

    box.tree({"t.sls": cases.lines(10, "s{n}: {{%s}}" % state)})
    box.call("test.ping")
    spent = (cost(4000) - cost(1)) / (10 * 4000)
    assert 5 < spent < per_line


def test_searches_in_a_template(box, plain_build):
    def cost(count):
        box.tree({"t.sls": """
            {% set d = {} %}{% set seen = [] %}
            {% for i in range(COUNT) %}
            {% if 'h' ~ i not in d.keys() %}{% do d.update({'h' ~ i: {'n': [i]} }) %}{% endif %}
            {% if 'h' ~ i not in seen %}{% do seen.append('h' ~ i) %}{% endif %}
            {% endfor %}
            {% set all = d.values() | list | unique %}{% do all | difference(all[::2]) %}
            {% do seen | join(' é') | regex_replace('h', 'g') %}
            {% for name in seen %}{% do d.pop(name) %}{% endfor %}
            it: test.nop""".replace("COUNT", str(count))})
        return max(instructions(*LOCAL, "state.show_sls", "t"))

    box.call("test.ping")
    assert cost(5000) < 11 * cost(500)


def test_a_pattern_takes_valid_and_invalid_text_in_turn(box):
    write("/w/f", b"\xc3\xa9 1\n\xff 2\n\xc3\xa9 3\n")
    assert box.render("{{ 'é1é22' | regex_replace('[0-9]+', '-') }}") == "é-é-"
    box.converge("file.line", "/w/f", mode="delete", match=". [23]")
    assert Path("/w/f").read_bytes() == b"\xc3\xa9 1\n"


def test_shared_requisites_are_not_copied_for_each_state(box, plain_build):
    count = 2500
    box.tree({"a.sls": cases.lines(count, "a{n}: test.nop") + "last: test.nop"})
    for n in range(count):
        write(f"/srv/salt/part/p{n}.sls", f"extend: {{last: {{test: [require: [a{n}]]}}}}")
    peak, said = peak_megabytes(box, "include: [a, 'part.*']\n" + cases.lines(
        count, "b{n}: {{test.nop: [require: [sls: a]]}}"))
    assert f"Succeeded: {2 * count + 1}" in said and peak < 85


def test_includes_requisites_and_excludes(box, plain_build):
    def cost(count):
        box.tree({"t.sls": cases.glob_includes(count // 2) + cases.requisites(count)})
        return max(instructions(*LOCAL, "state.show_lowstate"))

    box.tree({"top.sls": "base: {'*': [t]}"})
    box.call("test.ping")
    assert cost(800) < 11 * cost(80)


def test_nodegroups(plain_build):
    large, small = (sum(instructions("--preview-target", *cases.nodegroup(count)))
                    for count in (2000, 200))
    assert large < 11 * small


def test_an_inventory_with_many_groups(plain_build):
    def cost(count):
        write("/w/hosts.ini", cases.lines(count, "[g{n}]\nh{n}"))
        return sum(instructions("--preview-target", "--roster-file=/w/hosts.ini",
                                "--roster=ansible", "*"))

    assert cost(1000) < 11 * cost(100)


def test_the_parent_holds_little_for_each_host(plain_build):
    """Each worker's fork copies the parent's page tables."""
    def kilobytes(count):
        cases.roster(count)
        sh(f"time -f%M -o/run/peak {THINCTL} -c {CONFIG} --preview-target '*'")
        return int(Path("/run/peak").read_text())

    assert (kilobytes(11000) - kilobytes(1000)) / 10000 < 2.5


@pytest.mark.parametrize("head, target, most", [
    ("", "h{n}", 1.05), ("", "h{n}*", 1.05), ("{% set a = 1 %}\n", "h{n}", 2.5),
], ids=["ids", "globs", "jinja"])
def test_a_host_reads_only_its_own_entry_of_a_large_top_file(plain_build, head, target, most):
    def cost(entries):
        words = cases.pillar_top(entries, head, target)
        cases.roster(4)
        counts = sorted(instructions("--preview-target", *words))
        return counts[len(counts) // 2]

    cost(1)  # The first run also fills the master's cache, before it forks.
    assert cost(2000) < most * cost(200)


@pytest.mark.parametrize("shortcuts, everyone", [(True, "*"), (True, "{{ '*' }}"), (False, "*")])
def test_a_large_top_file_keeps_its_order_and_its_errors(box, shortcuts, everyone):
    def top(last):
        write("/srv/pillar/top.sls",
              f"base:\n  '{everyone}': [a]\n" + cases.lines(200, "  h{n}: [x]")
              + "  box: [b, c]\n  'b*': [d]\n  bo: [match: pcre, e]\n  b?x: [f]\n  b*y: [x]\n"
              + f"  '*x': [g]\n  b[a-z]x: [h]\n  boxes: [x]\n  {last}: [x]\n")

    box.configure(shortcuts=shortcuts, pillar_merge_lists=True)
    for name in "abcdefghx":
        write(f"/srv/pillar/{name}.sls", f"names: [{name}, a]")
    top("other")
    assert box.call("pillar.get", "names") == list("aabcdefgh")
    for mistake in ("a b", "h7"):
        top(mistake)
        assert "top.sls:211" in box.local("pillar.items").said


def test_a_large_top_file_is_rendered_for_each_host(box):
    def owners(header, entry):
        write("/srv/pillar/top.sls", f"{header}base:\n{entry}\n" + cases.lines(200, "  h{n}: [x]"))
        return box.thinctl("--out=json", "*", "pillar.get", "owner").by_host

    box.start_sshd(**{host: {"host": "127.0.0.1"} for host in "ab"})
    for host in "ab":
        write(f"/srv/pillar/{host}.sls", f"owner: {host}")
    assert owners("", "  {{ grains.id }}: [{{ grains.id }}]") == {"a": "a", "b": "b"}
    for options, entry in [
        ({"variable_start_string": "<<", "variable_end_string": ">>"}, "  '*': [<< grains.id >>]"),
        ({"LINE_STATEMENT_PREFIX": "##"},
         "  '*':\n## if grains.id == 'a'\n  - a\n## else\n  - b\n## endif"),
    ]:
        box.configure(jinja_env=options)
        assert owners("", entry) == {"a": "a", "b": "b"}
        box.configure()
        assert owners(f"#jinja2: {json.dumps(options)}\n", entry) == {"a": "a", "b": "b"}


def test_merged_lists_and_reloaded_grains_are_not_copied_each_time(box, plain_build):
    box.configure(pillar_merge_lists=True)
    write("/srv/pillar/top.sls", "base: {'*': ['p*']}")
    for n in range(1000):
        write(f"/srv/pillar/p{n}.sls", f"names: [a{n}, b{n}]")
    write("/etc/salt/grains", "many:\n" + cases.lines(5000, "- v{n}"))
    peak, said = peak_megabytes(
        box, cases.lines(50, "s{n}: {{test.succeed_with_changes: [reload_grains: true]}}"))
    assert "Succeeded: 50" in said and peak < 45


def test_a_file_above_the_limit_is_refused_unread(box, plain_build):
    sh("truncate -s 257M /w/large /srv/salt/large")
    peak, said = peak_megabytes(box, """
        read: {module.run: [file.read: [/w/large]]}
        local: {file.append: [name: /w/f, source: /w/large]}
        sent: {ssh_auth.present: [user: root, source: salt://large]}
        template: {file.managed: [name: /w/g, source: salt://large, template: jinja]}
        edit: {file.replace: [name: /w/large, pattern: a, repl: b]}""")
    assert said.count("256 MiB") == 5 and peak < 50, said


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_command_reads_only_the_new_part_of_the_undo_journal(box, shortcuts):
    reads = "{cmd.run: [name: 'grep syscr /proc/$PPID/io']}"
    box.configure(shortcuts=shortcuts)
    write("/w/f0", "old\n")
    states = box.apply(cases.lines(100, "/w/f{n}: {{file.managed: [contents: new]}}")
                       + f"first: {reads}\nsecond: {reads}\n"
                       "echo more >>/w/f0; false: cmd.run", "--rollback").states
    first, second = (int(states[name]["changes"]["stdout"].split()[1])
                     for name in ("first", "second"))
    assert (second - first < 100) == shortcuts
    assert sh("cat /w/f*") == "old"
