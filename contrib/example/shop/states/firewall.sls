{% set shop = pillar.shop %}
{% set service = {
    'lb': {'dport': 443},
    'web': {'dport': 80, 'source': shop.balancer},
    'db': {'dport': 5432, 'source': shop.web.values() | list},
}[grains.id.rstrip('0123456789')] %}
{% set allowed = {
    'loopback': {'if': 'lo'},
    'replies': {'connstate': 'established,related'},
    'icmp': {'proto': ['icmp', 'ipv6-icmp']},
    'ssh': {'proto': 'tcp', 'dport': 22},
    'the service': dict(service, proto='tcp'),
} %}

nftables:
  pkg.installed

shop:
  nftables.table_present:
    - family: inet
    - require:
      - pkg: nftables

input:
  nftables.chain_present:
    - family: inet
    - table: shop
    - table_type: filter
    - hook: input
    - priority: 0
    - require:
      - nftables: shop

{% for name, rule in allowed.items() %}
allow {{ name }}:
  nftables.append:
    - family: inet
    - table: shop
    - chain: input
    - jump: accept
    {%- for key, value in rule.items() %}
    - {{ key }}: {{ value | json }}
    {%- endfor %}
    - require:
      - nftables: input
{% endfor %}

# If a rule has failed, this does not run, so ssh is never shut out.
drop the rest:
  nftables.set_policy:
    - family: inet
    - table: shop
    - chain: input
    - policy: drop
    - save: True
    - require:
      - nftables: allow *

load at boot:
  file.managed:
    - name: /etc/nftables.conf
    - contents: |
        flush ruleset
        include "/etc/nftables"
    - require:
      - nftables: drop the rest
  service.enabled:
    - name: nftables
    - require:
      - file: load at boot
