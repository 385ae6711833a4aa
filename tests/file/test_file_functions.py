"""The execution functions of file and cp."""
import hashlib
import os
from pathlib import Path

from box import sh, write


def test_reading(box):
    sh("""
        cd /w; mkdir d; printf 'one\\n# Two\\n' >d/f; ln -s d/f link; ln d/f d/hard
        chown daemon:54321 d/f; chmod 640 d/f; mkfifo pipe; echo one >one""")
    digest = hashlib.md5(b"one\n# Two\n").hexdigest()
    expected = {
        "file.file_exists('/w/link')": True, "file.file_exists('/w/d')": False,
        "file.is_link('/w/link')": True, "file.directory_exists('~daemon')": True,
        "file.is_hardlink('/w/d/f')": True, "file.path_exists_glob('/w/*/h?rd')": True,
        "file.path_exists_glob('/w/*/none')": False,
        "file.readdir('/w/d')": [".", "..", "f", "hard"], "file.readlink('/w/link')": "d/f",
        "file.readlink('/w/link', canonicalize=True)": "/w/d/f",
        "file.read('/w/link')": "one\n# Two\n", "file.seek_read('/w/link', 2, 1)": b"ne",
        "file.get_mode('/w/link')": "0640", "file.get_user('/w/link')": "daemon",
        "file.get_user('/w/link', False)": "root", "file.get_group('/w/link')": 54321,
        "file.stats('/w/link', 'md5').sum": digest, "file.lstat('/w/link').st_size": 3,
        "file.lstat('/w/none')": {}, "file.access('/w/d/f', 'x')": False,
        f"file.check_hash('/w/link', '{digest}')": True, "file.diskusage('/w/d')": 10,
        "file.search('/w/link', '^# t', flags=['I', 'M'])": True,
        "file.search('/w/link', 'three')": False,
        "file.search('/w/none', 'x', ignore_if_missing=True)": False,
        "file.contains('/w/link', 'Two')": True,
        "file.contains_regex('/w/link', '^Two', '# ')": True,
        "file.contains_glob('/w/link', '*T?o*')": True,
        "file.grep('/w/d/f*', 'two', '-i').stdout": "# Two", "file.user_to_uid('daemon')": 1,
        "file.group_to_gid('none-such')": "", "file.gid_to_group(4)": "adm",
        "file.uid_to_user(1)": "daemon", "file.get_uid('/w/link')": 1,
        "file.get_gid('/w/link')": 54321, "file.get_hash('/w/link', 'md5')": digest,
        "hashutil.digest_file('/w/link')": digest, "file.get_sum('/w/link', 'md5')": digest,
        "file.get_sum('/w/none')": "File not found", "file.get_devmm('/dev/null')": (1, 3),
        "file.is_chrdev('/dev/null')": True, "file.is_blkdev('/dev/null')": False,
        "file.is_fifo('/w/pipe')": True, "file.statvfs('/w').f_bsize": os.statvfs("/w").f_bsize,
        "hashutil.base64_encodefile('/w/link')": "b25lCiMgVHdvCg==\n",
        "file.get_diff('/w/link', '/w/one')":
            "--- /w/link\n+++ /w/one\n@@ -1,2 +1 @@\n one\n-# Two\n",
    }
    results = box.render_each([f"{{{{ salt.{call} }}}}" for call in expected])
    assert dict(zip(expected, results)) == {
        call: (True, str(value)) for call, value in expected.items()}


def test_find(box):
    sh("""
        cd /w; mkdir d; echo needle >d/a.log; truncate -s 3K B.LOG; touch -d '3 days ago' 'o ld'""")
    assert box.call("file.find", "/w", "iname=*.log", "print=name,size") == [
        ["B.LOG", 3072], ["a.log", 7]]
    assert box.call("file.find", "/w/*", "grep=need+le") == ["/w/d/a.log"]
    assert box.call("file.find", "/w", "type=f", "size=+2k", "maxdepth=1") == ["/w/B.LOG"]
    box.call("file.find", "/w", "mtime=2d", "exec=cp {} /w/d")
    assert box.call("file.find", "/w", "name=o*", "delete=f", "mindepth=2") == ["/w/d/o ld"]
    assert box.call("file.find", "/w", "delete", "test=True") == [
        "/w/B.LOG", "/w/d/a.log", "/w/o ld"]
    assert sh("ls /w/d") == "a.log"


def test_writing(box):
    assert box.call("file.write", "/w/f", "one", "two") == 'Wrote 2 lines to "/w/f"'
    box.call("file.truncate", "/w/f", "6")
    box.call("file.append", "/w/f", "args=[a=b]")
    box.call("file.prepend", "/w/f", "zero")
    box.call("file.seek_write", "/w/f", "Z", "0")
    assert Path("/w/f").read_text() == "Zero\none\ntw\na=b\n"
    assert box.call("hashutil.base64_decodefile", "eHl6", "/w/f") and sh("cat /w/f") == "xyz"
    assert box.local("file.append", "/w/none", "x").status != 0


def test_changing(box):
    for call in ["file.mkdir /w/a/b mode=700", "file.touch /w/a/f", "file.chown /w/a/f daemon adm",
                 "file.set_mode /w/a/f 600", "file.copy /w/a /w/c recurse=True",
                 "file.move /w/c/f /w/c/b", "file.rename /w/c /w/d", "file.symlink a /w/l",
                 "file.link /w/a/f /w/h", "file.rmdir /w/a/b", "file.chgrp /w/h bin",
                 "file.makedirs /w/x/y/z", "file.remove /w/x/y", "file.lchown /w/l bin adm",
                 "file.makedirs_perms /w/p daemon adm 750"]:
        box.call(*call.split())
    assert sh("find /w -mindepth 1 -printf '%P %m %u:%g\\n' | sort").splitlines() == [
        "a 700 root:root", "a/f 600 daemon:bin", "d 700 root:root", "d/b 700 root:root",
        "d/b/f 600 daemon:adm", "h 600 daemon:bin", "l 777 bin:adm", "p 750 daemon:adm",
        "x 755 root:root"]
    assert "no user" in box.local("file.chown", "/w/h", "none-such", "adm").said
    assert "recurse" in box.local("file.copy", "/w/a", "/w/e").said


def test_cp(box):
    box.tree({"d/t": "{{ word }} {{ grains.id }}\n", "d/sub/f": "f\n"})
    assert box.call("cp.get_file", "salt://d/sub/f", "/w/{{grains.id}}",
                    "template=jinja") == "/w/box"
    assert box.call("cp.get_file", "salt://none", "/w/none") == ""
    box.call("cp.get_template", "salt://d/t", "/w/new/t", "makedirs=True", "word=hello")
    assert box.call("cp.get_file_str", "/w/new/t") == "hello box\n"
    assert box.call("cp.get_dir", "salt://d", "/w") == ["/w/d/sub/f", "/w/d/t"]
    assert box.call("cp.cache_dir", "salt://d", "include_pat=sub/*") == [
        "/var/cache/salt/minion/files/base/d/sub/f"]
    assert box.call("cp.cache_files", "salt://d/t,salt://none") == [
        "/var/cache/salt/minion/files/base/d/t", False]
    assert box.call("cp.hash_file", "/w/box")["hsum"] == hashlib.sha256(b"f\n").hexdigest()


def test_source_helpers(box):
    box.tree({"sums": f"{'a' * 32}  one\n{'b' * 40}  two\n"})
    assert box.call("file.get_source_sum", "/w/two", "source_hash=salt://sums") == {
        "hash_type": "sha1", "hsum": "b" * 40}
    assert box.call("file.source_list", "[salt://none, salt://sums]", "''", "base") == [
        "salt://sums", ""]
    assert box.call("file.apply_template_on_contents", "x{{ a }}{{ b }}", "jinja", "{a: 1}",
                    "{a: 0, b: 2}", "base") == "x12"
    assert box.call("file.mknod", "/w/pipe", "p")["changes"] and Path("/w/pipe").is_fifo()


def test_selinux_labels(box):
    write("/w/f", "")
    os.setxattr("/w/f", "security.selinux", b"system_u:object_r:etc_t:s0")
    assert box.call("file.set_selinux_context", "/w/f", "type=bin_t") == (
        "system_u:object_r:bin_t:s0")
    write("/usr/local/bin/restorecon", '#!/bin/sh\necho "$@" >/w/asked\n').chmod(0o755)
    assert box.call("file.restorecon", "/w", "recursive=True") is True
    assert sh("cat /w/asked") == "-FR /w"
