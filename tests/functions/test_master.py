"""The functions that run on the master. The expected texts are those that Salt 3006 renders."""
import json

from box import sh, write

PILLAR = """
    app: {port: 80, hosts: [a, b], nothing: ~}
    role: web
    os: {from: pillar}
    list: [1]
    master: {list: [0], app: {extra: 1}, x.y: 2}
    """

TREE = {
    "app/defaults.yaml": "a: {b: 1}\n",
    "app/files/motd": "hi\n",
    "data.sls": "value: {{ given }}\n",
}

RESULTS = {
    "pillar.get('app:hosts:1')": "b",
    "pillar.get('app:nothing', 1)": "None",
    "pillar.get('app', {'port': 1, 'z': 2}, merge=True).z": "2",
    "pillar.get('app:hosts', ['b', 'c'], merge=True)": "['b', 'c', 'a']",
    "pillar.item('role', 'no', default=3)": "{'role': 'web', 'no': 3}",
    "pillar.keys('app')": "['port', 'hosts', 'nothing']",
    "pillar.ls() | sort": "['app', 'list', 'master', 'os', 'role']",
    "pillar.raw('no')": "{}",
    "pillar.obfuscate('app:hosts')": "{'app:hosts': ['<str>', '<str>']}",
    "pillar.filter_by({'w*': 1}, 'role')": "1",
    "pillar.file_exists('main.sls')": "True",
    "grains.has_value('ip4_interfaces:lo')": "True",
    "grains.equals('uid', '0')": "True",
    "grains.filter_by({'b': {'x': 1}, 'Deb*': {'y': 2}}, base='b', merge={'z': 3})":
        "{'x': 1, 'y': 2, 'z': 3}",
    "config.get('os')": "Debian",
    "config.get('os', omit_grains=True)": "{'from': 'pillar'}",
    "config.get('app', merge='recurse') | list": "['extra', 'port', 'hosts', 'nothing']",
    "config.get('app', merge='overwrite') | list": "['port', 'hosts', 'nothing']",
    "config.get('app/extra', delimiter='/')": "1",
    "config.merge('list')": "[0, 1]",
    "config.option('rol*', wildcard=True)": "{'role': 'web'}",
    "config.option('hosts.file')": "/etc/hosts",
    "config.dot_vals('x')": "{'x.y': 2}",
    "config.manage_mode(644)": "0644",
    "config.valid_fileproto('salt://a')": "True",
    "defaults.get('app:a:b')": "1",
    "defaults.merge(none, {'a': 1}, in_place=False)": "{'a': 1}",
    "defaults.update({'x': {'l': [2]}, 'y': none}, {'l': [1]})":
        "{'x': {'l': [1, 2]}, 'y': {'l': [1]}}",
    "slsutil.merge({'a': [1]}, {'a': [2]}, merge_lists=True)": "{'a': [1, 2]}",
    "slsutil.merge_all([{'a': {'b': 1}}, {'a': {'c': 2}}])": "{'a': {'b': 1, 'c': 2}}",
    "slsutil.update({'a': {'b': 1}}, {'a': {'c': 1}}, recursive_update=False)": "{'a': {'c': 1}}",
    "slsutil.serialize('yaml', pillar.app)": "hosts: [a, b]\nnothing: null\nport: 80",
    "slsutil.serialize('json', {'b': 1, 'a': 'é'}, sort_keys=True)": '{"a": "é", "b": 1}',
    "slsutil.serialize('configparser', {'s': {'a': 1}})": "[s]\na = 1\n\n",
    "slsutil.deserialize('yaml', '[no]')": "[False]",
    "slsutil.renderer('salt://data.sls', given=3)": "{'value': 3}",
    "slsutil.renderer('salt://no')": "{}",
    "slsutil.renderer('/w/no')": "{}",
    "slsutil.renderer(string='{{ 1 + 1 }}', default_renderer='jinja')": "2",
    "slsutil.findup('app/files', ['no', 'defaults.yaml'])": "app/defaults.yaml",
    "slsutil.file_exists('app')": "False",
    "slsutil.dir_exists('app')": "True",
    "slsutil.boolstr([], 'on', 'off')": "off",
    "slsutil.banner(14, title='Hi', text='well-known words')":
        "##############\n#            #\n#     Hi     #\n#            #\n"
        "# well-known #\n# words      #\n##############",
    "match.compound('G@os:Deb* and not I@role:db')": "True",
    "match.glob('w*', minion_id='web')": "True",
    "match.filter_by({'db*': 1, 'b*': {'a': 1}}, merge={'b': 2})": "{'a': 1, 'b': 2}",
    "match.search_by({'a': ['b*'], 'c': ['x']})": "['a']",
    "match.ifelse('x', 1, true, 2, 3)": "2",
    "cp.list_master(prefix='app/f')": "['app/files/motd']",
    "cp.list_master_dirs()": "['app', 'app/files']",
    "cp.get_file_str('salt://app/files/motd')": "hi\n",
    "cp.get_file_str('salt://no')": "False",
    "cp.hash_file('salt://app/files/motd').hsum[:8]": "98ea6e4f",
    "cp.stat_file('salt://app/files/motd')": "0644",
    "file.join('/a', 'b', '/c', 'd')": "/c/d",
    "file.normpath('/a//b/../c/')": "/a/c",
    "hashutil.digest('a')": "0cc175b9c0f1b6a831c399e269772661",
    "hashutil.base64_encodestring('a' * 58).split()[1]": "YQ==",
    "hashutil.base64_b64decode('/w==')": "b'\\xff'",
    "hashutil.hmac_compute('a', 'b')[:16]": "cb448b440c42ac8a",
    "hashutil.hmac_signature('a', 'b', 'wrong')": "False",
    "random.get_str(3, chars='é')": "ééé",
    "random.seed(60)": "2",
    "random.seed(1000, 'abc')": "790",
    "random.rand_int(1, 1000, 5)": "638",
    "random.sample([1, 2, 3, 4, 5], 2, 'x')": "[4, 3]",
    "random.shadow_hash('salt', 'pw')[:16]": "$6$salt$AkOOBO38",
    "network.calc_net('192.0.2.77', '255.255.255.192')": "192.0.2.64/26",
    "network.convert_cidr('192.0.2.0/25').broadcast": "192.0.2.127",
    "network.ip_in_subnet('10.0.0.1', '10.0.0.1/8')": "False",
    "network.reverse_ip('2001:db8::1')[:6]": "1.0.0.",
    "saltutil.sync_all().modules": "[]",
}

ERRORS = {
    "pillar.keys('role')": "has no keys",
    "grains.filter_by({'default': 1}, merge={'a': 1})": "nothing can be merged",
    "defaults.merge(none, {})": "only dicts",
    "slsutil.merge({}, 1)": "a mapping is needed",
    "slsutil.serialize('yaml', 1, indnet=2)": "did you mean 'indent'",
    "slsutil.findup('app', 'no')": "there is no no in 'app'",
    "slsutil.banner(4)": "the width",
    "cp.get_file_str('salt://../pillar/main.sls')": "leads out of the file roots",
    "match.compound('and and')": "a target is missing",
    "match.ipcidr('10.0.0.0/33')": "not an address or a network",
    "match.filter_by({'( a': 1, 'default': 2})": "is missing",
    "match.filter_by({'a': 1}, tgt_type='range')": "no matcher",
    "random.get_str(3, lowercase=0, uppercase=0, digits=0, punctuation=0)": "no characters",
    "random.rand_int(2, 1)": "no number",
    "network.calc_net('10.0.0.300/8')": "not an IP address",
    "saltutil.runner('mine.get')": "is for orchestrations",
}


def render_calls(box, calls):
    box.pillar(PILLAR)
    box.tree(TREE)
    names = [call.partition("(") for call in calls]
    return dict(zip(calls, box.render_each([f"{{{{ salt['{name}']({rest} }}}}"
                                            for name, _, rest in names])))


def test_results(box):
    assert render_calls(box, RESULTS) == {call: (True, text) for call, text in RESULTS.items()}


def test_errors(box):
    for call, (succeeded, text) in render_calls(box, ERRORS).items():
        assert not succeeded and ERRORS[call] in text, call


def test_the_same_from_the_command_line_and_from_a_state(box):
    box.pillar(PILLAR)
    for words, result in [(["config.get", "app:port"], 80),
                          (["network.ip_addrs", "lo", True], ["127.0.0.1"])]:
        assert box.call(*map(str, words)) == result
        assert box.state("module.run", "it", **{words[0]: words[1:]})["changes"] == {
            words[0]: result}


def test_a_state_cannot_read_the_master(box):
    box.tree(TREE)
    for function, arguments in [("cp.list_master", []), ("defaults.get", ["app"]),
                                ("slsutil.renderer", [{"string": "a: 1"}])]:
        run = box.apply(json.dumps({"it": {"module.run": [{function: arguments}]}}))
        assert run.status != 0 and f"{function} can be called from a template, but" in run.said
    assert "another pillar" in box.fails("module.run", "it",
                                         **{"pillar.items": [{"pillarenv": "base"}]})


def test_a_file_of_the_host_is_rendered_without_the_masters_files(box):
    box.tree(TREE)
    write("/w/plain", "sum: {{ 1 + 1 }}")
    write("/w/curious", "{% set url = 'salt://app/files/motd' %}{{ salt['cp.get_file_str'](url) }}")
    assert box.call("slsutil.renderer", "/w/plain") == {"sum": 2}
    assert "not among the files" in box.local("slsutil.renderer", "/w/curious").said


def test_pillar_variants(box):
    box.pillar("where: base")
    write("/srv/other/top.sls", "other: {'*': [main]}")
    write("/srv/other/main.sls", "where: other")
    box.configure(pillar_roots={"base": ["/srv/pillar"], "other": ["/srv/other"]},
                  pillarenv="base", pillar_raise_on_missing=True)
    assert box.call("pillar.get", "where", "pillarenv=other") == "other"
    assert box.call("pillar.items", "pillar={a: 1}") == {"where": "base", "a": 1}
    assert "no key 'absent'" in box.local("pillar.get", "absent").said
    assert box.call("pillar.get", "absent", "1") == 1


def test_salt_urls_in_pillar_mean_the_file_roots(box):
    box.tree(TREE)
    box.pillar("motd: {{ salt['cp.get_file_str']('salt://app/files/motd') }}")
    assert box.call("pillar.items") == {"motd": "hi"}


def test_symbolic_links(box):
    box.tree(TREE)
    sh("cd /srv/salt/app; ln -s files/motd inside; ln -s /etc/hosts outside")
    assert box.call("cp.list_master_symlinks") == {"app/inside": "files/motd"}


def test_a_warning_is_logged_once(box):
    box.tree({"t.jinja": "{% do salt['log.warning']('take care') %}{{ salt['cmd.run']('true') }}"})
    run = box.apply("/w/t: {file.managed: [source: 'salt://t.jinja', template: jinja]}")
    assert run.status == 0 and run.stderr.count("take care") == 1


def test_mine(box):
    box.pillar("""
        mine_functions:
          test.ping: []
          system: [{mine_function: grains.get}, kernel]
          loop: {mine_function: mine.get, tgt: '*', fun: loop}""")
    assert box.call("mine.get", "*", "system") == {"box": "Linux"}
    assert box.call("mine.get", "os:Debian", "test.ping,system,other", "grain") == {
        "test.ping": {"box": True}, "system": {"box": "Linux"}}
    assert box.call("mine.get", "db*", "system") == {}
    assert "needs itself" in box.local("mine.get", "*", "loop").said
