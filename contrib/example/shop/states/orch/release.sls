# The database first, and then one web host at a time. Each step requires the one before it, so
# after a failure the host stays drained and no other is touched.

database:
  salt.state:
    - tgt: db*
    - highstate: True

{% for host in salt['roster.match']('web*') %}
drain {{ host }}:
  salt.function:
    - name: cmd.run
    - tgt: lb*
    - arg: [shop-member drain {{ host }}]
    - kwarg: {timeout: 120}
    - require:
      - salt: {{ 'database' if loop.first else 'return ' ~ loop.previtem }}

upgrade {{ host }}:
  salt.state:
    - tgt: {{ host }}
    - sls: [web, web.check]
    - require:
      - salt: drain {{ host }}

return {{ host }}:
  salt.function:
    - name: cmd.run
    - tgt: lb*
    - arg: [shop-member return {{ host }}]
    - require:
      - salt: upgrade {{ host }}
{% endfor %}
