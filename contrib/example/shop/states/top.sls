base:
  '*':
    - firewall
  'db*':
    - database
  'web*':
    - web
  'lb*':
    - balancer
