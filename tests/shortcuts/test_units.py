"""systemd's own socket says the same of every kind of unit as systemctl does."""
import json

from booted import booted
from box import sh, write

HEAD = "[Unit]\nDefaultDependencies=no\n"
SERVICE = HEAD + "[Service]\nExecStart=/bin/sleep 1d\n"
WANTED = SERVICE + "[Install]\nWantedBy=multi-user.target\n"
UNITS = {
    "idle.target": HEAD, "on.service": WANTED + "Alias=nickname.service\n", "off.service": WANTED,
    "static.service": SERVICE, "each@.service": WANTED, "fixed@.service": SERVICE,
    "indirect.service": SERVICE + "[Install]\nAlso=off.service\n", "brief.service": WANTED,
    "veiled.service": WANTED, "both.service": WANTED, "gone.service": WANTED,
    "edited.service": WANTED, "broken.service": HEAD + "[Service]\n", "empty.service": "",
    "slow.service": SERVICE + "Type=oneshot\n", "failed.service": SERVICE.replace("1d", "x"),
}
PREPARE = """
    systemctl enable on each@on /w/linked.service; systemctl enable --runtime brief
    systemctl mask --runtime veiled; systemctl mask masked each@masked
    systemctl start on each@on gone edited failed; systemctl start --no-block slow
    systemd-run --unit=transient -p DefaultDependencies=no sleep 1d
    cd /etc/systemd/system
    rm gone.service; echo '# more' >>edited.service; cp off.service fresh.service
    mkdir idle.target.wants; ln -s ../static.service idle.target.wants/
    """
NAMES = [name.removesuffix(".service") for name in UNITS] + (
    "nickname each@on each@off each@masked fixed@a linked masked transient fresh script absent "
    "-.mount init.scope dev-null.device 0").split()


def test_units_of_every_kind(box, monkeypatch):
    for name, text in UNITS.items():
        write(f"/etc/systemd/system/{name}", text)
    write("/w/linked.service", WANTED)
    for name in "script", "both":
        write(f"/etc/init.d/{name}", "#!/bin/sh\n").chmod(0o755)
        sh(f"mkdir -p /etc/rc2.d; ln -s ../init.d/{name} /etc/rc2.d/S01{name}")
    write("/w/prepare", PREPARE)
    box.tree({"t.sls": json.dumps({
        f"{function} {name}": {f"service.{function}": [{"name": name}, {"enable": wanted}]}
        for name in NAMES for function, wanted in (("running", True), ("dead", False))})})
    with booted(box, "idle.target") as container:
        container.run_thinctl_inside(monkeypatch)
        sh(f"{container.enter} sh -e /w/prepare")
        seen = []
        for shortcuts in True, False:
            box.configure(shortcuts=shortcuts)
            states = box.local("state.apply", "t", "test=True").states
            seen.append({name: (result["result"], result["comment"], result["changes"])
                         for name, result in states.items()})
    assert seen[0] == seen[1]
    assert [name for name in NAMES if seen[0][f"running {name}"][0]] == [
        "idle.target", "on", "nickname", "each@on"]
    assert seen[0]["dead slow"][1].startswith("Would stop")
