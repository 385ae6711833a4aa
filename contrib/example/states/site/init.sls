{% set prefix = salt['grains.get']('prefix', '/srv/example') %}

{{ prefix }}:
  file.directory:
    - mode: '0750'

site-config:
  file.managed:
    - name: {{ prefix }}/site.conf
    - source: salt://site/site.conf.jinja
    - template: jinja
    - mode: '0640'
    - require:
      - file: {{ prefix }}

announce:
  cmd.run:
    - name: echo the configuration has changed
    - onchanges:
      - file: site-config
