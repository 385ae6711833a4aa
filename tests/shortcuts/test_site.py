"""A site gives the same results with and without shortcuts, and starts fewer programs with them."""
from pathlib import Path

import pytest

from bench import site
from booted import booted
from box import sh, write
from starts import count_starts

SERVICES = ",".join(site.SERVICES[:3])
DRIFT = """
    systemctl stop billing
    rm /etc/systemd/system/multi-user.target.wants/catalog.service /srv/gateway/runtime
    echo '# drift' >>/etc/systemd/system/gateway.service
    crontab -u billing -r
    usermod -s /bin/bash catalog
    echo drift >/srv/billing/assets/3.css
    echo 'export COLOUR=red' >/srv/billing/.profile
    gpasswd -M '' games
    systemctl stop spare@a-b
    """
# Each condition alters what the state before it has read, and the state after it must notice.
MEDDLING = """
    {% for alter, check in [
        ("systemctl stop catalog", "service.running: [name: catalog]"),
        ("rm /etc/systemd/system/*.wants/billing.service", "service.enabled: [name: billing]"),
        ("crontab -u gateway -r", "cron.env_present: [name: A, value: b, user: gateway]"),
        ("gpasswd -a billing games", "cmd.run: [name: 'id -Gn', runas: billing]"),
        ("echo export COLOUR=blue >/srv/billing/.profile",
         "cmd.run: [name: 'echo $COLOUR', runas: billing]"),
    ] %}
    before {{ loop.index }}: { {{ check }} }
    alter {{ loop.index }}: {test.nop: [unless: '{{ alter }}']}
    after {{ loop.index }}: { {{ check }} }
    {% endfor %}
    spare@a-b: {service.running: [enable: True]}
    idle.target: service.disabled
    nothing: service.dead
    not a name: service.dead
    hidden: {service.dead: [enable: False]}
    {% for name in ["billing", "nickname", "spare@", "hidden", "idle.target"] %}
    ask {{ name }}: {module.run: [service.enabled: ["{{ name }}"], service.status: ["{{ name }}"]]}
    {% endfor %}
    """


@pytest.fixture
def enter(box, monkeypatch):
    site.write_tree(box)
    box.tree({"meddling.sls": MEDDLING})
    units = Path("/etc/systemd/system")
    write(units / "idle.target", "[Unit]\nDefaultDependencies=no\n")
    for name in ("spare@.service", "lone.service"):
        write(units / name, "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sleep 1d\n")
    (units / "hidden.service").symlink_to("/dev/null")
    (units / "nickname.service").symlink_to("lone.service")
    with booted(box, "idle.target", "--bind=/srv") as container:
        container.run_thinctl_inside(monkeypatch)
        yield container.enter


def outcomes(box, *words):
    states = box.local("state.apply", *words).states
    for result in states.values():
        result["changes"].pop("pid", None)
    return {name: (result["result"], result["comment"], result["changes"])
            for name, result in states.items()}


def test_shortcuts_change_no_result(box, enter):
    outcomes(box, SERVICES + ",meddling")
    outcomes(box, SERVICES)
    write("/w/drift", DRIFT)
    started = count_starts("systemctl", "id -G", "getent", "su", "crontab", "dpkg", "dpkg-query")
    runs = {}
    counts = {}
    for shortcuts in (True, False):
        box.configure(shortcuts=shortcuts)
        sh(f"{enter} sh -e /w/drift")
        runs[shortcuts] = [outcomes(box, SERVICES, "test=True"),
                           outcomes(box, SERVICES + ",meddling")]
        outcomes(box, SERVICES)
        started()
        runs[shortcuts].append(outcomes(box, SERVICES))
        counts[shortcuts] = started()
    for quick, plain in zip(runs[True], runs[False]):
        assert quick == plain

    _, mending, at_rest = runs[True]
    assert [name for name in mending if not mending[name][0]] == [
        "ask nickname", "ask spare@", "ask hidden"]
    for name in ("billing", "catalog", "gateway", "spare@a-b", "after 1", "after 2", "after 3"):
        assert mending[name][2], name
    assert [mending[f"{when} {n}"][2]["stdout"] for n in (4, 5) for when in ("before", "after")
            ] == ["billing", "billing games", "red", "blue"]
    assert all(result and not changes for result, _, changes in at_rest.values())
    assert counts == {True: {"su": 3, "crontab": 3},
                      False: {"su": 3, "crontab": 3, "id": 6, "systemctl": 9}}
