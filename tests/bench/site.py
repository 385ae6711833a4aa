"""The benchmark's site: 210 states in the proportions of real trees.

It has ten services. Each is a formula with defaults, a map.jinja and pillar, and has 21 states:
three packages, a group, a user, an ssh key, two directories, a link, a tree of 20 files, a file
that must be absent, four templates, two guarded commands, an edit, a cron job, a unit file and the
running unit.
"""
import yaml

from box import write

STATES = 210
SERVICES = ["billing", "catalog", "gateway", "indexer", "ledger", "mailer", "orders", "reports",
            "search", "uploads"]
# Every Debian system has these, so the benchmark needs no mirror.
PACKAGES = """adduser apt base-files base-passwd bash bsdutils coreutils dash debconf debianutils
    diffutils dpkg findutils gpgv grep gzip hostname libacl1 libc-bin libc6 libselinux1 login mount
    ncurses-base passwd perl-base sed tar util-linux zlib1g""".split()
DEPLOY_KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"

IMPORT = '{% from "@/map.jinja" import conf with context -%}\n'
FORMULA = {
    "map.jinja": """\
{% import_yaml "@/defaults.yaml" as base %}
{% import_yaml "@/os_families.yaml" as by_family %}
{% do base.update(salt["grains.filter_by"](by_family, merge=salt["pillar.get"]("@:lookup", {}))) %}
{% set conf = salt["pillar.get"]("@", default=base, merge=true) %}
""",
    "init.sls": "include: [.running]\n",
    "layout.sls": IMPORT + """
{% for name in conf.packages %}
@ needs {{ name }}:
  pkg.installed:
    - name: {{ name }}
{% endfor %}

@ group:
  group.present:
    - name: {{ conf.account }}
    - system: true

@ account:
  user.present:
    - name: {{ conf.account }}
    - gid: {{ conf.account }}
    - shell: /bin/sh
    - home: {{ conf.home }}
    - require:
      - group: @ group

@ deploy key:
  ssh_auth.present:
    - user: {{ conf.account }}
    - enc: ssh-ed25519
    - name: {{ conf.deploy_key }}
    - require:
      - user: @ account

{% for directory in ["conf", "spool"] %}
{{ conf.home }}/{{ directory }}:
  file.directory:
    - mode: "0750"
    - user: {{ conf.account }}
    - require:
      - user: @ account
{% endfor %}

{{ conf.home }}/assets:
  file.recurse:
    - user: {{ conf.account }}
    - source: salt://@/files/assets

{{ conf.home }}/public:
  file.symlink:
    - target: {{ conf.home }}/assets

{{ conf.home }}/maintenance.flag: file.absent
""",
    "configured.sls": IMPORT + """
include:
  - .layout

{% for section in conf.sections %}
{{ conf.home }}/conf/{{ section }}.cfg:
  file.managed:
    - template: jinja
    - source:
{%- for variant in [grains.id ~ "/", grains.os_family ~ "/", ""] %}
      - salt://@/files/{{ variant }}section.cfg.jinja
{%- endfor %}
    - context:
        section: {{ section }}
    - mode: "0640"
    - user: {{ conf.account }}
    - require:
      - sls: @.layout
    - watch_in:
      - service: @
{% endfor %}

@ initialised:
  cmd.run:
    - name: (echo threads 1; echo initialised) >{{ conf.home }}/runtime
    - runas: {{ conf.account }}
    - unless: grep -qx initialised {{ conf.home }}/runtime
    - require:
      - user: @ account

@ upgraded:
  cmd.run:
    - name: echo 12 >{{ conf.home }}/version
    - onlyif: test "$(cat {{ conf.home }}/version 2>/dev/null)" != 12
    - require:
      - user: @ account

@ threads:
  file.replace:
    - name: {{ conf.home }}/runtime
    - pattern: ^threads \\d+
    - repl: threads {{ conf.threads }}
    - backup: false
    - require:
      - cmd: @ initialised

@ sweeps its spool:
  cron.present:
    - user: {{ conf.account }}
    - identifier: sweep
    - name: find {{ conf.home }}/spool -type f -mtime +30 -delete
    - minute: 40
    - hour: 4
    - require:
      - user: @ account
""",
    "running.sls": IMPORT + """
include:
  - .configured

/etc/systemd/system/@.service:
  file.managed:
    - contents: |
        [Unit]
        DefaultDependencies=no
        [Service]
        ExecStart=/bin/sleep 1d
        User={{ conf.account }}
        [Install]
        WantedBy=multi-user.target

@:
  service.running:
    - enable: true
    - watch:
      - file: /etc/systemd/system/@.service
""",
    "files/section.cfg.jinja": IMPORT + """\
; @ on {{ grains.fqdn }}
[{{ section }}]
{% for name, setting in conf.tuning | dictsort -%}
{{ name }}: {{ setting | json }}
{% endfor %}
""",
}


def write_tree(box):
    for number, service in enumerate(SERVICES):
        defaults = {"account": service, "home": f"/srv/{service}", "threads": 4,
                    "deploy_key": DEPLOY_KEY, "sections": ["server", "logging", "queue", "limits"],
                    "tuning": {f"limit_{n}": 10 * n for n in range(30)}}
        families = {"Debian": {"packages": PACKAGES[number::len(SERVICES)]},
                    "RedHat": {"packages": []}}
        files = {**{name: text.replace("@", service) for name, text in FORMULA.items()},
                 **{f"files/assets/{n}.css": f".{service}-{n} {{ }}\n" * 100 for n in range(20)},
                 "defaults.yaml": yaml.safe_dump(defaults),
                 "os_families.yaml": yaml.safe_dump(families)}
        box.tree({f"{service}/{name}": text for name, text in files.items()})
        write(f"/srv/pillar/{service}.sls",
              yaml.safe_dump({service: {"threads": 16, "tuning": {"peers": ["a"]}}}))
    for root in ("salt", "pillar"):
        write(f"/srv/{root}/top.sls", yaml.safe_dump({"base": {"*": SERVICES}}))
