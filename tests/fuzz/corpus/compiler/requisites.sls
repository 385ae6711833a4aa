include: [.b, {base: c}]
exclude: [id: gone, sls: 'x*']
extend: {a: {test: [require: [b], name: n]}}
a: &a
  test.nop:
    - order: last
    - use: [test: b]
    - prereq_in: [file: /f]
    - listen_in: [sls: a.t]
b:
  test:
    - nop
    - names: [x, {y: [k: !!str 1, onfail_any: [id: 'a*']]}]
    - watch_in: {file: /f}
/f:
  file.managed:
    - source: ['salt://x?saltenv=dev', {'https://h/x': md5=00}]
    - contents: |
        {{ n }} {{ pillar.a }}
    - contents_pillar: a:b
    - template: jinja
    - context: {<<: *a, n: 0x1f, t: 12:30, f: 1.5e+3}
c: test.nop
