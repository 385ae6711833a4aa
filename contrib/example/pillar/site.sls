site:
  port: 8080
  upstreams:
    shop: 192.0.2.11
    blog: 192.0.2.10
