{% set shop = pillar.shop %}

include:
  - apache
  - tls

balancer modules:
  apache_module.enabled:
    - names: [ssl, proxy_http, proxy_balancer, lbmethod_byrequests]
    - require:
      - pkg: apache2

/etc/apache2/sites-available/shop.conf:
  apache.configfile:
    - config:
      - VirtualHost:
          this: '*:443'
          ServerName: {{ shop.name }}
          SSLEngine: True
          SSLCertificateFile: /etc/ssl/shop.crt
          SSLCertificateKeyFile: /etc/ssl/private/shop.key
          # A drained host stays so when Apache restarts.
          BalancerPersist: True
          Proxy:
            this: balancer://web
            # A connection ends with its request, so that shop-member can wait for that.
            BalancerMember:
            {%- for address in shop.web.values() %}
              - http://{{ address }} disablereuse=On
            {%- endfor %}
          ProxyPass:
            - /balancer-manager !
            - / balancer://web/
          Location:
            this: /balancer-manager
            SetHandler: balancer-manager
            Require: local
    - require:
      - pkg: apache2

tools of shop-member:
  pkg.installed:
    - pkgs: [curl, iproute2]

/usr/local/sbin/shop-member:
  file.managed:
    - source: salt://balancer/shop-member.jinja
    - template: jinja
    - mode: '0755'

extend:
  apache2:
    service:
      - watch:
        - x509: /etc/ssl/shop.crt
