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


def test_a_host_reads_only_its_own_entry_of_a_large_top_file(plain_build):
    def cost(entries):
        words = cases.pillar_top(entries)
        cases.roster(4)
        counts = sorted(instructions("--preview-target", *words))
        return counts[len(counts) // 2]

    cost(1)  # The first run also fills the master's cache, before it forks.
    assert cost(2000) < 1.2 * cost(200)


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_large_top_file_keeps_its_order_and_its_errors(box, shortcuts):
    def top(last):
        write("/srv/pillar/top.sls", "base:\n  '*': [a]\n" + cases.lines(200, "  h{n}: [x]")
              + f"  box: [b, c]\n  'b*': [d]\n  bo: [match: pcre, e]\n  {last}: [x]\n")

    box.configure(shortcuts=shortcuts, pillar_merge_lists=True)
    for name in "abcdex":
        write(f"/srv/pillar/{name}.sls", f"names: [{name}, a]")
    top("other")
    assert box.call("pillar.get", "names") == ["a", "a", "b", "c", "d", "e"]
    for mistake in ("a b", "h7"):
        top(mistake)
        assert "top.sls:206" in box.local("pillar.items").said


def test_a_large_top_file_in_another_syntax_is_rendered_for_each_host(box):
    def owners(header, entry):
        write("/srv/pillar/top.sls", f"{header}base:\n{entry}\n" + cases.lines(200, "  h{n}: [x]"))
        return box.thinctl("--out=json", "*", "pillar.get", "owner").by_host

    box.start_sshd(**{host: {"host": "127.0.0.1"} for host in "ab"})
    for host in "ab":
        write(f"/srv/pillar/{host}.sls", f"owner: {host}")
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
