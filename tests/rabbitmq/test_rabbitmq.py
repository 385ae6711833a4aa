"""A real broker. Its start and each call of its tools are slow, so a test does much in one run."""
import json
from pathlib import Path

import pytest

from box import sh, wait_until, write

USER = "-jö $(touch /tmp/ran) \"x'"
PASSWORD = " se\"c\\ret\n$x "
SITE = {
    "vhost": {"rabbitmq_vhost.present": [{"name": "-a $b"}]},
    "user": {"rabbitmq_user.present": [
        {"name": USER}, {"password": PASSWORD}, {"tags": ["monitoring", "x"]},
        {"perms": [{"-a $b": ["^a$", ".*", ""]}]}]},
    "policy": {"rabbitmq_policy.present": [
        {"name": "short"}, {"pattern": "^q"}, {"definition": '{"max-length": 3}'},
        {"priority": 2}]},
    "plugin": {"rabbitmq_plugin.enabled": [{"name": "rabbitmq_federation"}]},
    "upstream": {"rabbitmq_upstream.present": [
        {"name": "up"}, {"uri": "amqp://me:hunter22@127.0.0.1:1"}, {"max_hops": 2}]},
}


def start_node(box, name, port):
    box.spawn("runuser", "-u", "rabbitmq", "--", "env", f"RABBITMQ_NODENAME={name}",
              f"RABBITMQ_NODE_PORT={port}", "rabbitmq-server")
    wait_until(lambda: sh(f"ss -Hltn sport {port}; sleep 0.2"))
    # It listens a moment before it takes commands.
    sh(f"rabbitmqctl --node {name} await_startup")


@pytest.fixture(autouse=True)
def broker(box, monkeypatch):
    # Erlang's schedulers would otherwise spin while they wait.
    monkeypatch.setenv("ERL_FLAGS", "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none")
    sh("rm -rf /var/lib/rabbitmq/mnesia/*")
    start_node(box, "rabbit", 5672)


def outcomes(box, states, *words):
    run = box.apply("#!json\n" + json.dumps(states), *words)
    assert "hunter22" not in run.said and "c\\\\ret" not in run.said
    return {name: (state["result"], bool(state["changes"])) for name, state in run.states.items()}


def calls(box, *expressions):
    """The values of several functions, from one run."""
    listed = ", ".join("salt.{}".format(expression) for expression in expressions)
    return json.loads(box.render("{{ [%s] | tojson }}" % listed))


def test_a_site_settles_with_awkward_names(box):
    assert set(outcomes(box, SITE, "test=True").values()) == {(None, True)}
    assert set(outcomes(box, SITE).values()) == {(True, True)}
    write("/usr/local/sbin/rabbitmqctl",
          '#!/bin/sh\necho >>/tmp/calls\nexec /usr/sbin/rabbitmqctl "$@"\n').chmod(0o755)
    assert set(outcomes(box, SITE).values()) == {(True, False)}
    assert Path("/tmp/calls").read_text() == "\n"

    assert calls(
        box, "rabbitmq.add_user('ann', 'first one')", "rabbitmq.change_password('ann', 'a b\"c')",
        "rabbitmq.set_user_tags('ann', 'a b')", "rabbitmq.set_permissions('/', 'ann', read='x')",
        "rabbitmq.set_policy('/', 'short', '^z', {'max-length': 4})",
        "rabbitmq.set_upstream('up', 'amqp://127.0.0.1:2')",
        "rabbitmq.check_password('ann', 'first one')", "rabbitmq.list_users().ann",
        "rabbitmq.list_permissions('/').ann.read", "rabbitmq.list_user_permissions('ann') | list",
        "rabbitmq.list_vhosts() | sort", "rabbitmq.list_policies()['/'].short.pattern",
        "rabbitmq.list_upstreams().up", "rabbitmq.user_exists('ann')",
        "rabbitmq.vhost_exists('x')", "rabbitmq.policy_exists('/', 'short')",
        "rabbitmq.upstream_exists('up')")[6:] == [
            False, ["a", "b"], "x", ["/"], ["-a $b", "/"], "^z", '{"uri": "amqp://127.0.0.1:2"}',
            True, False, True, True]
    sh("/usr/sbin/rabbitmqctl authenticate_user ann 'a b\"c'")
    drifted = outcomes(box, SITE)
    assert [name for name in drifted if drifted[name] == (True, True)] == ["policy", "upstream"]

    assert set(outcomes(box, {
        "up": "rabbitmq_upstream.absent", "short": "rabbitmq_policy.absent",
        "rabbitmq_federation": "rabbitmq_plugin.disabled", USER: "rabbitmq_user.absent",
        "-a $b": "rabbitmq_vhost.absent"}).values()) == {(True, True)}
    assert not Path("/tmp/ran").exists()
    assert "nowhere" in box.fails("rabbitmq_user.present", "ann", perms=[{"nowhere": ["", "", ""]}])


def test_the_other_functions_and_joining_a_cluster(box):
    assert calls(
        box, "rabbitmq.add_vhost('v')", "rabbitmq.delete_vhost('v')",
        "rabbitmq.clear_password('guest')", "rabbitmq.check_password('guest', 'guest')",
        "rabbitmq.delete_user('guest')", "rabbitmq.set_policy('/', 'p', 'x', {'max-length': 1})",
        "rabbitmq.delete_policy('/', 'p')", "rabbitmq.enable_plugin('rabbitmq_federation')",
        "rabbitmq.list_enabled_plugins()", "rabbitmq.plugin_is_enabled('rabbitmq_shovel')",
        "rabbitmq.list_available_plugins() | length > 9",
        "rabbitmq.set_upstream('u', 'amqp://127.0.0.1:1')", "rabbitmq.delete_upstream('u')",
        "rabbitmq.disable_plugin('rabbitmq_federation')")[8:13] == [
            ["rabbitmq_federation"], False, True, True, True]
    sh("""echo '{"queues": [{"name": "jobs", "vhost": "/", "durable": true, "arguments": {},
        "auto_delete": false}]}' | rabbitmqctl import_definitions""")
    assert "queues, such as 'jobs'" in box.fails("rabbitmq_cluster.joined", "x", host="box",
                                                 user="hare")
    assert calls(box, "rabbitmq.list_queues()", "rabbitmq.list_queues_vhost('/') | list",
                 "rabbitmq.stop_app()", "rabbitmq.reset()", "rabbitmq.force_reset()",
                 "rabbitmq.start_app()")[:2] == [{"jobs": ["0"]}, ["jobs"]]
    assert box.local("rabbitmq.join_cluster", "box", "hare").status != 0
    assert "5672" in box.call("rabbitmq.status")
    start_node(box, "hare", 5673)
    assert box.state("rabbitmq_cluster.joined", "x", host="box", user="hare")["changes"]
    assert "hare@box" in box.call("rabbitmq.cluster_status")
