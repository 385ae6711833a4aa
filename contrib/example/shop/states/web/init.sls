{% set shop = pillar.shop %}

include:
  - apache

postgresql-client:
  pkg.installed

cgid:
  apache_module.enabled:
    - require:
      - pkg: apache2

/etc/ssl/shop-ca.crt:
  file.managed:
    - source: salt://ca.crt

/srv/shop/database.conf:
  file.managed:
    - contents: |
        [shop]
        host={{ shop.database }}
        sslmode=verify-full
        sslrootcert=/etc/ssl/shop-ca.crt
        user=shop
        password={{ pillar.database_password }}
    - group: www-data
    - mode: '0640'
    - makedirs: True
    - dir_mode: '0755'

/srv/shop/shop.cgi:
  file.managed:
    - source: salt://web/shop.cgi.jinja
    - template: jinja
    - mode: '0755'
    - require:
      - pkg: postgresql-client
      - file: /etc/ssl/shop-ca.crt
      - file: /srv/shop/database.conf

/etc/apache2/sites-available/shop.conf:
  apache.configfile:
    - config:
      - VirtualHost:
          this: '*:80'
          ServerName: {{ shop.name }}
          ScriptAlias: / /srv/shop/shop.cgi/
          Directory:
            this: /srv/shop
            Require: all granted
    - require:
      - pkg: apache2
      - file: /srv/shop/shop.cgi
