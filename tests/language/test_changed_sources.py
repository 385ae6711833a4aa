"""A state may change a file in the roots that a later state reads."""
import os
from pathlib import Path

from box import CONFIG, THINCTL, sh, write

REWRITE = """
    rewrite:
      cmd.run:
        - name: cd /srv/salt; for f in plain template imported dir/a made first; do
            echo new >$f; done; echo new >dir/b
"""
PLAIN = "    /w/plain: {file.managed: [source: salt://plain]}"


def start_with_old_files(box):
    box.tree({name: "old\n" for name in ("plain", "template", "imported", "dir/a", "second")})
    box.tree({"importer": "{% include 'imported' %}\n"})
    for name in ("plain", "template", "importer", "dir/a", "chosen"):
        write(f"/w/{name}", "old\n")


def test_each_kind_of_source_is_read_again(box):
    start_with_old_files(box)
    run = box.apply("""
    # {% include 'imported' %}
    /w/before: {file.managed: [source: salt://dir/a]}""" + REWRITE + PLAIN + """
    /w/template: {file.managed: [source: salt://template, template: jinja]}
    /w/importer: {file.managed: [source: salt://importer, template: jinja]}
    /w/dir: {file.recurse: [source: salt://dir]}
    /w/made: {file.managed: [source: salt://made]}
    /w/chosen: {file.managed: [source: [salt://first, salt://second]]}
    /srv/salt/second: {file.managed: [contents: new]}
    /w/second: {file.managed: [source: salt://second]}""")
    assert run.status == 0, run.said
    assert sh("cd /w; grep -rLx new") == "before" and len(sh("find /w -type f").split()) == 9


def test_a_detached_job_fails_the_state(box):
    start_with_old_files(box)
    jid = box.apply(REWRITE + PLAIN + "\n    /w/dir: {file.recurse: [source: salt://dir]}",
                    "--async").value
    _, *states = box.local("jobs.lookup", jid, "wait=True").value["return"].values()
    assert [state["result"] for state in states] == [False, False]
    assert all("has changed since the job was detached" in state["comment"] for state in states)


def test_the_master_fails_the_state_if_the_host_cannot_see_its_files(box):
    box.start_sshd()
    start_with_old_files(box)
    box.tree({"t.sls": REWRITE + PLAIN + "\n    /w/same: {file.managed: [source: salt://second]}"})
    write("/run/other_kernel", "00000000-0000-0000-0000-000000000000\n")
    said = sh(f"""unshare --mount sh -ec '
        mount --bind /run/other_kernel /proc/sys/kernel/random/boot_id
        {THINCTL} -c {CONFIG} box state.apply t'""", check=False)
    assert "/srv/salt/plain changed on the master during the run" in said
    assert "Failed:    1" in said and os.path.exists("/w/same")
    assert Path("/w/plain").read_text() == "old\n"
