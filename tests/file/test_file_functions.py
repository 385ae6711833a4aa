"""The execution functions of file and cp."""
import hashlib
from pathlib import Path

from box import sh


def test_reading(box):
    sh("""
        cd /w; mkdir d; printf 'one\\n# Two\\n' >d/f; ln -s d/f link; ln d/f d/hard
        chown daemon:54321 d/f; chmod 640 d/f""")
    digest = hashlib.md5(b"one\n# Two\n").hexdigest()
    expected = {
        "file_exists('/w/link')": True, "file_exists('/w/d')": False, "is_link('/w/link')": True,
        "directory_exists('~daemon')": True, "is_hardlink('/w/d/f')": True,
        "path_exists_glob('/w/*/h?rd')": True, "path_exists_glob('/w/*/none')": False,
        "readdir('/w/d')": [".", "..", "f", "hard"], "readlink('/w/link')": "d/f",
        "readlink('/w/link', canonicalize=True)": "/w/d/f", "read('/w/link')": "one\n# Two\n",
        "seek_read('/w/link', 2, 1)": b"ne", "get_mode('/w/link')": "0640",
        "get_user('/w/link')": "daemon", "get_user('/w/link', False)": "root",
        "get_group('/w/link')": 54321, "stats('/w/link', 'md5').sum": digest,
        "lstat('/w/link').st_size": 3, "lstat('/w/none')": {}, "access('/w/d/f', 'x')": False,
        f"check_hash('/w/link', '{digest}')": True, "diskusage('/w/d')": 10,
        "search('/w/link', '^# t', flags=['I', 'M'])": True, "search('/w/link', 'three')": False,
        "search('/w/none', 'x', ignore_if_missing=True)": False, "contains('/w/link', 'Two')": True,
        "contains_regex('/w/link', '^Two', '# ')": True, "contains_glob('/w/link', '*T?o*')": True,
        "grep('/w/d/f*', 'two', '-i').stdout": "# Two", "user_to_uid('daemon')": 1,
        "group_to_gid('none-such')": "", "gid_to_group(4)": "adm", "uid_to_user(1)": "daemon",
    }
    results = box.render_each([f"{{{{ salt.file.{call} }}}}" for call in expected])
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
    assert box.local("file.append", "/w/none", "x").status != 0


def test_changing(box):
    for call in ["mkdir /w/a/b mode=700", "touch /w/a/f", "chown /w/a/f daemon adm",
                 "set_mode /w/a/f 600", "copy /w/a /w/c recurse=True", "move /w/c/f /w/c/b",
                 "rename /w/c /w/d", "symlink a /w/l", "link /w/a/f /w/h", "rmdir /w/a/b",
                 "chgrp /w/h bin", "makedirs /w/x/y", "remove /w/x"]:
        box.call(*f"file.{call}".split())
    assert sh("find /w -mindepth 1 -printf '%P %m %u:%g\\n' | sort").splitlines() == [
        "a 700 root:root", "a/f 600 daemon:bin", "d 700 root:root", "d/b 700 root:root",
        "d/b/f 600 daemon:adm", "h 600 daemon:bin", "l 777 root:root"]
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
