{% set shop = pillar.shop %}
{% set version = {'bookworm': 15, 'trixie': 17}[grains.oscodename] %}
{% set etc = '/etc/postgresql/%d/main' % version %}

include:
  - tls

postgresql:
  pkg.installed: []
  service.enabled:
    - require:
      - pkg: postgresql

{{ etc }}/conf.d/shop.conf:
  file.managed:
    - contents: |
        listen_addresses = '*'
        ssl = on
        ssl_cert_file = '/etc/ssl/shop.crt'
        ssl_key_file = '/etc/ssl/private/shop.key'
    - require:
      - pkg: postgresql

{{ etc }}/pg_hba.conf:
  file.blockreplace:
    - content: |
        {%- for address in shop.web.values() %}
        hostssl shop shop {{ address }}/32 scram-sha-256
        {%- endfor %}
    - append_if_not_found: True
    - require:
      - pkg: postgresql

# The unit postgresql only groups the clusters, and is active even if they have failed.
cluster:
  service.running:
    - name: postgresql@{{ version }}-main
    - watch:
      - file: {{ etc }}/*
      - x509: /etc/ssl/shop.crt

database:
  postgres_database.present:
    - name: shop
    - require:
      - service: cluster

schema:
  cmd.run:
    - name: psql -X --single-transaction -v ON_ERROR_STOP=1 -f - shop
    - stdin: |
        create table products (name text primary key);
        insert into products values ('coffee'), ('tea');
    - runas: postgres
    - unless: psql -X -c 'select from products limit 0' shop
    - require:
      - postgres_database: database

application:
  postgres_user.present:
    - name: shop
    - password: {{ pillar.database_password | yaml_encode }}
    - require:
      - service: cluster
  postgres_privileges.present:
    - name: shop
    - maintenance_db: shop
    - object_type: table
    - object_name: products
    - privileges: [SELECT]
    - require:
      - postgres_user: application
      - cmd: schema
