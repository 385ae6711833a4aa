base:
  '*':
    - shop
  'db* or web*':
    - password
