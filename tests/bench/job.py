"""The benchmark's job, for Salt and for Ansible.

Of every ten resources one is a directory, one a guarded command, six are templates and two are
plain files of 16 kB.
"""
import json

import yaml

from box import CONFIG, write

TOP = "/srv/bench"
PORTS = {f"backend{n:02}": 9000 + n for n in range(20)}
TEMPLATE = """# part {{ part }} on %s
{%% for backend, port in %s | dictsort %%}
server {{ backend }} 192.0.2.{{ loop.index }}:{{ port }}
{%% endfor %%}
"""
PLAIN = {f"table{n}": "".join(f"row {n} {row:04}\n" for row in range(1450)) for n in range(2)}
SLS = """
{%% for group in range(%d) %%}
{%% set dir = '%s/' ~ grains.id ~ '/' ~ group %%}
{{ dir }}:
  file.directory: [makedirs: True, mode: '0755']
touch {{ dir }}/done:
  cmd.run: [unless: test -e {{ dir }}/done, require: [file: {{ dir }}]]
{%% for n in range(6) %%}
{{ dir }}/{{ n }}.conf:
  file.managed:
    - source: salt://part.jinja
    - template: jinja
    - context: {part: {{ 6 * group + n }} }
    - mode: '0644'
    - require: [file: {{ dir }}]
{%% endfor %%}
{%% for n in range(2) %%}
{{ dir }}/table{{ n }}:
  file.managed: [source: salt://table{{ n }}, mode: '0644', require: [file: {{ dir }}]]
{%% endfor %%}
{%% endfor %%}
"""


def address(number):
    return f"127.0.{2 + number // 250}.{1 + number % 250}"


def write_roster(hosts, **keys):
    write(CONFIG / "roster",
          yaml.safe_dump({f"h{n}": {"host": address(n), **keys} for n in range(hosts)}))


def write_tree(box, *sizes):
    """An SLS file named jobSIZE for each size."""
    box.pillar(json.dumps({"ports": PORTS}))
    box.tree({"part.jinja": TEMPLATE % ("{{ grains.id }}", "salt['pillar.get']('ports')"), **PLAIN,
              **{f"job{size}.sls": SLS % (size // 10, TOP) for size in sizes}})


def ansible_tasks():
    tasks = []
    for group in range(10):
        folder = f"{TOP}/ansible/{group}"
        tasks.append({"file": {"path": folder, "state": "directory", "mode": "0755"}})
        tasks.append({"command": {"cmd": f"touch {folder}/done", "creates": f"{folder}/done"}})
        tasks += [{"template": {"src": "part.j2", "dest": f"{folder}/{n}.conf", "mode": "0644"},
                   "vars": {"part": 6 * group + n}} for n in range(6)]
        tasks += [{"copy": {"src": name, "dest": f"{folder}/{name}", "mode": "0644"}}
                  for name in PLAIN]
    return tasks


def write_playbook(tasks):
    write("/w/part.j2", TEMPLATE % ("{{ inventory_hostname }}", "ports"))
    for name, text in PLAIN.items():
        write(f"/w/{name}", text)
    write("/w/hosts", f"h0 ansible_host={address(0)} ansible_python_interpreter=/usr/bin/python3")
    write("/w/play.yml", json.dumps(
        [{"hosts": "all", "gather_facts": False, "vars": {"ports": PORTS}, "tasks": tasks}]))
