import subprocess
from pathlib import Path

import pytest

from box import sh, wait_until, write
from many_states import apply, call, converge, fail, record, unchanged

PRESENT, ABSENT = "mysql_grants.present", "mysql_grants.absent"
ODD = "-o'd\"d \\`;\n\\! é_"
QUOTED = "`" + ODD.replace("`", "``") + "`"
SECRET = " -it's \"a\" \\n se:cret #\nwith ü\\"
CLIENT = "mariadb"


@pytest.fixture(autouse=True)
def server(box):
    """Debian's own, in a mode that changes how SQL is quoted. Returns its log of queries."""
    sh("install -d -o mysql /run/mysqld")
    box.spawn("mariadbd", "--user=mysql", "--skip-name-resolve", "--innodb-use-native-aio=0",
              "--sql-mode=NO_BACKSLASH_ESCAPES,ANSI_QUOTES", "--general-log",
              "--lower-case-table-names=1", "--general-log-file=/run/mysqld/queries",
              stderr=subprocess.DEVNULL)
    wait_until(lambda: sh("mariadb -Ne 'select 1'", check=False))
    return Path("/run/mysqld/queries")


def ask(sql):
    return subprocess.run([CLIENT, "-BNr", "--binary-mode", "--default-character-set=utf8mb4"],
                          input=sql, text=True, check=True,
                          stdout=subprocess.PIPE).stdout.removesuffix("\n")


def logs_in(user, password):
    return subprocess.run([CLIENT, "-h127.0.0.1", f"--user={user}", f"--password={password}", "-e",
                           "do 1", "--default-character-set=utf8mb4"],
                          capture_output=True).returncode == 0


def catalogs():
    return ask("""select * from information_schema.schemata; select * from mysql.db;
        select user, host, plugin, hex(authentication_string), ssl_type from mysql.user;
        select * from information_schema.user_privileges; select * from mysql.tables_priv""")


def test_databases_and_users(box, server):
    commands = record(CLIENT)
    hashed = "*6C8989366EAF75BB670AD8EA7A7FC1176A95CEF4"
    states = [
        ("mysql_database.present", ODD, {"character_set": "utf8", "collate": "utf8_bin"}),
        ("mysql_user.present", ODD, {"host": "%", "password": SECRET}),
        ("mysql_user.present", "hashed", {"host": "%", "password_hash": hashed.lower()}),
        ("mysql_user.present", "guest", {"host": "127.0.0.1", "allow_passwordless": True}),
        ("mysql_user.present", "backup", {"unix_socket": True})]
    changes = converge(box, states, catalogs)
    assert changes[1]["password"] == {"old": None, "new": "**********"}
    assert logs_in(ODD, SECRET) and logs_in("hashed", "mypass") and not logs_in(ODD, "other")
    unchanged(box, [("mysql_database.absent", "ghost", {
        "connection_host": "127.0.0.1", "connection_user": ODD, "connection_pass": SECRET})])
    own_commands = [line for line in commands() if "--xml" in line]
    assert own_commands and "se:cret" not in server.read_text() + str(own_commands)

    ask(f"""alter database {QUOTED} character set latin1; alter user {QUOTED} identified by 'x';
        alter user hashed identified by 'x'; alter user guest@'127.0.0.1' identified by 'x';
        alter user backup@localhost identified with mysql_native_password""")
    changes = converge(box, states, catalogs)
    assert changes[0]["character_set"] == {"old": "latin1", "new": "utf8"}
    assert logs_in(ODD, SECRET)

    write("/w/my.cnf", "\ufeff[mysql]\r\nuser=no\r\n[own]\r\nhost=127.0.0.1\r\nuser=hashed\r\n"
          "password=mypass\r\n")
    ask("grant all on *.* to hashed")
    own = {"connection_default_file": "/w/my.cnf", "connection_default_group": "own"}
    converge(box, [
        ("mysql_user.present", "hashed", {"host": "%", "password": "my new one", **own,
                                          "connection_user": "hashed"}),
        ("mysql_user.present", "root", {"password": "for root"})], catalogs)
    assert logs_in("hashed", "my new one")
    assert "unix_socket" in ask("show create user root@localhost")

    # MySQL 8.4 made this hash.
    ask("""create user eight@localhost; update mysql.global_priv set priv = json_object(
        'plugin', 'caching_sha2_password', 'authentication_string',
        '$A$005$*K8=*@of=X>wMY^LXerkCADGr2bXr9OUA2CBLpAh3WAEjgfztnsfp0GaA/NYUN/')
        where user = 'eight'""")
    eight = [("mysql_user.present", "eight", {"password": f"a password of {size} thirty-two bytes"})
             for size in ["more than", "less than"]]
    assert [result["result"] for result in apply(box, eight, test=True)] == [True, None]

    fail(box, [
        ("mysql_database.present", "new", {"character_set": "x'; --"}, "Unknown character set"),
        ("mysql_database.absent", "mysql", {}, "cannot work without"),
        ("mysql_database.absent", ODD, own, "Access denied"),
        ("mysql_user.present", "new", {"allow_passwordless": "False"}, "give a password"),
        ("mysql_user.present", "new", {"password_hash": "*short"}, "hash"),
        ("mysql_user.absent", "guest", {"connection_unix_socket": "/w/none"}, "/w/none")])
    (result,) = apply(box, [("mysql_user.present", "new", {"password": "a'b\\c secret",
                                                           "auth_plugin": "ghost"})])
    assert result["result"] is False and "secret" not in result["comment"]
    converge(box, [("mysql_database.absent", ODD, {}), ("mysql_user.absent", ODD, {"host": "%"})],
             catalogs)


def grant(function, privileges, database, user="app", **more):
    return (function, "label",
            {"grant": privileges, "database": database, "user": user, **more})


def test_grants(box):
    def grants():
        return [line.split(" TO ")[0].removeprefix("GRANT ").replace('"', "`")
                for line in sorted(ask("show grants for app@localhost").splitlines())]

    ask(f"""create user app@localhost, admin@localhost, {QUOTED}@localhost; create database shop;
        create database {QUOTED}; create table {QUOTED}.{QUOTED} ({QUOTED} int);
        create table shop.t (a int, b int); create procedure shop.p() do 1;
        grant delete on shop.* to app@localhost; grant drop on a_b.* to app@localhost""")
    states = [
        grant(PRESENT, "select,  Insert", "shop.*", grant_option=True),
        grant(PRESENT, "update (a, B), update, select(a)", "shop.t"),
        grant(PRESENT, "select", "A_b.*", grant_option="False"),
        grant(PRESENT, "execute", "PROCEDURE shop.p"),
        grant(PRESENT, "replication client", "*.*"),
        grant(PRESENT, "all privileges", "`web\\_%%`.*", escape=False),
        grant(PRESENT, "ALL", "*.*", "admin", grant_option=True,
              ssl_option=[{"SSL": True}, {"subject": "/CN=it's"}]),
        grant(PRESENT, "ALL", f"{ODD}.*", ODD),
        grant(PRESENT, f"ALL, select ({QUOTED})", f"{ODD}.{ODD}", ODD)]
    changes = converge(box, states, catalogs)
    assert changes[0] == {"privileges": {"old": ["DELETE"],
                                         "new": ["DELETE", "SELECT", "INSERT", "GRANT OPTION"]}}
    assert {"SELECT, INSERT, DELETE ON `shop`.*", "SELECT, DROP ON `a\\_b`.*", "DROP ON `a_b`.*",
            "ALL PRIVILEGES ON `web\\_%`.*"} < set(grants())
    assert "GRANT ALL PRIVILEGES ON *.*" in ask("show grants for admin@localhost")

    ask("revoke grant option on shop.* from app@localhost; alter user admin@localhost require none")
    changes = converge(box, [states[0], states[6]], catalogs)
    assert changes[1] == {"require": {"old": "", "new": "SUBJECT '/CN=it''s'"}}
    converge(box, [grant(PRESENT, "select", "shop.*", revoke_first=True),
                   grant(ABSENT, "update", "shop.t"),
                   grant(ABSENT, "all", "a_b.*"),
                   grant(ABSENT, "all", "PROCEDURE shop.p"),
                   grant(ABSENT, "all", "`web\\_%`.*", escape=False),
                   grant(ABSENT, "all", "*.*", "admin", grant_option=True),
                   grant(ABSENT, "all", f"{ODD}.{ODD}", ODD)], catalogs)
    assert "SELECT ON `shop`.*" in grants() and len(grants()) == 3
    assert "UPDATE (`" in "".join(grants())

    ask("".join(f"create user u{n}@localhost; grant select on d{n}.* to u{n}@localhost;"
                for n in range(50)))
    commands = record(CLIENT)
    fifty = [grant(PRESENT, "select", f"d{n}.*", f"u{n}") for n in range(50)]
    unchanged(box, fifty + [grant(ABSENT, "all", "*.*", "ghost")])
    assert len(commands()) == 1
    results = apply(box, [
        fifty[0], ("cmd.run", f"{CLIENT} -e 'revoke select on d1.* from u1@localhost'", {}),
        fifty[1]])
    assert [bool(result["changes"]) for result in results] == [False, True, True]
    fail(box, [(*grant(PRESENT, "select", "shop.*", "ghost"), "there is no user ghost"),
               (*grant(PRESENT, "select", "shop"), "is not of the form"),
               (*grant(PRESENT, "select", "`shop`.*"), "needs escape: False"),
               (*grant(ABSENT, "select", "shop.`t`"), "needs escape: False"),
               (*grant(PRESENT, "select on *.* to x; --", "shop.*"), "has no privilege"),
               (*grant(PRESENT, "select (a", "shop.t"), "malformed"),
               (*grant(PRESENT, "select", "shop.ghost"), "doesn't exist"),
               (*grant(ABSENT, "super", "shop.*"), "has no privilege")])


def test_queries(box):
    ask("create database shop")
    box.tree({"seed.sql": b"\xef\xbb\xbfcreate table pets (name text); -- a comment;\r\n"
              b"DELIMITER //\r\ncreate procedure p() begin insert into pets values ('a;b');\r\n"
              b"select count(*) as n from pets; end//\r\ncall p()"})
    once = {"database": "shop", "overwrite": False}
    converge(box, [
        ("mysql_query.run_file", "seed", {"query_file": "salt://seed.sql", "output": "/w/seeded",
                                          **once}),
        ("mysql_query.run", "list", {"query": "select * from pets;", "output": "grain",
                                     "grain": "shop", "key": "pets", **once})],
        lambda: ask("show tables in shop"))
    assert Path("/w/seeded").read_text() == "n:1\n"
    assert box.call("grains.get", "shop:pets:results") == [{"name": "a;b"}]
    delete = {"database": "shop", "query": "delete from pets"}
    fail(box, [
        ("mysql_query.run", "q", {**delete, "database": "ghost"}, "there is no database ghost"),
        ("mysql_query.run", "q", {**delete, "query": "\\! touch /w/ran"}, "ERROR"),
        ("mysql_query.run", "q", {**delete, "output": "/w/no/dir"}, "no directory /w/no for"),
        ("mysql_query.run", "q", {**delete, "output": "/w"}, "the output /w is a directory"),
        ("mysql_query.run", "q", {**delete, "client_flags": ["ssl"]}, "client flag 'ssl'"),
        ("mysql_query.run_file", "q", {"database": "shop", "query_file": "/w/none"}, "/w/none")])
    assert ask("select * from shop.pets") == "a;b" and not Path("/w/ran").exists()

    write("/w/two.sql", "select 1 a; select 2 b;")
    call(box, [
        ("mysql.version()", ask("select version()")),
        ("mysql.status().Uptime is string", True),
        ("mysql.showvariables()[0] | sort", ["Value", "Variable_name"]),
        ("mysql.showglobal() | length > 100", True),
        ("""mysql.query('shop', "select '<&>' a, null a, 'NULL', ''").results""",
         [["<&>", None, "NULL", ""]]),
        ("mysql.query('shop', 'delete from pets -- all')['rows affected']", 1),
        ("mysql.query('shop', 'select * from pets')['rows returned']", 0),
        ("mysql.query('shop', 'create procedure q() begin do 1; do 2; end')['rows affected']", 0),
        ("mysql.file_query('shop', '/w/two.sql').results", [[["1"]], [["2"]]]),
        ("mysql.db_create('new')", True),
        ("mysql.db_create('new')", False),
        ("mysql.alter_db('new', 'ascii')", True),
        ("mysql.db_get('new')", {"character_set": "ascii", "collate": "ascii_general_ci"}),
        ("mysql.db_list() | select('eq', 'new') | list", ["new"]),
        ("mysql.db_tables('shop')", ["pets"]),
        ("mysql.db_remove('new')", True),
        ("mysql.db_exists('n_w')", False),
        ("mysql.user_create('ann', password='first one')", True),
        ("mysql.user_chpass('ann', password='second one')", True),
        ("mysql.user_exists('ann', password='first one')", False),
        ("mysql.user_exists(user='ann')", True),
        ("mysql.verify_login('ann', 'second one')", True),
        ("mysql.verify_login('ann', 'first one')", False),
        ("mysql.user_list() | selectattr('User', 'eq', 'ann') | list",
         [{"User": "ann", "Host": "localhost"}]),
        ("mysql.grant_add('select, insert', 'shop.*', 'ann')", True),
        ("mysql.grant_revoke('insert', 'shop.*', 'ann')", True),
        ("mysql.grant_exists('select', 'shop.*', 'ann')", True),
        ("mysql.grant_exists('insert', 'shop.*', 'ann')", False),
        ("mysql.user_grants('ann')[0]", "GRANT USAGE ON *.* TO `ann`@`localhost`"),
        ("mysql.user_remove('ann')", True),
        ("mysql.user_grants('ann')", False)])
