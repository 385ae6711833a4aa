"""A host gets the files that its states name, and cannot have others read or rendered."""
from pathlib import Path

from box import sh, write


def test_a_url_cannot_climb_out_of_the_roots(box):
    write("/srv/secret", "x")
    assert "out of the file roots" in box.fails("file.managed", "/w/f", source="salt://../secret")


def test_a_link_within_the_roots_is_followed(box):
    write("/srv/elsewhere", "linked")
    sh("ln -s ../elsewhere /srv/salt/link")
    box.converge("file.managed", "/w/f", source="salt://link")
    assert Path("/w/f").read_text() == "linked"


def test_a_url_that_the_host_makes_up_is_refused(box):
    box.tree({"other-host.key": "secret"})
    comment = box.fails("file.managed", "/w/f",
                        source="__slot__:salt:cmd.run('echo salt://other-host.key')")
    assert "not among the sources" in comment


def test_a_template_from_the_host_cannot_import_from_the_tree(box):
    box.tree({"other-host.key": "secret"})
    write("/w/plain", "{{ grains.id }}")
    write("/w/prying", "{% include 'other-host.key' %}")
    box.converge("file.managed", "/w/f", source="/w/plain", template="jinja")
    assert "cannot read" in box.fails("file.managed", "/w/f", source="/w/prying", template="jinja")
    assert Path("/w/f").read_text() == "box"
    box.converge("file.managed", "/w/f", contents="{% include 'other-host.key' %}",
                 template="jinja")


def test_a_template_from_the_host_cannot_change_what_others_see(box):
    box.pillar("who: {{ grains.id }} {{ opts.get('mark') }}")
    write("/w/prying", "{% do grains.update(id='other') %}{% do opts.update(mark=1) %}"
                       "{% do salt['grains.items']().update(id='other') %}")
    box.apply("""
        /w/a: {file.managed: [source: /w/prying, template: jinja, reload_pillar: true]}
        /w/b: {file.managed: [contents_pillar: who]}""")
    assert Path("/w/b").read_text() == "box None\n"


def test_text_is_not_trusted_because_it_also_is_an_argument_of_the_state(box):
    box.tree({"other-host.key": "secret"})
    prying = "{% include 'other-host.key' %}"
    write("/w/prying", prying)
    assert "cannot read" in box.fails("file.managed", "/w/f", source="/w/prying", template="jinja",
                                      banner=prying)
