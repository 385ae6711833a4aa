import hashlib
import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from box import sh, write

TREE = "find /w/out -mindepth 1 -printf '%P %m %u %l\\n' | sed 's/ $//' | LC_ALL=C sort"


@pytest.fixture(autouse=True)
def sample(box):
    write("/srv/src/app/README", "read me\n")
    write("/srv/src/app/bin/run", "#!/bin/sh\n").chmod(0o750)
    sh("cd /srv/src; ln -s bin/run app/link; tar -cf /srv/app.tar app")


def pack(*members):
    """Members are (name, type, link target). Returns the archive's path."""
    with tarfile.open("/srv/made.tar", "w", format=tarfile.PAX_FORMAT) as archive:
        for name, kind, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            info.size = 4 if kind == tarfile.REGTYPE else 0
            archive.addfile(info, io.BytesIO(b"data"))
    return "/srv/made.tar"


def regular(name):
    return name, tarfile.REGTYPE, ""


def extract(box, source="/srv/app.tar", **arguments):
    return box.converge("archive.extracted", "/w/out", source=source, **arguments)


def refusal(box, source="/srv/app.tar", **arguments):
    return box.fails("archive.extracted", "/w/out", source=source, **arguments)


@pytest.mark.parametrize("suffix", ["tar", "tgz", "tar.bz2", "tar.xz", "tar.zst", "zip"])
def test_formats(box, suffix):
    sh(f"cd /srv/src; {'zip -qry' if suffix == 'zip' else 'tar -caf'} ../salt/a.{suffix} app")
    changes = extract(box, f"salt://a.{suffix}", user="daemon")
    assert changes["directories_created"] == ["/w/out/"]
    assert "app/bin/run" in changes["extracted_files"]
    assert sh(TREE).splitlines() == ["app 755 daemon", "app/README 644 daemon",
                                     "app/bin 755 daemon", "app/bin/run 750 daemon",
                                     "app/link 777 daemon bin/run"]
    assert Path("/w/out/app/README").read_text() == "read me\n"


def test_owners_hard_links_times_and_holes(box):
    sh("""cd /srv/src; ln app/README app/same; truncate -s 1G app/holes; chmod 4755 app/bin/run
          tar -cSf /srv/app.tar --owner=daemon:4201 --group=unheard-of:4202 --mtime=@1000 app""")
    extract(box)
    assert sh("stat -c '%U %g %a %Y' /w/out/app/bin/run") == "daemon 4202 4755 1000"
    assert os.path.samefile("/w/out/app/README", "/w/out/app/same")
    assert sh("stat -c '%s %b' /w/out/app/holes") == f"{2**30} 0"
    sh("rm -r /w/out")
    extract(box, options="--no-same-owner")
    assert sh("stat -c '%U %a' /w/out/app/bin/run") == "root 755"


def test_names_keep_their_bytes(box):
    names = ["naïve", "e\u0301", "日本語", os.fsdecode(b"\xe9")]
    extract(box, pack(*(regular(f"a/{name}") for name in names), ("a/l", tarfile.SYMTYPE, "naïve")))
    assert sorted(os.listdir("/w/out/a")) == sorted(names + ["l"])
    assert Path("/w/out/a/l").read_text() == "data"
    sh("rm -r /w/out")
    with zipfile.ZipFile("/srv/names.zip", "w") as archive:
        archive.writestr("ü/日本語", "zipped")
    extract(box, "/srv/names.zip")
    assert Path("/w/out/ü/日本語").read_text() == "zipped"


def test_options(box):
    extract(box, options="zx --strip-components 1 --exclude='*.txt' --exclude bin",
            enforce_toplevel=False)
    assert sh("ls /w/out") == "README\nlink"
    assert "--transform" in refusal(box, options="--transform=s/a/b/")


def test_password(box):
    sh("cd /srv/src; zip -qr -P right /srv/a.zip app")
    assert "no password" in refusal(box, "/srv/a.zip")
    assert "passphrase" in refusal(box, "/srv/a.zip", password="wrong")
    assert not os.listdir("/w")
    extract(box, "/srv/a.zip", password="right")
    assert box.call("archive.is_encrypted", "/srv/a.zip") is True


@pytest.mark.parametrize("members", [
    [regular("../kept")],
    [("up", tarfile.SYMTYPE, ".."), regular("up/kept")],
    [("up", tarfile.SYMTYPE, "/w"), regular("up/new/file")],
    [("same", tarfile.LNKTYPE, "../kept")],
    [("up", tarfile.SYMTYPE, "/w"), ("same", tarfile.LNKTYPE, "up/kept")],
])
def test_nothing_leads_out(box, members):
    write("/w/kept", "kept")
    assert "out of" in refusal(box, pack(*members), enforce_toplevel=False)
    assert sh("cat /w/kept; stat -c ' %h' /w/kept") == "kept 1"
    assert set(os.listdir("/w")) <= {"kept", "out"}


def test_absolute_names_and_inner_links_stay_inside(box):
    write("/w/kept", "kept")
    sh("mkdir -p /w/out/real; ln /w/kept /w/out/real/file; ln -s real /w/out/via")
    extract(box, pack(regular("/w/kept"), regular("via/file")))
    assert sh("cat /w/kept /w/out/w/kept /w/out/real/file") == "keptdatadata"


def test_force_and_clean(box):
    write("/w/out/app/bin", "in the way")
    write("/w/out/app/extra", "")
    assert "app/bin" in refusal(box)
    assert extract(box, force=True)["removed"] == ["/w/out/app/bin"]
    sh("rm /w/out/app/README; touch /w/out/beside")
    extract(box, clean=True)
    assert sh("ls /w/out/app /w/out/beside") == "/w/out/beside\n\n/w/out/app:\nREADME\nbin\nlink"
    sh("rm /w/out/app/README")
    extract(box, clean_parent=True)
    assert os.listdir("/w/out") == ["app"]


def test_a_damaged_archive_changes_nothing(box):
    sh("cd /srv/src; seq 100000 >app/big; tar -cz app | head -c 50000 >/srv/cut.tgz")
    write("/w/out/app/old", "")
    assert "cannot read /srv/cut.tgz" in refusal(box, "/srv/cut.tgz", clean=True)
    assert os.listdir("/w/out/app") == ["old"]


def test_source_hash_update_reaches_every_destination(box):
    for version in "one", "two":
        sh(f"cd /srv/src; echo {version} >app/README; tar -cf /srv/salt/a.tar app")
        digest = hashlib.sha256(Path("/srv/salt/a.tar").read_bytes()).hexdigest()
        for name in "/w/a", "/w/b":
            box.converge("archive.extracted", name, source="salt://a.tar", source_hash=digest,
                         source_hash_update=True)
            assert sh(f"cat {name}/app/README") == version


def test_functions(box):
    assert box.call("archive.list", "/srv/app.tar", "strip_components=1") == [
        "README", "bin/", "bin/run", "link"]
    assert box.call("archive.list", "/srv/app.tar", "verbose=True")["top_level_dirs"] == ["app/"]
    assert box.call("archive.tar", "cvf", "/w/a.tar", "R*", "cwd=/srv/src/app") == ["README"]
    box.call("archive.gzip", "/w/a.tar")
    box.call("archive.gunzip", "/w/a.tar.gz")
    box.call("archive.cmd_zip", "/w/a.zip", "a.tar", "cwd=/w")
    assert box.call("archive.unzip", "/w/a.zip", "/w/out") == ["a.tar"]
    assert Path("/w/out/a.tar").read_bytes() == Path("/w/a.tar").read_bytes()


def owned_by_daemon():
    return sh("find /w/out -user daemon -printf '%P\\n' | LC_ALL=C sort").split()


def test_an_overlay_changes_the_owners_of_its_own_files_alone(box):
    sh("""mkdir -p /w/out/etc /w/out/opt; touch /w/out/etc/su; chmod 4755 /w/out/etc/su
          chmod 1777 /w/out""")
    archive = pack(("./", tarfile.DIRTYPE, ""), ("./etc", tarfile.DIRTYPE, ""),
                   regular("./etc/app/conf"), regular("./opt/app/run"))
    extract(box, archive, user="daemon", enforce_toplevel=False)
    assert owned_by_daemon() == ["etc/app", "etc/app/conf", "opt/app", "opt/app/run"]
    assert sh("cd /w/out; stat -c '%a %U' . etc etc/su").split("\n") == [
        "1777 root", "755 root", "4755 root"]


def test_a_later_owner_reaches_members_and_their_directories(box):
    archive = pack(("app", tarfile.DIRTYPE, ""), regular("app/lib/f"), regular("app/doc/f"),
                   ("app/lib/same", tarfile.LNKTYPE, "app/lib/f"))
    extract(box, archive)
    write("/w/out/app/log", "")
    extract(box, archive, user="daemon", enforce_ownership_on="/w/out/app/doc")
    assert owned_by_daemon() == ["app/doc", "app/doc/f"]
    sh("ln /w/out/app/lib/f /w/elsewhere")
    assert "hard link" in refusal(box, archive, user="daemon")
    sh("rm /w/elsewhere")
    extract(box, archive, user="daemon")
    assert sh("find /w/out -mindepth 1 -user root") == "/w/out/app/log"


def test_a_hard_link_to_a_file_that_is_no_member_is_refused(box):
    write("/w/out/app/secret", "")
    assert "is no member" in refusal(box, pack(("app/l", tarfile.LNKTYPE, "app/secret")))
    assert os.listdir("/w/out/app") == ["secret"]


def test_clean_parent_does_not_remove_the_archive(box):
    sh("mkdir /w/out; cp /srv/app.tar /w/out")
    assert "lies in it" in refusal(box, "/w/out/app.tar", clean_parent=True)
    assert os.listdir("/w/out") == ["app.tar"]


def test_cmd_unzip(box):
    sh("cd /srv/src; zip -q ../a.zip app/README app/bin/run")
    assert box.call("archive.cmd_unzip", "/srv/a.zip", "/w", "excludes=*/run") == ["app/README"]
    assert sh("find /w -type f") == "/w/app/README"
