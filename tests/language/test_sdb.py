"""A setting that is an sdb:// reference is refused when it is used, and never passed on as text."""
from box import CONFIG, write


def test_templates_cannot_read_a_reference(box):
    write(CONFIG / "master", """
        dbpw: sdb://env/PW
        office:
          sites: [fixed, sdb://env/SITE]
          floor: 2
        app.key: sdb://env/KEY
        """)
    box.pillar("owner: sdb://env/TOKEN")
    refused = {"opts.dbpw": 1, "opts.get('dbpw') | default('x')": 1, "opts | json": 1,
               "opts['office']": 3, "salt['config.get']('dbpw')": 1,
               "salt['config.get']('office')": 3, "salt['config.option']('dbpw')": 1,
               "salt['config.option']('db*', wildcard=True)": 1, "salt['config.merge']('dbpw')": 1,
               "salt['config.dot_vals']('app')": 5, "salt['config.items']()": 1}
    *results, pillar, plain = box.render_each(
        ["{{ %s }}" % text for text in [*refused, "salt['config.get']('owner')"]]
        + ["{{ opts.id }} {{ opts.get('no', 1) }} {{ salt['config.get']('office:floor') }}"])
    for (succeeded, text), line in zip(results, refused.values()):
        assert not succeeded and f"/master:{line}: " in text and "comes from sdb" in text, text
    assert not pillar[0] and "owner comes from sdb (sdb://env/TOKEN)" in pillar[1]
    assert plain == (True, "box 1 2")


def test_thinctl_does_not_use_a_reference_itself(box):
    write(CONFIG / "master", "ssh_timeout: sdb://env/WAIT")
    run = box.local("test.ping")
    assert run.status == 64 and "/master:1: ssh_timeout comes from sdb" in run.stderr
    for name in "pillarenv", "backup_mode", "state_auto_order":
        write(CONFIG / "master", f"ssh_minion_opts:\n  {name}: sdb://env/STAGE")
        assert box.call("test.ping") is True
        run = box.apply("/w/made: file.managed")
        assert run.status != 0 and f"/master:2: {name} comes from sdb" in run.said
    assert box.call("file.readdir", "/w") == [".", ".."]


def test_a_reference_in_the_roster_stops_only_its_user(box):
    box.start_sshd()
    write(CONFIG / "roster", """
        box:
          host: 127.0.0.1
          minion_opts: {dbpw: sdb://env/PW}
        other:
          grains: {rack: sdb://env/RACK}
        """)
    assert box.thinctl("box", "test.ping").status == 0
    assert "/roster:3: dbpw comes from sdb" in box.thinctl("box", "config.get", "dbpw").said
    assert "/roster:5: rack comes from sdb" in box.thinctl("other", "test.ping").said
