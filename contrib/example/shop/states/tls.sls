# A key that never leaves its host, and a certificate that the master signs.
{% set shop = pillar.shop %}
{% set known_as = 'IP:' ~ shop.database if grains.id.startswith('db') else 'DNS:' ~ shop.name %}

ssl-cert:
  pkg.installed

/etc/ssl/private/shop.key:
  x509.private_key_managed:
    - algo: ec
    - group: ssl-cert
    - mode: '0640'
    - require:
      - pkg: ssl-cert

/etc/ssl/shop.crt:
  x509.certificate_managed:
    - ca_server: master
    - signing_policy: server
    - private_key: /etc/ssl/private/shop.key
    - CN: {{ grains.id }}
    - subjectAltName: {{ known_as }}
    - days_remaining: 30
    - require:
      - x509: /etc/ssl/private/shop.key
