import pytest

from box import sh, write

SOURCE = "file:///srv/gems/"


@pytest.fixture(autouse=True)
def gems():
    write("/srv/gems/build.rb", """
        require 'rubygems/package'
        require 'rubygems/indexer'
        Dir.chdir('/srv/gems/gems')
        [%w[a.b 1.0], %w[a.b 2.0], %w[axb 1.0], %w[user 1.0]].each do |name, version|
          spec = Gem::Specification.new(name, version) { |s| s.summary = s.author = 'demo' }
          spec.add_dependency('axb') if name == 'user'
          Gem::Package.build(spec, true)
        end
        Gem::Indexer.new('/srv/gems').generate_index""")
    sh("mkdir /srv/gems/gems; ruby /srv/gems/build.rb")
    write("/etc/gemrc", f":sources:\n- {SOURCE}\n")


def installed():
    return sh("ls /var/lib/gems/*/specifications 2>/dev/null || true").split()


def test_a_gem_meets_its_requirement_and_goes_alone(box):
    assert box.state("gem.installed", "/srv/gems/gems/axb-1.0.gem")["changes"]["version"] == {
        "old": None, "new": "1.0"}
    box.converge("gem.installed", "a.b", version=1.0, watch=installed)
    assert box.converge("gem.installed", "a.b", version=">= 1.5, < 3", watch=installed) == {
        "version": {"old": ["1.0"], "new": ">= 1.5, < 3"}}
    box.converge("gem.removed", "a.b", watch=installed)
    assert "axb-1.0.gemspec" in installed()
    box.call("gem.install", "user")
    assert "axb" in box.fails("gem.removed", "axb") and "axb-1.0.gemspec" in installed()


def test_what_gem_cannot_do_safely_fails(box):
    assert "no-such" in box.fails("gem.installed", "no-such")
    assert "not valid" in box.fails("gem.installed", "--help")
    assert "rvm or rbenv" in box.fails("gem.installed", "axb", ruby="3.3")
    comment = box.fails("gem.installed", "axb", source="https://me:hunter2@gems.example.test")
    assert ".gemrc" in comment and "hunter2" not in comment


def test_rbenv_chooses_the_ruby(box):
    write("/root/.rbenv/bin/rbenv", '#!/bin/sh\necho "$RBENV_VERSION $*"\n').chmod(0o755)
    assert box.call("gem.version", "ruby=3.3.1") == "3.3.1 exec gem --version"
    assert box.call("gem.update_system", "3.5.0") == " exec gem update --system 3.5.0"


def test_sources_and_functions(box):
    sh("cp -r /srv/gems /srv/more")
    box.converge("gem.sources_add", "file:///srv/more/")
    box.call("gem.sources_remove", SOURCE)
    assert box.call("gem.sources_list") == ["file:///srv/more/"]
    box.call("gem.sources_add", SOURCE)
    assert box.state("gem.sources_remove", "file:///srv/more/")["changes"]
    box.call("gem.install", "a.b", "version=1.0")
    assert box.call("gem.list_upgrades") == {"a.b": "2.0"}
    box.call("gem.update", "a.b")
    assert box.call("gem.list", "^a[.]b") == {"a.b": ["2.0", "1.0"]}
    box.call("gem.uninstall", "a.b")
    assert "a.b-1.0.gemspec" not in installed()
