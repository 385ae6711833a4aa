import subprocess
from pathlib import Path

import pytest

from box import sh, write
from many_states import apply, call, converge, fail, record, unchanged

PRESENT, ABSENT = "postgres_privileges.present", "postgres_privileges.absent"
ODD = "-o'd\"d \\ :x;\n\\! é=1"
QUOTED = '"' + ODD.replace('"', '""') + '"'
SECRET = "-it's \"a\" \\ se:cret\nwith ü and more than the sixty-four bytes of a hash's block"


@pytest.fixture
def programs():
    """PostgreSQL's own psql starts much faster than Debian's wrapper."""
    folder = Path(sh("ls -d /usr/lib/postgresql/*/bin | sort -V | tail -1"))
    sh(f"ln -sf {folder}/psql /usr/bin/psql; install -d -o postgres /run/postgresql /srv/pg")
    return folder


@pytest.fixture
def server(programs):
    version = programs.parent.name
    sh(f"""pg_ctlcluster {version} main start -o '-c fsync=off -c ssl=off -c port=5432 \
        -c log_statement=all' --skip-systemctl-redirect""")
    return Path(f"/var/log/postgresql/postgresql-{version}-main.log")


def ask(sql, database="postgres"):
    return subprocess.run(["psql", "-XAtq", "-c", sql], user="postgres", cwd="/", check=True,
                          env={"PGDATABASE": database, "PATH": "/usr/bin"}, text=True,
                          stdout=subprocess.PIPE).stdout.removesuffix("\n")


def logs_in(role, password):
    return subprocess.run(["psql", "-Xwc", "", "-h", "127.0.0.1", "postgres"],
                          env={"PGUSER": role, "PGPASSWORD": password, "PATH": "/usr/bin"},
                          capture_output=True).returncode == 0


def roles():
    return ask("select * from pg_authid order by 1") + ask("table pg_auth_members")


def test_roles(box, server):
    commands = record("psql")
    states = [
        ("postgres_group.present", "a,team", {"createdb": True}),
        ("postgres_user.present", ODD, {"password": SECRET, "groups": ["a,team"], "superuser": True,
                                        "valid_until": "2090-01-02 03:04+02"}),
        ("postgres_user.present", "old", {"password": 1234, "encrypted": "md5", "inherit": False})]
    changes = converge(box, states, roles)
    assert changes[1]["password"] == {"old": None, "new": "**********"}
    assert logs_in(ODD, SECRET) and not logs_in(ODD, "other") and not logs_in("a,team", "")
    assert ask("select rolpassword = 'md5' || md5('1234old') from pg_authid "
               "where rolname = 'old'") == "t"
    unchanged(box, [("postgres_user.present", "old", {"password": "1234"}),
                    ("postgres_user.present", ODD, {"db_host": "127.0.0.1", "db_user": ODD,
                                                    "db_password": SECRET, "groups": []})])

    ask(f"""alter role "a,team" nocreatedb login; alter role old password '1234';
        alter role {QUOTED} password null valid until 'infinity'; revoke "a,team" from {QUOTED};
        grant pg_monitor to {QUOTED}""")
    changes = converge(box, states, roles)
    assert changes[0] == {"createdb": {"old": False, "new": True}}
    assert changes[1]["groups"] == {"old": ["pg_monitor"], "new": ["pg_monitor", "a,team"]}
    assert logs_in(ODD, SECRET)

    ask("create role admin login createrole password 'admin password'")
    as_admin = {"db_host": "127.0.0.1", "db_user": "admin", "db_password": "admin password"}
    refresh = ("postgres_user.present", "old", {"password": "fresh one", "refresh_password": True})
    assert all(result["result"] and result["changes"]
               for result in apply(box, [(*refresh[:2], {**refresh[2], **as_admin}), refresh]))
    assert logs_in("old", "fresh one")
    assert not any(word in server.read_text() + str(commands()) for word in ["se:cret", "fresh"])

    before = roles()
    fail(box, [
        ("postgres_user.present", "new", {"groups": "ghost"}, 'role "ghost" does not exist'),
        ("postgres_user.present", "n" * 64, {}, "1 to 63 bytes"),
        ("postgres_user.present", "new", {"superuser": "False"}, "must be True or False"),
        ("postgres_user.present", "new", {"password": "cafe\u0301"}, "give its hash"),
        ("postgres_user.present", "old", {"password": "fresh one", **as_admin}, "pg_authid"),
        ("postgres_group.present", "new", {"encrypted": "rot13"}, "encrypted must be"),
        ("postgres_group.absent", "old", {**as_admin, "db_password": "wrong"}, "authentication"),
        ("postgres_user.absent", "postgres", {}, "cannot be dropped")])
    assert roles() == before
    converge(box, [("postgres_user.absent", ODD, {}), ("postgres_group.absent", "a,team", {}),
                   ("postgres_user.present", "old", {"password": False})], roles)
    assert not logs_in("old", "fresh one")


def test_databases_and_what_they_hold(box, server):
    def catalogs():
        return ask("select datname, datdba from pg_database") + ask("table pg_tablespace")

    ask("create role ann; create role bob")
    sh("install -d -o postgres '/srv/a space'")
    inside = {"maintenance_db": ODD}
    states = [
        ("postgres_tablespace.present", ODD, {"directory": "/srv/a space/", "owner": "ann",
                                              "options": {"seq_page_cost": 1.5}}),
        ("postgres_database.present", ODD, {
            "owner": "ann", "owner_recurse": True, "template": "template0", "tablespace": ODD,
            "encoding": "iso-8859-1", "lc_collate": "C", "lc_ctype": "C"}),
        ("postgres_schema.present", ODD, {"dbname": ODD, "owner": "ann"}),
        ("postgres_extension.present", "hstore", {"schema": ODD, "ext_version": "1.7", **inside})]
    converge(box, states, catalogs)

    ask(f"alter database {QUOTED} owner to bob")
    ask(f"alter tablespace {QUOTED} set (seq_page_cost = 2, random_page_cost = 3)")
    ask("""create table t (id serial, h text); create function f() returns int return 1;
        alter extension hstore set schema public; alter table t add tags hstore""", ODD)
    changes = converge(box, [states[0], states[1], states[3]], catalogs)
    assert changes[0]["options"]["new"] == {"seq_page_cost": 1.5, "random_page_cost": "3"}
    assert changes[1] == {"owner": {"old": "bob", "new": "ann"}}
    assert ask("""select relname from pg_class where relowner = 'ann'::regrole and relkind in
        ('r', 'S') union select proname from pg_proc where proowner = 'ann'::regrole order by 1""",
               ODD).split() == ["f", "t", "t_id_seq"]

    fail(box, [
        ("postgres_database.present", ODD, {"encoding": "UTF8"}, "cannot be changed"),
        ("postgres_database.absent", "template1", {}, "cannot drop a template"),
        ("postgres_tablespace.present", ODD, {"directory": "/srv/pg"}, "cannot be changed"),
        ("postgres_tablespace.absent", ODD, {}, "is not empty"),
        ("postgres_schema.present", "s", {"dbname": "ghost"}, "does not exist"),
        ("postgres_schema.absent", ODD, {"dbname": ODD}, "depend on it"),
        ("postgres_extension.present", "ghost", inside, "ghost"),
        ("postgres_extension.absent", "hstore", inside, "column tags of table t depends"),
        ("postgres_language.present", "ghost", inside, "ghost"),
        ("postgres_language.absent", "sql", inside, "cannot drop")])
    converge(box, [("postgres_language.absent", "plpgsql", inside),
                   ("postgres_schema.present", ODD, {"dbname": ODD, "owner": "bob"}),
                   ("postgres_extension.present", "hstore", {"ext_version": 1.8, **inside})],
             catalogs)
    converge(box, [("postgres_language.present", "plpgsql", inside)], catalogs)
    box.spawn("psql", "-c", "select pg_sleep(600)", user="postgres", cwd="/",
              env={"PGDATABASE": ODD, "PATH": "/usr/bin"})
    converge(box, [("postgres_extension.absent", "hstore", {"cascade": True, **inside}),
                   ("postgres_schema.absent", ODD, {"dbname": ODD}),
                   ("postgres_database.absent", ODD, {}),
                   ("postgres_tablespace.absent", ODD, {})], catalogs)


def grant(function, role, kind, name, privileges=None, **more):
    return (function, role,
            {"object_type": kind, "object_name": name, "privileges": privileges, **more})


def test_privileges(box, server):
    def acl(table):
        return ask(f"select relacl[2:] from pg_class where relname = '{table}'")

    def acls():
        return ask("select relacl from pg_class") + roles()

    ask(f"""create role app; create role {QUOTED}; create schema {QUOTED}; create sequence s;
        create table {QUOTED}.{QUOTED} (); create function {QUOTED}.{QUOTED}(int, text) returns int
        return 1; create function add(int, int) returns int return 1;"""
        + "".join(f"create table t{n} ();" for n in range(50)) + "grant delete on t0 to app")
    states = [
        grant(PRESENT, "app", "table", "t0", ["insert"], grant_option=True),
        grant(PRESENT, "app", "table", "ALL", "SELECT, update"),
        grant(PRESENT, ODD, "table", ODD, ["ALL"], prepend=ODD),
        grant(PRESENT, ODD, "function", f"{QUOTED}(int, text)", ["EXECUTE"], prepend=ODD),
        grant(PRESENT, ODD, "schema", ODD, ["USAGE"]),
        grant(PRESENT, "app", "group", ODD, grant_option=True),
        grant(PRESENT, "app", "sequence", "s", ["ALL"]),
        grant(PRESENT, "app", "tablespace", "pg_default", ["CREATE"]),
        grant(PRESENT, "app", "language", "plpgsql", ["USAGE"]),
        grant(ABSENT, "PUBLIC", "function", "add(integer,integer)", ["ALL"]),
        grant(ABSENT, "public", "database", "postgres", ["TEMPORARY"])]
    changes = converge(box, states, acls)
    assert changes[0] == {"privileges": {"old": ["DELETE"],
                                         "new": ["INSERT WITH GRANT OPTION", "DELETE"]}}
    assert (acl("t0"), acl("t49")) == ("{app=a*rwd/postgres}", "{app=rw/postgres}")
    ask("revoke grant option for insert on t0 from app; revoke update on t7 from app")
    converge(box, states[:2], acls)
    converge(box, [grant(ABSENT, "app", "table", "ALL", ["UPDATE", "DELETE"]),
                   grant(ABSENT, "app", "group", ODD)], acls)
    assert acl("t0") == "{app=a*r/postgres}"

    commands = record("psql")
    fifty = [grant(PRESENT, "app", "table", f"t{n}", ["SELECT"]) for n in range(50)]
    unchanged(box, fifty)
    assert len(commands()) == 1
    revoke = "psql -c 'revoke select on t{} from app'"
    results = apply(box, [
        fifty[0], ("cmd.run", revoke.format(1), {"runas": "postgres"}), fifty[1], fifty[0],
        ("test.nop", "a condition", {"onlyif": revoke.format(2), "runas": "postgres"}), fifty[2]])
    assert [bool(result["changes"]) for result in results] == [0, 1, 1, 0, 0, 1]

    unchanged(box, [grant(ABSENT, "app", "table", "ghost", ["ALL"]),
                    grant(ABSENT, "app", "table", "t0", ["ALL"], maintenance_db="ghost")])
    fail(box, [(*grant(PRESENT, "app", "table", "ghost", ["ALL"]), "there is no table ghost"),
               (*grant(PRESENT, "ghost", "table", "t0", ["ALL"]), '"ghost" does not exist'),
               (*grant(PRESENT, "app", "table", "t0", ["ALL; --"]), "has no privilege"),
               (*grant(PRESENT, "app", "table", "t0"), "no privileges are named"),
               (*grant(ABSENT, "app", "view", "t0", ["ALL"]), "is none of table")])


def test_functions(box, server):
    sh("install -d -o postgres /srv/space")
    call(box, [
        ("postgres.version()", ask("show server_version")),
        ("postgres.group_create('team')", True),
        ("postgres.group_update('team', createdb=True)", True),
        ("postgres.user_create('ann', rolepassword='a secret', groups='team')", True),
        ("postgres.user_create('ann')", False),
        ("postgres.user_update('ann', connlimit=3)", True),
        ("postgres.user_update('ghost', login=True)", False),
        ("postgres.user_exists('ann')", True),
        ("postgres.role_get('ann').connections", 3),
        ("postgres.role_get('ghost')", None),
        ("postgres.user_list(return_password=True).ann.password[:5]", "SCRAM"),
        ("postgres.db_create('shop', owner='ann')", True),
        ("postgres.db_alter('shop', owner='team')", True),
        ("postgres.db_list().shop.Owner", "team"),
        ("postgres.schema_create('shop', 'sales', 'ann')", True),
        ("postgres.schema_get('shop', 'sales')", {"owner": "ann", "acl": ""}),
        ("postgres.schema_list('shop').public.acl != ''", True),
        ("postgres.privileges_grant('team', 'sales', 'schema', 'usage', maintenance_db='shop')",
         True),
        ("postgres.privileges_list('sales', 'schema', maintenance_db='shop').team",
         {"USAGE": False}),
        ("postgres.privileges_list('team', 'group')", {"ann": False}),
        ("postgres.has_privileges('ann', 'team', 'group')", True),
        ("postgres.privileges_revoke('ann', 'team', 'group')", True),
        ("postgres.has_privileges('ann', 'team', 'group')", False),
        ("postgres.schema_remove('shop', 'sales')", True),
        ("postgres.schema_exists('shop', 'sales')", False),
        ("postgres.available_extensions().ltree.name", "ltree"),
        ("postgres.is_available_extension('ghost')", False),
        ("postgres.create_extension('ltree')", True),
        ("postgres.installed_extensions().ltree.schema_name", "public"),
        ("postgres.drop_extension('ltree')", True),
        ("postgres.is_installed_extension('ltree')", False),
        ("postgres.language_remove('plpgsql', 'shop')", True),
        ("postgres.language_exists('plpgsql', 'shop')", False),
        ("postgres.language_create('plpgsql', 'shop')", True),
        ("postgres.language_list('shop').plpgsql", "plpgsql"),
        ("postgres.tablespace_create('fast', '/srv/space')", True),
        ("postgres.tablespace_list().fast.Location", "/srv/space"),
        ("postgres.tablespace_remove('fast')", True),
        ("postgres.tablespace_exists('fast')", False),
        (r"""postgres.psql_query('select $$a,"b"\n\\! :USER$$ a, null b, $$$$ c -- end')""",
         [{"a": 'a,"b"\n\\! :USER', "b": "", "c": ""}]),
        ("postgres.psql_query('select null a;', write=True)", [{"a": ""}]),
        ("postgres.db_remove('shop')", True),
        ("postgres.db_exists('shop')", False),
        ("postgres.user_remove('ann')", True),
        ("postgres.group_remove('team')", True),
        ("postgres.group_remove('team')", False)])
    run = box.local("postgres.psql_query", "select ghost")
    assert run.status != 0 and '"ghost" does not exist' in run.value


def test_clusters_and_data_directories(box, programs):
    def clusters():
        return sh("pg_lsclusters; ls /srv/pg")

    version = programs.parent.name
    box.configure(**{"postgres.bins_dir": str(programs), "postgres.port": 5544})
    write("/etc/postgresql-common/createcluster.conf", "initdb_options = '--no-sync'\n")
    user = ("postgres_user.present", "ann", {})
    assert apply(box, [user], test=True)[0]["result"] is False
    converge(box, [
        ("postgres_cluster.absent", "main", {"version": version}),
        ("postgres_cluster.present", "second", {
            "version": version, "port": 5544, "datadir": "/srv/pg/a b/", "data_checksums": True,
            "wal_segsize": 1, "allow_group_access": True}),
        ("postgres_initdb.present", "/srv/pg/own", {"user": "admin", "password": "it's a secret"}),
        ("cmd.run", f"pg_ctlcluster {version} second start",
         {"creates": "/srv/pg/a b/postmaster.pid"}),
        user], clusters)
    assert sh("cd /; runuser -u postgres -- psql -Atp 5544 -c 'show data_checksums'") == "on"
    fail(box, [
        ("postgres_cluster.present", "second", {"version": version, "port": 1}, "has port 5544"),
        ("postgres_cluster.absent", "--stop", {"version": version}, "is not valid"),
        ("postgres_initdb.present", "/srv/pg", {"auth": "peer"}, "is not empty"),
        ("postgres_initdb.present", "/srv/pg/new", {"password": "two\nlines"}, "single line")])
    call(box, [
        (f"postgres.cluster_list(verbose=True)['{version}/second'].datadir", "/srv/pg/a b"),
        (f"postgres.cluster_create({version}, 'second')", False),
        (f"postgres.cluster_remove({version}, 'second', stop=True)", True),
        (f"postgres.cluster_exists({version}, 'second')", False),
        ("postgres.datadir_exists('/srv/pg/own')", True),
        ("postgres.datadir_init('/srv/pg/own')", False)])
    sh(f"cd /; runuser -u postgres -- {programs}/pg_ctl start -sD /srv/pg/own -l /srv/pg/log "
       "-o '-p 5432'")
    assert logs_in("admin", "it's a secret")


def test_grants_on_columns_and_in_a_missing_schema(box, server):
    ask("create role old; create table orders (id int); grant select (id) on orders to old")
    box.converge(ABSENT, "old", object_type="table", object_name="orders", privileges=["ALL"])
    assert ask("select has_any_column_privilege('old', 'orders', 'select')") == "f"
    assert "no schema typo" in box.fails(
        PRESENT, "old", object_type="table", object_name="ALL", privileges=["ALL"], prepend="typo")
