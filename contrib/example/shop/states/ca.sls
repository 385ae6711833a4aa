# The site's authority. It is applied to the master, so its key is on none of the hosts.

/etc/pki/shop/ca.key:
  x509.private_key_managed:
    - algo: ec
    - makedirs: True

/etc/pki/shop/public/ca.crt:
  x509.certificate_managed:
    - signing_private_key: /etc/pki/shop/ca.key
    - CN: Authority of {{ pillar.shop.name }}
    - basicConstraints: critical, CA:true
    - keyUsage: critical, keyCertSign
    - days_valid: 3650
    - makedirs: True
    - require:
      - x509: /etc/pki/shop/ca.key
