# Ends a release on a web host: a reboot if an upgrade needs one, and then a real request.

reboot if needed:
  system.reboot:
    - only_if_needed: True
    - require:
      - sls: web

the shop answers:
  http.wait_for_successful_query:
    - name: http://localhost/
    - status: 200
    - match: {{ ('shop ' ~ pillar.shop.version ~ ' on') | yaml_encode }}
    - wait_for: 10
    - require:
      - system: reboot if needed
