"""The master's smaller functions, each with a known result, in as few runs as possible."""
import hashlib
import hmac
import json

from box import write

SIGNATURE = "sha1=" + hmac.new(b"key", b"text", "sha1").hexdigest()
CALLS = [
    ("config.backup_mode", "", "minion"), ("config.backup_mode", "'master'", "master"),
    ("cp.envs", "", ["base"]), ("cp.list_states", "", ["app", "t"]),
    ("defaults.deepcopy", "{'a': [1]}", {"a": [1]}),
    ("file.basename", "'/a/b.c'", "b.c"), ("file.dirname", "'/a/b.c'", "/a"),
    ("grains.fetch", "'site:zone'", "eu"),
    ("hashutil.base64_b64encode", "'text'", "dGV4dA=="),
    ("hashutil.base64_decodestring", "'dGV4dA=='", "text"),
    ("hashutil.github_signature", f"'text', 'key', '{SIGNATURE}'", True),
    ("hashutil.github_signature", f"'test', 'key', '{SIGNATURE}'", False),
    ("hashutil.md5_digest", "'text'", hashlib.md5(b"text").hexdigest()),
    ("hashutil.sha256_digest", "'text'", hashlib.sha256(b"text").hexdigest()),
    ("hashutil.sha512_digest", "'text'", hashlib.sha512(b"text").hexdigest()),
    ("random.hash", "'text', 'sha1'", hashlib.sha1(b"text").hexdigest()),
    ("random.str_encode", "'text'", "dGV4dA=="),
    ("match.grain", "'site:zone:e*'", True), ("match.grain", "'site:zone:us'", False),
    ("match.grain_pcre", "'site:zone:e.$'", True), ("match.ipcidr", "'127.0.0.0/8'", True),
    ("match.ipcidr", "'192.0.2.0/24'", False), ("match.list", "'a,box'", True),
    ("match.pcre", "'b.x'", True), ("match.pillar", "'role:d*'", True),
    ("match.pillar_pcre", "'role:web|mail'", False),
    ("network.ipaddrs", "'lo', True", ["127.0.0.1"]),
    ("network.ip_networks", "'lo', True", ["127.0.0.0/8"]),
    ("network.ip_addrs6", "'lo'", []), ("network.ipaddrs6", "'lo'", []),
    ("network.subnets6", "", []), ("network.iphexval", "'10.0.0.255'", "0A0000FF"),
    ("network.is_loopback", "'::1'", True), ("network.is_private", "'8.8.8.8'", False),
    ("pillar.data", "", {"role": "db"}), ("pillar.fetch", "'role'", "db"),
    ("saltutil.pillar_refresh", "", True), ("saltutil.refresh_grains", "", True),
    ("saltutil.refresh_modules", "", True), ("saltutil.refresh_pillar", "", True),
    ("saltutil.sync_grains", "", []), ("saltutil.sync_modules", "", []),
    ("saltutil.sync_states", "", []),
    ("slsutil.path_exists", "'app'", True), ("slsutil.path_exists", "'none'", False)]


def test_results(box):
    box.configure(backup_mode="minion", grains={"site": {"zone": "eu"}})
    box.pillar("role: db")
    box.tree({"app/init.sls": ""})
    calls = [f"salt['{name}']({arguments})" for name, arguments, _ in CALLS]
    *results, has_grain, settings, shuffled = json.loads(box.render("{{ [%s] | json }}" % ", ".join(
        [*calls, "'site' in salt['grains.ls']()", "salt['config.items']().backup_mode",
         "salt['random.shuffle']([3, 1, 2], 'seed')"])))
    assert list(zip(calls, results)) == [(call, row[2]) for call, row in zip(calls, CALLS)]
    assert (has_grain, settings, sorted(shuffled)) == (True, "minion", [1, 2, 3])
    assert "public or private" in box.local("network.ip_addrs", "type=pubic").said


def test_each_log_function_has_its_level(box):
    names = ["log.critical", "log.exception", "log.error", "log.info", "log.debug"]
    box.tree({"t.sls": "".join(f"{{% do salt['{name}']('from {name}') %}}" for name in names)})
    said = box.local("--log-level=info", "state.show_sls", "t").stderr
    assert [name for name in names if f"from {name}" in said] == names[:4]


def test_the_functions_that_show_and_apply_a_top_file(box):
    box.tree({"top.sls": "base: {'*': [a]}", "other.sls": "base: {'*': [b]}",
              "a.sls": "first: test.nop"})
    write("/srv/salt/b.sls", "second: test.nop")
    assert list(box.local("state.highstate").states) == ["first"]
    assert list(box.local("state.top", "other.sls").states) == ["second"]
    assert list(box.call("state.show_highstate")) == ["first"]
    assert box.call("state.show_states") == ["a"]
    assert box.call("state.show_state_usage")["base"]["used"] == ["a"]
    assert box.call("state.id_exists", "second", "b") is True
    assert box.local("state.id_exists", "first", "b").value is False
