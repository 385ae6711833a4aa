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
          Proxy:
            this: balancer://web
            BalancerMember:
            {%- for address in shop.web %}
              - http://{{ address }}
            {%- endfor %}
          ProxyPass: / balancer://web/
    - require:
      - pkg: apache2

extend:
  apache2:
    service:
      - watch:
        - x509: /etc/ssl/shop.crt
