shop:
  name: shop.example.com
  version: '1.0'
  balancer: 192.0.2.10
  web:
    web1: 192.0.2.21
    web2: 192.0.2.22
  database: 192.0.2.30
