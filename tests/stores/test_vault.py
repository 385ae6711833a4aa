"""A real Vault with TLS, on the sandbox's loopback address."""
import json
import subprocess
from pathlib import Path

import pytest

from box import sh, wait_until, write
from stores.support import TWO_HOSTS, assert_kept_secret, calls, count_calls, late, stops_the_host

SERVER = {"url": "https://127.0.0.1:8200", "verify": "/srv/tls/vault-ca.pem"}
TOKEN = "root-token-for-tests"
pytestmark = pytest.mark.usefixtures("secret_tools")


def api(path, body=None):
    data = f"--data '{json.dumps(body)}'" if body is not None else ""
    return json.loads(sh(f"curl -sS --fail --cacert {SERVER['verify']} -H 'X-Vault-Token: {TOKEN}' "
                         f"{data} '{SERVER['url']}/v1/{path}'") or "{}").get("data")


def start_vault(box, secrets):
    """secret/ is version 2 of the KV engine, and old/ is version 1."""
    log = write("/srv/tls/log", "")
    box.spawn("/opt/secret-tools/vault", "server", "-dev-tls", "-dev-tls-cert-dir=/srv/tls",
              f"-dev-root-token-id={TOKEN}", "-dev-no-store-token", stdout=log.open("w"),
              stderr=subprocess.STDOUT)
    wait_until(lambda: "Root Token" in log.read_text())
    api("sys/mounts/old", {"type": "kv"})
    for path, data in secrets.items():
        if path.startswith("secret/"):
            path, data = path.replace("/", "/data/", 1), {"data": data}
        api(path, data)


def test_a_secret_reaches_only_its_destination(box):
    start_vault(box, {"secret/app": {"a": "from-vault-pillar"},
                      "old/app": {"b": "from-vault-function", "c": "from-vault-driver"}})
    api("sys/auth/machines", {"type": "approle"})
    api("sys/policies/acl/read", {"policy": 'path "+/*" { capabilities = ["read"] }'})
    api("auth/machines/role/salt", {"token_policies": "read", "secret_id_num_uses": 3})
    secret_id = api("auth/machines/role/salt/secret-id", {})["secret_id"]
    write("/srv/keys/id.yaml", f"id: {secret_id}")
    box.configure(
        vault={"server": SERVER, "auth": {
            "method": "approle", "approle_mount": "machines", "secret_id": "sdb://ids/id",
            "role_id": api("auth/machines/role/salt/role-id")["role_id"]}},
        ids={"driver": "yaml", "files": "/srv/keys/id.yaml"}, safe={"driver": "vault"},
        ext_pillar=[{"vault": "path=secret/app"}])
    box.start_sshd(**TWO_HOSTS)
    count_calls("curl")
    # One login, and for each of two secrets its mount and its data.
    assert_kept_secret(box, {"from-vault-pillar": "pillar.a",
                             "from-vault-function": "salt['vault.read_secret']('old/app', 'b')",
                             "from-vault-driver": "salt['sdb.get']('sdb://safe/old/app/c')"},
                       runs={"curl": 5})
    assert set(calls("curl")) == {"-q --silent --show-error --globoff --config -"}


def test_reading_and_failing(box, monkeypatch):
    start_vault(box, {"secret/app": {"pw": "two", "n": 5}, "old/app": {"pw": "one"},
                      "secret/a%20b%23": {"pw": "odd"}, "secret/hosts/box": {"own": "mine"},
                      "secret/roles/web": {"web": "w"}, "secret/roles/db": {"db": "d"}})
    good = {**SERVER, "auth": {"method": "token", "token": TOKEN}}
    box.pillar("roles: [web, db, mail]")
    box.configure(vault=good, safe={"driver": "vault"}, ext_pillar=[
        {"vault": "path=secret/hosts/{minion}"},
        {"vault": {"conf": "path=secret/roles/{pillar[roles]}", "nesting_key": "by_role",
                   "ignore_missing": True}}])
    read, get = "salt['vault.read_secret']", "salt['sdb.get']"
    values = {"pillar.own": "mine", "pillar.by_role": "{'web': 'w', 'db': 'd'}",
              f"{read}('secret/app')": "{'n': 5, 'pw': 'two'}", f"{read}('old/app').pw": "one",
              f"{read}('secret/data/app', 'pw')": "two", f"{read}('secret/a b#', 'pw')": "odd",
              f"{read}('secret/app', metadata=True).metadata.version": "1",
              f"{read}('secret/none', default='d')": "d", f"{read}('old/app', 'x', default=1)": "1",
              f"{get}('sdb://safe/secret/app?pw')": "two", f"{get}('sdb://safe/old/app/pw')": "one",
              f"{get}('sdb://safe/secret/hosts/box').own": "mine"}
    errors = {f"{read}('secret/none')": "no such secret", f"{read}('old/app', 'x')": "no field",
              f"{read}('none/app', default=1)": "status 403", f"{read}('secret')": "secret",
              f"{read}('secret/../old/app')": "cannot be the path",
              f"{read}('auth/token/lookup-self')": "cannot be the path",
              f"{get}('sdb://safe/secret/app/x')": "no field 'x'",
              f"{get}('sdb://safe/secret/none/x')": "no such secret"}
    results = box.render_each(["{{ %s }}" % text for text in values] + [*map(late, errors)])
    assert results[:len(values)] == [(True, text) for text in values.values()]
    for (succeeded, text), cause in zip(results[len(values):], errors.values()):
        assert not succeeded and cause in text, text

    for changes, path, cause in [
            ({}, "secret/none", "no such secret"), ({}, "secret/{pillar[x]}", "no {pillar[x]}"),
            ({"verify": None}, "old/app", "certificate"),
            ({"verify": False}, "old/app", "turned off"),
            ({"auth": {"token": "wrong-token"}}, "old/app", "permission denied"),
            ({"auth": {"role_id": "x"}}, "old/app", "the login at auth/approle/login"),
            ({"auth": {}}, "old/app", "there is no token")]:
        box.configure(vault={**good, **changes}, ext_pillar=[{"vault": f"path={path}"}])
        said = stops_the_host(box)
        assert cause in said and TOKEN not in said and "wrong-token" not in said

    box.configure()
    monkeypatch.setenv("BAO_ADDR", SERVER["url"])
    monkeypatch.setenv("VAULT_CACERT", SERVER["verify"])
    Path("/root/.vault-token").write_text(TOKEN + "\n")
    assert box.call("vault.read_secret", "old/app", "pw") == "one"
    monkeypatch.setenv("VAULT_TOKEN", f"\ufeff{TOKEN}\r")
    assert box.call("vault.read_secret", "/secret/app/", "pw") == "two"
