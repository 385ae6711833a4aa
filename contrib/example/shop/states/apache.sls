# What the balancer and the web hosts share. Each adds its modules and writes shop.conf.

# A change restarts it, since a reload does not start the daemon of a new module such as cgid.
apache2:
  pkg.installed: []
  service.running:
    - enable: True
    - watch:
      - apache: /etc/apache2/sites-available/shop.conf
      - apache_module: '*'
      - apache_site: '*'

default:
  apache_site.disabled:
    - require:
      - pkg: apache2

shop.conf:
  apache_site.enabled:
    - require:
      - apache: /etc/apache2/sites-available/shop.conf
