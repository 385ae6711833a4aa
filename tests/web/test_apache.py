"""apache*.* and webutil.*, with a real Apache."""
import base64
import http.client
from pathlib import Path

import strangers
from box import sh, wait_until, write
from firewalls.support import call_all, changed, refuse, run_all, settle

PASSWORD = "-it's \"a\" \\ $ecret: é"
SITE = "/etc/apache2/sites-available/shop.conf"
CONFIG = [{"VirtualHost": [
    {"this": "*:80"}, {"ServerName": ["shop.test"]}, {"DocumentRoot": "/w/site"},
    {"Directory": {"this": "/w/site", "AuthType": "Basic", "AuthName": "shop",
                   "AuthUserFile": "/w/users", "Require": ["valid-user"]}},
    {"RewriteEngine": True}, {"LimitRequestBody": 1024}]}]


def everything():
    return sh("find /etc/apache2 /w -printf '%p %l %C@\\n' | sort")


def get(user=None, password=None):
    connection = http.client.HTTPConnection("127.0.0.1")
    login = base64.b64encode(f"{user}:{password}".encode()).decode()
    connection.request("GET", "/", headers={"Authorization": f"Basic {login}"} if user else {})
    response = connection.getresponse()
    return response.read() if response.status == 200 else response.status


def user(name, **arguments):
    return "webutil.user_exists", {"name": name, "htpasswd_file": "/w/users", **arguments}


def test_a_page_behind_a_password(box):
    write("/w/site/index.html", "welcome")
    write("/w/users", b"# ours\r\na.b:x\r\nann:old:Ann\r\nbob:1\r\nann:again\r\nbob:2\r\n")
    write("/etc/apache2/conf-available/named.conf", "ServerName box.test\n")
    write("/usr/local/sbin/htpasswd",
          '#!/bin/sh\necho "$*" >>/run/calls\nexec /usr/bin/htpasswd "$@"\n').chmod(0o755)
    states = [
        ("apache.configfile", {"name": SITE, "config": CONFIG}),
        ("apache_site.enabled", {"name": "shop.conf"}),
        ("apache_site.disabled", {"name": "default"}),
        ("apache_module.enabled", {"name": "rewrite"}),
        ("apache_module.enabled", {"name": "cgi"}),
        ("apache_module.disabled", {"name": "status.load"}),
        ("apache_conf.enabled", {"name": "named"}),
        ("apache_conf.disabled", {"name": "charset"}),
        user("ann", password=PASSWORD, update=True),
        user("-a'b", password="second", options="B"),
        ("webutil.user_absent", {"name": "bob", "htpasswd_file": "/w/users"}),
        user("own", password="third", htpasswd_file="/w/own", runas="www-data"),
    ]
    changes = settle(box, states, everything)
    assert changes[3] == {"old": None, "new": "rewrite"}
    assert Path(SITE).read_text() == (
        "<VirtualHost *:80>\nServerName shop.test\n\nDocumentRoot /w/site\n<Directory /w/site>\n"
        "AuthType Basic\nAuthName shop\nAuthUserFile /w/users\nRequire valid-user\n\n</Directory>\n"
        "\nRewriteEngine On\nLimitRequestBody 1024\n</VirtualHost>\n\n")
    lines = Path("/w/users").read_bytes().split(b"\r\n")
    assert lines[:2] == [b"# ours", b"a.b:x"] and lines[2].endswith(b":Ann") and len(lines) == 5
    assert lines[3].startswith(b"-a'b:$2y$") and Path("/w/own").owner() == "www-data"
    assert "ecret" not in str(changes) + Path("/run/calls").read_text()

    assert "completed successfully" in box.call("apache.signal", "start")
    wait_until(lambda: sh("ss -Hltn sport = 80"))
    assert [get(), get("ann", "wrong"), get("ann", PASSWORD), get("-a'b", "second")] == [
        401, 401, b"welcome", b"welcome"]

    sh("a2dissite shop; a2enmod status; /usr/bin/htpasswd -b /w/users ann other")
    assert changed(box, states) == [1, 5, 8]
    assert changed(box, [user("ann", password="new"), user("ann"),
                         user("ann", password=PASSWORD, force=True)]) == [2]
    assert get("ann", PASSWORD) == b"welcome"
    sh("apache2ctl -k stop")


def others(s):
    s.comments()
    s.keep("anna:x", f"bob:y:{s.text()}", "#ann:z")
    s.comments()


def user_added(s):
    others(s)
    s.wanted = "ann:{SHA}"
    return user("ann", password="new", options="s", htpasswd_file=s.path)


def user_removed(s):
    s.edit("ann:old")
    others(s)
    s.unwanted = "ann:old"
    return "webutil.user_absent", {"name": "ann", "htpasswd_file": s.path}


def test_other_lines_keep_their_bytes(box):
    strangers.check(box, [user_added, user_removed])


def test_failures_change_nothing(box):
    write("/w/users", "ann:x\n")
    refuse(box, [
        ("apache_module.enabled", {"name": "none"}, "does not exist"),
        ("apache_module.disabled", {"name": "mime"}, "essential"),
        ("apache_site.disabled", {"name": "*"}, "not valid"),
        ("apache_conf.enabled", {"name": "--purge"}, "not valid"),
        ("apache.configfile", {"name": "/w/a", "config": [{"Directory": {"A": "b"}}]}, "'this'"),
        ("apache.configfile", {"name": "/w/a", "config": [{"A": "b\nC d"}]}, "single line"),
        user("a:b", password="secret") + ("colon",),
        user("a\nb", password="secret") + ("single line",),
        user("bob", password="one\ntwo") + ("one line",),
        user("bob") + ("password is needed",),
        user("bob", password="secret", options="D") + ("only choose a hash",),
    ], everything)
    sh("rm /usr/sbin/a2enmod")
    disable = "apache_module.disabled", {"name": "none"}
    assert "not installed" in run_all(box, [disable])[0]["comment"]
    assert run_all(box, [("cmd.run", {"name": "true"}), disable], "test=True")[1]["result"] is None


def test_functions(box):
    write("/etc/apache2/conf-available/named.conf", "ServerName box.test\n")
    values = call_all(
        box, ("apache.config", SITE, CONFIG), ("apache.a2ensite", "shop"),
        ("apache.a2enmod", "rewrite"), ("apache.a2enconf", "named"),
        ("apache.check_site_enabled", "shop"), ("apache.check_mod_enabled", "rewrite.load"),
        ("apache.check_conf_enabled", "none"), ("apache.signal", "configtest"), ("apache.vhosts",),
        ("apache.modules",), ("apache.servermods",), ("apache.directives",), ("apache.version",),
        ("apache.fullversion",), ("apache.a2dissite", "shop"), ("apache.a2dismod", "rewrite"),
        ("apache.a2disconf", "named"), ("apache.check_site_enabled", "shop"))
    assert Path(SITE).read_text() == f"# This file is managed by Salt.\n{values[0]}\n"
    assert values[1] == {"Name": "Apache2 Enable Site", "Site": "shop",
                         "Status": "Site shop enabled"}
    assert box.call("apache.config", "/w/none", "[{Else: {this: null, A: b}}]", "edit=False") == (
        "<Else>\nA b\n</Else>\n")
    assert values[4:7] == [True, True, False] and values[7].endswith("Syntax OK")
    assert values[8]["*:80"]["shop.test"] == {
        "vhost": "shop.test", "port": "80", "conf": "/etc/apache2/sites-enabled/shop.conf:2"}
    assert "rewrite_module" in values[9]["shared"] and "core_module" in values[9]["static"]
    assert values[10][0] == "core.c" and "<Directory (core.c)" in values[11]
    assert values[12].startswith("Apache/2") and values[13]["server_version"] == values[12]
    assert values[15]["Status"] == "Mod rewrite disabled" and values[17] is False

    values = call_all(
        box, ("webutil.useradd", "/w/users", "ann", "first", "s"),
        ("apache.useradd", "/w/users", "bob", "second"),
        ("webutil.verify", "/w/users", "ann", "first"),
        ("webutil.verify", "/w/users", "bob", "wrong"),
        ("webutil.userdel", "/w/users", "bob"), ("apache.userdel", "/w/users", "bob"))
    assert values[0]["retcode"] == 0 and values[2:] == [
        True, False, ["Deleting password for user bob"], ["User bob not found"]]
    assert Path("/w/users").read_text().startswith("ann:{SHA}")
