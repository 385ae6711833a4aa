import json
import socket
from pathlib import Path

import pytest

import podman
from box import sh, wait_until, write
from many_states import apply, call, converge, fail, unchanged
from podman import IMAGE, PASSWORD, REGISTRY, api

RUNNING = "docker_container.running"
MASK = "**********"
ODD = "-o'd\"d \\ a,b=$HOME\né"
IDLE = {"image": IMAGE, "command": "sleep 1000", "stop_signal": "SIGKILL", "network_mode": "none"}


@pytest.fixture(autouse=True)
def server(box):
    return podman.start(box)


def containers():
    return {item["Names"][0][1:]: (item["Id"], item["State"])
            for item in api("GET", "/containers/json?all=1")}


def inspect(name):
    return api("GET", f"/containers/{name}/json")


def networks(name):
    return inspect(name)["NetworkSettings"]["Networks"]


def everything():
    return (containers(), sorted(item["Id"] for item in api("GET", "/images/json")),
            sorted(item["Name"] for item in api("GET", "/volumes")["Volumes"]),
            sorted(item["Id"] for item in api("GET", "/networks")))


def test_a_container_is_replaced_only_when_it_differs(box):
    write("/w/in side/file", "bound")
    web = {**IDLE, "environment": [{"ODD": ODD}, "TOKEN=first secret", {"UNSET": None}],
           "binds": ["/w/in side:/in:ro", {"data": {"bind": "/data"}}], "labels": ["a=b", "bare"],
           "restart": "on-failure:2", "cap_add": "NET_ADMIN,SYS_TIME", "workdir": "/in",
           "ulimits": ["nofile=100:200", "nproc=4000"], "tmpfs": [{"/t": "size=1m"}], "user": 0,
           "extra_hosts": ["db:10.0.0.1"], "memory": "64m", "hostname": "www", "privileged": False,
           "devices": ["/dev/null:/dev/void"], "shm_size": "1M", "log_driver": "k8s-file",
           "healthcheck": {"test": "true", "start_period": 10**9}, "detach": True}
    (changes,) = converge(box, [(RUNNING, "web", web)], everything)
    assert changes == {"container_id": {"added": containers()["web"][0]},
                       "state": {"old": None, "new": "running"}}
    assert inspect("web")["HostConfig"]["Memory"] == 64 << 20
    assert "secret" not in json.dumps(inspect("web")["Config"]["Labels"])
    call(box, [("""docker.run('web', 'echo "$ODD" ${UNSET-no} >/data/kept; cat /data/kept')""",
                ODD + " no"),
               ("docker.run_stdout('web', 'cat file; ulimit -n; echo no >&2')", "bound100"),
               ("docker.run_stderr('web', ['sh', '-c', 'echo a; echo b >&2'])", "b"),
               ("docker.retcode('web', 'echo >file')", 1),
               ("docker.run_all('web', 'cat $A', python_shell=False).stderr[:20]",
                "cat: can't open '$A'")])
    unchanged(box, [(RUNNING, "web", {**web, "binds": web["binds"][::-1], "tty": False}),
                    ("docker_container.absent", containers()["web"][0][:3], {})])

    web["environment"][1] = "TOKEN=second secret"
    del web["cap_add"]
    (changes,) = converge(box, [(RUNNING, "web", web)], everything)
    assert changes["container"] == {
        "Config": {"Env": {"old": {"TOKEN": MASK}, "new": {"TOKEN": MASK}}},
        "HostConfig": {"CapAdd": {"old": ["NET_ADMIN", "SYS_TIME"], "new": None}}}
    assert list(containers()) == ["web"]

    before = containers()
    fail(box, [(RUNNING, "web", {**web, "log_driver": "nonsense"}, "the old container is kept"),
               (RUNNING, "web", {**web, "command": "/no/such"}, "the old container is kept"),
               (RUNNING, "web", {**web, "networks": ["no"]}, "the network no does not exist"),
               (RUNNING, "web", {**web, "environment": ["a secret"]}, "item 1 is not NAME=VALUE"),
               (RUNNING, "web", {**web, "memory": "lots"}, "mem_limit: 'lots' is not a size"),
               (RUNNING, "web", {**web, "publish": "1-3:1-2"}, "differ in length"),
               (RUNNING, "web", {**web, "ports": [70000]}, "is not a port"),
               (RUNNING, "web", {**web, "port_bindings": [133342]}, "an unquoted 2222:22"),
               (RUNNING, "web", {**web, "restart": "often"}, "no policy 'often'"),
               (RUNNING, "web", {**web, "ulimits": "nofile"}, "lacks its Soft"),
               (RUNNING, "web", {**web, "volumes": ["a"]}, "not an absolute path"),
               (RUNNING, "web", {**web, "image": "a/../b"}, "does not allow the name"),
               *[(RUNNING, name, web, "does not allow the name") for name in [ODD, "a/b", "a?b"]],
               ("docker_container.absent", "web", {}, "removing it needs force"),
               ("docker_container.stopped", "other", {}, "does not exist"),
               ("docker_volume.absent", "data", {}, "the container web uses the volume")])
    assert containers() == before
    assert "lxc_conf" in box.apply(f"a: {{{RUNNING}: [image: {IMAGE}, lxc_conf: a=b]}}").said

    api("POST", "/containers/web/kill")
    unchanged(box, [(RUNNING, "web", {**web, "start": False})])
    assert converge(box, [(RUNNING, "web", web)], everything) == [
        {"state": {"old": "stopped", "new": "running"}}]
    converge(box, [("docker_container.stopped", "x", {"containers": ["web"]})], everything)
    converge(box, [("docker_container.absent", "web", {})], everything)
    assert Path(api("GET", "/volumes/data")["Mountpoint"], "kept").read_text() == ODD + " no\n"


def test_anothers_container_and_watch(box):
    script = "trap 'echo hup' HUP; echo up; while :; do sleep 0.05; done"
    api("POST", "/containers/create?name=old", {
        "Image": IMAGE, "Cmd": ["sh", "-c", script], "Env": ["A=1"], "StopSignal": "SIGKILL",
        "HostConfig": {"NetworkMode": "none", "Binds": ["/w:/w:rw"]},
        "Labels": {"a": ""}})
    api("POST", "/containers/old/start")
    old = {"image": IMAGE, "command": ["sh", "-c", script], "env": "A=1", "binds": "/w:/w",
           "network_mode": "none", "labels": "a", "shutdown_timeout": 0}
    unchanged(box, [(RUNNING, "old", old)])
    results = apply(box, [(RUNNING, "old", {**old, **change}) for change in [
        {"env": None}, {"labels": "b"}, {"binds": None}, {"tmpfs": ["/t"]}]], test=True)
    assert [[list(part) for part in result["changes"]["container"].values()]
            for result in results] == [[["Env"]], [["Labels"]], [["Binds"]], [["Tmpfs"]]]

    def watching(**more):
        return apply(box, [("test.succeed_with_changes", "config", {}),
                           (RUNNING, "old", {**old, **more, "watch": [{"test": "config"}]})])[1]

    wait_until(lambda: box.call("docker.logs", "old") == "up\n")
    assert watching(watch_action="SIGHUP")["changes"] == {"signal": "SIGHUP"}
    wait_until(lambda: box.call("docker.logs", "old", "tail=1") == "hup\n")
    before = inspect("old")["Id"]
    assert watching()["changes"]["container_id"] == {"removed": [before],
                                                     "added": inspect("old")["Id"]}


def test_networks_and_volumes(box, server):
    back = {"subnet": "10.9.0.0/24", "labels": {"odd": ODD}, "driver_opts": ["mtu=1400"]}
    web = {**IDLE, "network_mode": None, "publish": ["127.0.0.1:8080-8081:80-81", {"53/udp": 5353}],
           "networks": [{"back": [{"aliases": "www"}, {"ipv4_address": "10.9.0.7"}]}]}
    changes = converge(box, [
        ("docker_volume.present", "data", {"driver_opts": [{"type": "tmpfs"}, "device=tmpfs"]}),
        ("docker_volume.present", "other", {"driver": "local"}),
        ("docker_network.present", "back", back),
        ("docker_network.present", "front", {"ipam_pools": [{"subnet": "10.8.0.0/24"}]}),
        (RUNNING, "web", web)], everything)
    assert changes[0]["driver_opts"] == {"old": None, "new": MASK}
    assert {name: net["IPAddress"] for name, net in networks("web").items()} == {"back": "10.9.0.7"}
    assert inspect("web")["HostConfig"]["PortBindings"] == {
        "53/udp": [{"HostIp": "", "HostPort": "5353"}],
        "80/tcp": [{"HostIp": "127.0.0.1", "HostPort": "8080"}],
        "81/tcp": [{"HostIp": "127.0.0.1", "HostPort": "8081"}]}

    before = containers()
    web["networks"] = [{"back": {"aliases": ["shop"]}}]
    (changes,) = converge(box, [(RUNNING, "web", web)], everything)
    assert changes == {"container": {"Networks": {"back": {"old": {"Aliases": ["www"]},
                                                           "new": {"Aliases": ["shop"]}}}}}
    changes = converge(box, [("docker_network.present", "back", {"subnet": "10.7.0.0/24"}),
                             ("docker_network.present", "front", {"containers": "web"})],
                       everything)
    assert changes[1] == {"containers": {"old": [], "new": ["web"]}}
    assert api("GET", "/networks/back")["Labels"] == {"odd": ODD}
    fail(box, [("docker_network.present", "back", {"subnet": "nonsense"}, "Docker answered"),
               ("docker_network.present", "back", {"gateway": "10.7.0.1"}, "needs a subnet"),
               ("docker_network.absent", "podman", {}, "is built in"),
               ("docker_network.present", "podman", {"internal": True}, "cannot be changed"),
               (RUNNING, "web", {**web, "networks": {"back": {"no": 1}}}, "'no' is not supported"),
               ("docker_volume.present", "data", {"driver": "nfs"}, "cannot be changed"),
               ("docker_volume.present", "data", {"driver": "nfs", "force": True}, "no driver nfs"),
               ("docker_volume.present", "data", {"driver_opts": "type=nfs", "force": True},
                "cannot be changed")])
    assert containers() == before
    assert networks("web")["back"]["IPAddress"].startswith("10.7.0.")

    converge(box, [(RUNNING, "web", {**web, "networks": None, "labels": "new"})], everything)
    assert set(networks("web")) == {"back", "front"}
    assert "shop" in networks("web")["back"]["Aliases"]
    converge(box, [("docker_network.absent", "front", {}), ("docker_volume.absent", "data", {})],
             everything)
    assert list(networks("web")) == ["back"] and everything()[2] == ["other"]
    call(box, [("docker.port('web', 80) | list", ["80/tcp"]),
               ("docker.create_network('n', internal=True).Internal", True),
               ("docker.connect_container_to_network('web', 'n', aliases='a')", True),
               ("docker.connected('n')", ["web"]),
               ("docker.networks(names='back')[0].Containers | length", 1),
               ("docker.disconnect_container_from_network('web', 'n')", True),
               ("docker.inspect_network('n').Containers", {}), ("docker.remove_network('n')", True),
               ("docker.create_volume('v').Name", "v"), ("docker.inspect('v').Driver", "local"),
               ("docker.inspect_volume('v').Name", "v"), ("docker.remove_volume('v')", True),
               ("docker.volumes().Volumes | length", 1)])

    server.kill()
    server.wait()
    Path(podman.SOCKET).unlink()
    states = [("docker_container.absent", "web", {}), ("docker_volume.absent", "other", {})]
    fail(box, [(*state, "cannot reach Docker at /run/engine.sock") for state in states])
    results = apply(box, [("test.succeed_with_changes", "install", {}), *states], test=True)
    assert [result["result"] for result in results] == [None] * 3
    with socket.create_server(("127.0.0.1", 2375)):
        box.configure(**{"docker.url": "tcp://127.0.0.1:2375"})
        fail(box, [(*states[0], "must be unix://")])


def test_images(box):
    app = f"{REGISTRY}/app"
    first = podman.publish(1)
    podman.start_registry(box)
    fail(box, [("docker_image.present", app, {}, "cannot pull")])
    write("/root/.docker/config.json", '{"psFormat": "kept"}')
    box.pillar(json.dumps({
        "docker-registries": {REGISTRY: {"username": "ann", "password": PASSWORD}}}))
    login = box.local("docker.login")
    assert login.value == {"Results": {REGISTRY: True}, "Errors": [], "retcode": 0}
    assert sh("stat -c %a /root/.docker/config.json; grep -c kept ~/.docker/*") == "600\n1"
    assert box.local("docker.login", "unknown").status != 0

    web = {**IDLE, "image": app}
    assert converge(box, [(RUNNING, "web", web)], everything)[0]["pulled"] == app
    unchanged(box, [("docker_image.present", app, {"force": True})])
    second = podman.publish(2)
    image, container = apply(box, [("docker_image.present", app, {"force": True}),
                                   (RUNNING, "web", web)])
    assert image["changes"] == {f"{app}:latest": {"old": first, "new": second}}
    assert container["changes"]["image"] == {"old": first, "new": second}
    before = containers()
    fail(box, [(RUNNING, "web", {**web, "image": f"{REGISTRY}/missing"}, "cannot pull"),
               ("docker_image.absent", app, {"force": True}, "the container web uses"),
               ("docker_image.present", app, {"build": "/w", "tag": 3}, "is not a file in /w")])
    assert containers() == before

    for name in ["keep", "a.key", "sub/b.key", "sub/ours.key", "cache/big", "x" * 120]:
        write(f"/w/context/{name}", "")
    write("/w/context/.dockerignore", b"# keys\r\n**/*.key\r\n!sub/ours.*\r\n/cache/\r\n")
    write("/w/context/sub/My file", f"FROM {IMAGE}\nARG A\nLABEL a=$A\nCOPY . /c\n")
    write("/w/context/Dockerfile", "NONSENSE\n")
    write("/srv/salt/saved.tar", api("GET", f"/images/{IMAGE}/get"))
    built = {"tag": 1, "build": "/w/context", "dockerfile": "sub/My file"}
    converge(box, [("docker_image.present", f"{REGISTRY}/built",
                    {**built, "kwargs": {"buildargs": {"A": "a&b+c"}}}),
                   ("docker_image.present", f"{REGISTRY}/loaded",
                    {"tag": 1, "load": "salt://saved.tar"})], everything)
    fail(box, [("docker_image.present", app, {"tag": 3, "build": "/w/context"}, "cannot build")])
    call(box, [(f"docker.inspect_image('{REGISTRY}/built:1').Config.Labels.a", "a&b+c"),
               (f"docker.run_container('{REGISTRY}/built:1', network_mode='none', rm=True, "
                "cmd='sh -c \"cd /c; echo */*.key *.key ca* k* x*\"').Logs",
                f"sub/ours.key *.key ca* keep {'x' * 120}\n"),
               (f"docker.build('/w/context', '{app}', 4, dockerfile='sub/My file').Image",
                f"{app}:4"),
               (f"docker.load('salt://saved.tar', '{app}', 5).Image", f"{app}:5"),
               (f"docker.pull('{app}:6').Id", second), (f"docker.tag('{app}', '{app}', 7)", True),
               (f"docker.resolve_image_id('{app}:7')", second),
               (f"docker.rmi('{app}:7').Tags", [f"{app}:7"]),
               (f"docker.resolve_image_id('{app}:7')", False),
               (f"docker.images()['{second}'].RepoTags | sort", [f"{app}:6", f"{app}:latest"])])
    converge(box, [("docker_image.absent", "x", {"images": [f"{REGISTRY}/loaded:1", f"{app}:5"]})],
             lambda: box.call("docker.list_tags"))
    assert box.call("docker.list_tags") == [
        f"{app}:4", f"{app}:6", f"{app}:latest", f"{REGISTRY}/built:1", IMAGE]


def test_running_once_and_the_functions(box):
    job = {**IDLE, "command": ["sh", "-c", 'echo "$0"; exit 3', ODD]}
    run = "docker_container.run"
    assert apply(box, [(run, "job", job)], test=True)[0]["result"] is None and not containers()
    failed, refused, replaced = apply(box, [
        (run, "job", job), (run, "job", job),
        (run, "job", {**job, "replace": True, "failhard": False, "auto_remove": True})])
    assert failed["result"] is False and failed["changes"]["Logs"] == ODD + "\n"
    assert "replacing it needs replace" in refused["comment"]
    assert replaced["result"] is True and replaced["changes"]["ExitCode"] == 3 and not containers()

    call(box, [(f"docker.create(name='a', **{IDLE}).Name", "a"), ("docker.state('a')", "stopped"),
               ("docker.list_containers()", []), ("docker.rename('a', 'b')", True),
               ("docker.exists('a')", False), ("docker.list_containers(all=True)", ["b"]),
               ("docker.start('b').state", {"old": "stopped", "new": "running"}),
               ("docker.pid('b') > 1", True), ("docker.signal('b', 'SIGUSR1')", True),
               ("docker.restart('b', 0).restarted", True),
               ("docker.unpause('b').result", True), ("docker.kill('b').result", True),
               ("docker.wait('b', ignore_already_stopped=True).exit_status", 137),
               ("docker.start('b').result", True), ("docker.stop('b').state.new", "stopped"),
               ("docker.ps({'name': 'b'}, all=True, verbose=True).values() "
                "| map(attribute='Info.Name') | list", ["/b"]),
               ("docker.inspect_container('b').Name", "/b"),
               ("docker.info().Containers", 1), ("docker.version().ApiVersionInfo[0]", 1)])
    assert "cannot pause b" in box.local("docker.pause", "b").said
    call(box, [("docker.rm('b', volumes=True) | length", 1), ("docker.ps(all=True)", {})])


def test_a_dry_run_does_not_wait_for_a_bad_name_to_be_mended(box):
    states = [("cmd.run", "true", {}), (RUNNING, "a b", IDLE), ("docker_volume.present", "a b", {}),
              ("docker_network.present", "a b", {})]
    assert [result["result"] for result in apply(box, states, test=True)] == [None] + [False] * 3
