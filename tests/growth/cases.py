"""Work whose size is a number, for the tests of growth and for the benchmark.

Each case writes the files that it needs. A state case returns its SLS text, and a target case the
words that select hosts.
"""
import base64
import json

from box import CONFIG, sh, write


def lines(count, template, separator="\n"):
    return separator.join(template.format(n=n, ip=f"10.0.{n >> 8}.{n & 255}")
                          for n in range(count)) + "\n" * (separator == "\n")


def state(function, name, **arguments):
    """Each of the arguments on a line of its own, as JSON."""
    return f"{function} {name}:\n  {function}:\n" + "".join(
        f"  - {key}: {json.dumps(value)}\n" for key, value in {"name": name, **arguments}.items())


def ini_options(count):
    """Options to change, to add below their comments, and to add at the end."""
    write("/w/ini", lines(5 * count, "key{n} = 1") + lines(5 * count, "# commented{n} = 1"))
    return state("ini.options_present", "/w/ini", sections={
        f"{('key', 'commented', 'new')[n % 3]}{n}": 2 for n in range(count)})


def ini_removals(count):
    write("/w/removals", "[s]\n" + lines(2 * count, "key{n} = 1") + lines(count, "[s{n}]\na = 1"))
    return (state("ini.options_absent", "/w/removals",
                  sections={"s": [f"key{n}" for n in range(count)]})
            + state("ini.sections_absent", "/w/removals", sections=[f"s{n}" for n in range(count)]))


def host_states(count):
    write("/etc/hosts", "127.0.0.1 localhost\n")
    return lines(count, "host{n}.example.test: {{host.present: [ip: {ip}]}}")


def appended_lines(count):
    write("/w/lines", lines(count, "line {n}"))
    return state("file.append", "/w/lines", text=[f"line {2 * n}" for n in range(count)])


def key_values(count):
    write("/w/keys", lines(count, "key{n}=1"))
    return state("file.keyvalue", "/w/keys", append_if_not_found=True,
                 key_values={f"key{2 * n}": 2 for n in range(count)})


def authorized_keys(count):
    keys = ["ssh-rsa " + base64.b64encode(b"%33d" % n).decode() for n in range(2 * count)]
    write("/w/authorized", "\n".join(keys[:count]))
    return state("ssh_auth.manage", "keys", user="root", config="/w/authorized", ssh_keys=keys[::2])


def accumulators(count):
    write("/w/block", "\n")
    return "block: {file.blockreplace: [name: /w/block, append_if_not_found: true]}\n" + lines(
        count, "l{n}: {{file.accumulated: [filename: /w/block, text: l{n}, require_in: [block]]}}")


def glob_includes(count):
    sh("rm -rf /srv/salt/part")
    for n in range(count):
        write(f"/srv/salt/part/p{n}.sls", f"include: ['part.*', 'part.p{n}*']\np{n}: test.nop\n")
    return "include: ['part.*']\n"


def requisites(count):
    """By glob in both directions, and as many excludes."""
    return lines(count, "a{n}-x: test.nop\nb{n}: {{test.nop: [require: ['a{n}-*']]}}\n"
                        "c{n}: {{test.nop: [require_in: [test: 'a{n}-*', sls: other{n}]]}}"
                 ) + "exclude:\n" + lines(count, "- id: gone{n}\n- sls: gone{n}")


def roster(count, **settings):
    write(CONFIG / "roster", lines(count, "h{n}: 127.0.0.1"))
    write(CONFIG / "master", json.dumps(settings))


def nodegroup(count):
    """Every way to name hosts one by one."""
    roster(count, nodegroups={"all": "N@listed and N@text and N@nested",
                              "listed": [f"h{n}" for n in range(count)],
                              "text": "L@" + lines(count, "h{n}", ","),
                              "nested": lines(count, "N@g{n}", " or "),
                              **{f"g{n}": f"h{n}" for n in range(count)}})
    return "-N", "all"


def pillar_top(count, head="", target="h{n}"):
    roster(count)
    write("/srv/pillar/top.sls", head + "base:\n" + lines(count, f"  {target}: [role]"))
    write("/srv/pillar/role.sls", "role: web\n")
    return "-I", "role:web"
