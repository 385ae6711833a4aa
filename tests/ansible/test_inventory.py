"""An inventory must lead where ansible-inventory says. INVENTORY_SEED picks other samples."""
import json
import os
import random
from pathlib import Path

import pytest
import yaml

from box import sh, write

SEED = int(os.environ.get("INVENTORY_SEED", 0))
# Says what ssh would make of its arguments, and connects nowhere.
SSH = """
    #!/bin/sh
    ssh -G "$@" | grep -E '^(hostname|port|user) ' >&2
    exit 1
    """


class Generator:
    """Each value that it makes is unique, so that a wrong precedence shows."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 1000
        self.groups = self.random.sample([a + b for a in "aBz_" for b in "019x"], 12)
        self.names = [f"h{n}" for n in range(24)] + ["w08", "w09", "w10", "dz", "dA"]
        self.patterns = self.names + ["w[08:10]", "d[z:A]"]

    def chance(self, share):
        return self.random.random() < share

    def variables(self, share=0.3):
        self.count += 1
        values = {"host": f"n{self.count}.test", "port": self.count, "user": f"u{self.count}"}
        return {f"ansible_{'ssh_' * self.chance(0.04)}{name}": value
                for name, value in values.items() if self.chance(share)}

    def hosts(self, most):
        patterns = self.random.sample(self.patterns, self.random.randint(0, most))
        return {self.random.choice([p, p, p, f"{p}:{number}", f"[{p}]:{number}"]):
                self.variables(0.1) for number, p in enumerate(patterns, self.count * 10)}

    def inventory(self):
        """A group's children come later in the list, so there is no cycle."""
        groups = {name: {"hosts": self.hosts(8), "vars": self.variables(0.15)}
                  for name in ("ungrouped", "all")}
        for at in self.random.sample(range(len(self.groups)), len(self.groups)):
            priority = {"ansible_group_priority": self.random.randint(-2, 11)}
            groups[self.groups[at]] = {
                "hosts": self.hosts(5),
                "children": {name: None for name in self.groups[at + 1:] if self.chance(0.08)},
                "vars": self.variables(0.5) | (priority if self.chance(0.5) else {})}
        return groups

    def assignment(self, name, value):
        spellings = [f"{value}", f"{value!r} # why", f"{value!r}#why", f'"{value}"']
        return name + self.random.choice(["=", " = "]) + self.random.choice(spellings)

    def ini(self):
        lines = []
        for name, group in self.inventory().items():
            lines.append(f"[{name}]" + self.random.choice(["", " # hosts"]))
            lines += [" ".join([host, *(f"{k}={v}" for k, v in variables.items())])
                      + self.random.choice(["", " # ansible_user=no", "#x ansible_user=no"])
                      for host, variables in group["hosts"].items()]
            lines += [f"[{name}:children]", *group.get("children", []), "; so far"]
            lines += [f"[{name}:vars]", *(self.assignment(*v) for v in group["vars"].items())]
        return "\n".join(lines) + "\n"

    def yaml(self):
        return yaml.safe_dump(self.inventory(), sort_keys=False)

    def variable_files(self, top):
        stems = [f"group_vars/{name}" for name in [*self.groups, "all", "ungrouped"]]
        for stem in stems + [f"host_vars/{name}" for name in self.names]:
            endings = [".yml", ".yaml", ".json", ".txt", *self.random.choice([[""], [
                "/a", "/B.yml", "/b/c.yaml", "/b/d/e.json", "/f.d/g.yml", "/h.md", "/.i", "/j~"]])]
            for ending in endings:
                if self.chance(0.1 if "group" in stem else 0.04):
                    text = json.dumps(self.variables() | {"ansible_group_priority": 99})
                    write(f"{top}/{stem}{ending}", text)


def thinctls_logins(box, path):
    write("/w/ssh", SSH).chmod(0o755)
    run = box.thinctl("--roster=ansible", f"--roster-file={path}", "--ssh-program=/w/ssh", "*",
                      "-r", "true", "--out=json")
    assert run.status == 20, run.said
    return {host: dict(line.split() for line in result["stderr"].splitlines()[1:])
            for host, result in run.by_host.items()}


def ansibles_logins(path):
    listing = json.loads(sh(f"ansible-inventory -i {path} --list </dev/null 2>/w/warnings"))
    hosts = {host for group in listing.values() for host in group.get("hosts", [])}

    def login(host, variables):
        def value(name, default):
            found = variables.get(f"ansible_ssh_{name}") or variables.get(f"ansible_{name}")
            # From ansible-core 2.19, text may come with a mark.
            return str(found["__ansible_unsafe"] if isinstance(found, dict) else found or default)

        return {"hostname": value("host", host).lower(), "port": value("port", 22),
                "user": value("user", "root")}

    assert "Failed to parse" not in Path("/w/warnings").read_text()
    return {host: login(host, listing["_meta"]["hostvars"].get(host, {})) for host in hosts}


@pytest.mark.parametrize("layout", [
    {"hosts": "ini"}, {"hosts": "yaml"},
    {"10": "ini", "2.yml": "yaml", "sub/3": "ini", "4.bak": "ini", "sub/.5": "ini"}],
    ids=["ini", "yaml", "folder"])
def test_generated_inventories(box, layout):
    generator = Generator(f"{SEED} {layout}")
    for name, form in layout.items():
        write(f"/w/inventory/{name}", getattr(generator, form)())
    generator.variable_files("/w/inventory")
    path = "/w/inventory/hosts" if "hosts" in layout else "/w/inventory"
    expected = ansibles_logins(path)
    assert len(expected) > 10 and thinctls_logins(box, path) == expected


def test_rare_spellings(box):
    write("/w/inventory/a", """
        [10.0.0.1]:2201
        [2001:db8:0:0:0:0:0:1]:2202 ansible_host=six
        hex ansible_port=0x20 ansible_user=None ansible_connection=ansible.builtin.ssh
        quoted ansible_user="a" ansible_host='b' note="#" ansible_port=2_2_0
        """)
    write("/w/inventory/b", """
        one: {hosts: single, vars: {ansible_port: 022, ansible_user: a, ansible_user: !unsafe b}}
        two: {hosts: {null_user: {ansible_user: c, ansible_ssh_user: }}}
        """)
    assert thinctls_logins(box, "/w/inventory") == ansibles_logins("/w/inventory")


def test_the_arguments_for_ssh_have_ansibles_order(box):
    write("/w/config", "HostName configured")
    write("/w/hosts", """
        a ansible_user=own ansible_ssh_common_args='-o User=late -oPort=5'
        b ansible_user=own ansible_ssh_args='-C -o User=early -F /w/config'
        """)
    assert thinctls_logins(box, "/w/hosts") == {
        "a": {"hostname": "a", "port": "5", "user": "own"},
        "b": {"hostname": "configured", "port": "22", "user": "early"}}


def test_an_encrypted_value_fails_only_what_uses_it(box):
    write("/w/hosts", "a ansible_connection=local\nb\n")
    write("/w/host_vars/a", "token: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n")
    write("/w/host_vars/b", "ansible_user: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n")
    words = "--roster=ansible", "--roster-file=/w/hosts"
    assert box.thinctl(*words, "a", "test.ping").status == 0
    run = box.thinctl(*words, "a", "config.get", "token")
    assert run.status != 0 and "token is in an Ansible vault" in run.said
    run = box.thinctl(*words, "b", "test.ping")
    assert run.status == 64 and "user is in an Ansible vault" in run.stderr


@pytest.mark.parametrize("text, reason", [
    ("[web]\na\n[wbe:vars]\nansible_user=x", "hosts:3: the group 'wbe' has variables, and is not"),
    ("[web]\na\n[web:vars]\nansible_group_priority=high", "of 'web' must be a whole number")])
def test_what_ansible_refuses(box, text, reason):
    write("/w/hosts", text)
    run = box.thinctl("--roster=ansible", "--roster-file=/w/hosts", "*", "test.ping")
    assert run.status == 64 and reason in run.stderr
