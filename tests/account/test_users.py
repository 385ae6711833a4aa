"""Users, groups and passwords, with the shadow project's tools and with BusyBox's."""
import os
import shutil
from pathlib import Path

import pytest

from box import sh, write

STAND_IN = Path(__file__).with_name("busybox-stand-in")
SHADOW_TOOLS = "useradd userdel usermod groupadd groupdel groupmod gpasswd chage chpasswd".split()
APPLETS = ["adduser", "deluser", "addgroup", "delgroup"]
# The first example in the specification of SHA-crypt.
HASH = ("$6$saltstring$svn8UoSVapNtMuq1ukKS4tPQd8iKwSMHWjl/O817G3uBnIFNjnQJuesI68u4OTLiBFdcbYEdFC"
        "oEOfaS35inz1")


def remove_programs(*names):
    for name in names:
        for folder in os.get_exec_path():
            Path(folder, name).unlink(missing_ok=True)


@pytest.fixture(params=["shadow", "busybox"])
def tools(request, box):
    sh("groupadd -g 4201 devs; groupadd -g 4202 ops; useradd -m -u 4101 -G devs grace")
    if request.param == "busybox":
        sh("mkdir /opt/shadow; cd /usr/sbin; cp useradd userdel groupadd groupdel /opt/shadow")
        remove_programs(*SHADOW_TOOLS, *APPLETS)
        for name in APPLETS:
            os.symlink(STAND_IN, f"/usr/sbin/{name}")


def databases():
    return sh("cat /etc/passwd /etc/group /etc/shadow; ls -R /home /w")


def entry(database, name):
    return sh(f"getent {database} {name}", check=False).split(":")


def groups(name):
    return sorted(sh(f"id -Gn {name}").split())


def converge(box, function, name, **arguments):
    return box.converge(function, name, watch=databases, **arguments)


def test_new_user(box, tools):
    changes = converge(box, "user.present", "ada", uid=4100, gid="devs", groups=["ops"],
                       optional_groups=["users", "nothing"], home="/w/ada", shell="/bin/dash",
                       fullname="Ada King", roomnumber=12, password=HASH, maxdays=90,
                       expire="2040-01-01")
    assert entry("passwd", "ada") == ["ada", "x", "4100", "4201", "Ada King,12", "/w/ada",
                                      "/bin/dash"]
    assert groups("ada") == changes["groups"] == ["devs", "ops", "users"]
    shadow = entry("shadow", "ada")
    assert (shadow[1], shadow[4], shadow[7]) == (HASH, "90", "25567")
    assert changes["password"] == "XXX-REDACTED-XXX"
    assert sh("stat -c %U:%G /w/ada") == "ada:devs"


def test_system_user_without_a_home(box, tools):
    converge(box, "user.present", "app", system=True, createhome=False, home="/w/app")
    assert int(entry("passwd", "app")[2]) < 1000
    assert groups("app") == ["app"] and not Path("/w/app").exists()


def test_existing_user_is_changed(box, tools):
    changes = converge(box, "user.present", "grace", shell="/bin/dash", workphone="555",
                       home="/w/new/grace", groups=["ops"], password=HASH, date=19000, warndays=3)
    assert changes == {"shell": "/bin/dash", "workphone": "555", "home": "/w/new/grace",
                       "groups": ["grace", "ops"], "passwd": "XXX-REDACTED-XXX", "lstchg": 19000,
                       "warn": 3}
    assert sh("stat -c %U /w/new /w/new/grace") == "root\ngrace" and Path("/home/grace").is_dir()
    converge(box, "user.present", "grace", groups=["devs"], remove_groups=False)
    assert groups("grace") == ["devs", "grace", "ops"]


def test_ids_change_only_if_allowed(box, tools):
    assert "allow_uid_change" in box.fails("user.present", "grace", uid=4111)
    assert "allow_gid_change" in box.fails("user.present", "grace", gid="ops")
    box.fails("user.present", "grace", uid=1, allow_uid_change=True)
    converge(box, "user.present", "grace", uid=4111, gid=4202, allow_uid_change=True,
             allow_gid_change=True)
    assert entry("passwd", "grace")[2:4] == ["4111", "4202"]


def test_passwords(box, tools):
    assert "let anyone in" in box.fails("user.present", "grace", password_lock=False)
    converge(box, "user.present", "grace", password=HASH, password_lock=True)
    assert entry("shadow", "grace")[1] == "!" + HASH
    converge(box, "user.present", "grace", password_lock=False)
    assert not box.state("user.present", "grace", password="x", enforce_password=False)["changes"]
    assert not box.state("user.present", "grace", password="Hello world!",
                         hash_password=True)["changes"]
    converge(box, "user.present", "grace", password="another", hash_password=True)
    assert entry("shadow", "grace")[1] == sh("openssl passwd -6 -salt saltstring another")
    converge(box, "user.present", "grace", empty_password=True)
    assert entry("shadow", "grace")[1] == ""


def test_groups(box, tools):
    assert converge(box, "group.present", "web", gid=4203, addusers=["grace"]) == {
        "name": "web", "passwd": "x", "gid": 4203, "members": ["grace"]}
    converge(box, "group.present", "web", gid=4204, addusers=["daemon"], delusers=["grace"])
    assert entry("group", "web")[2:] == ["4204", "daemon"]
    converge(box, "group.present", "web", members=[])
    converge(box, "group.present", "twin", gid=4204, non_unique=True)
    assert converge(box, "group.absent", "web") == {"web": ""}
    box.fails("group.present", "thief", gid=4201)
    box.fails("group.absent", "grace")
    box.fails("group.present", "devs", addusers=["nobody-here"], delusers=["grace"])
    assert entry("group", "devs")[3] == "" and entry("group", "thief") == [""]


def test_user_is_removed(box, tools):
    assert converge(box, "user.absent", "grace", purge=True) == {
        "grace": "removed", "grace group": "removed"}
    assert "grace" not in databases()


def test_functions(box, tools):
    for call in ["user.add ada 4100 groups=devs,ops fullname=Ada", "user.chshell ada /bin/dash",
                 "user.chother ada x,y", "user.chhome ada /w/ada persist=True",
                 "user.rename ada eve", "group.deluser ops eve", "group.chgid ada 4300",
                 "shadow.set_expire eve 2040-01-01", "shadow.set_password eve x",
                 "shadow.lock_password eve"]:
        assert box.call(*call.split()) is True
    assert box.call("user.info", "eve") == {
        "name": "eve", "passwd": "x", "uid": 4100, "gid": 4300, "groups": ["ada", "devs"],
        "home": "/w/ada", "shell": "/bin/dash", "fullname": "Ada", "roomnumber": "",
        "workphone": "", "homephone": "", "other": "x,y"}
    shadow = box.call("shadow.info", "eve")
    assert (shadow["passwd"], shadow["expire"], shadow["inact"]) == ("!x", 25567, -1)
    assert box.call("user.primary_group", "eve") == "ada" and Path("/w/ada").is_dir()
    assert box.call("user.info", "4100") == box.call("group.info", "nothing") == {}
    failed = box.local("user.add", "eve")
    assert failed.status != 0 and failed.value is False and "eve" in failed.stderr


def test_bad_input_changes_nothing(box):
    before = databases()
    for name, arguments, complaint in [
            ("-r", {}, "not the name"),
            ("ada", {"password": "x\nroot:x"}, "line break"),
            ("ada", {"fullname": "King, Ada"}, "comma"),
            ("ada", {"groups": ["nothing"]}, "do not exist: nothing"),
            ("ada", {"expire": "2040-02-30"}, "neither a number")]:
        assert complaint in box.fails("user.present", name, **arguments)
    assert "combined" in box.fails("group.present", "web", members=["root"], addusers=["bin"])
    assert databases() == before


def test_dry_run_counts_on_a_group_that_it_would_add(box):
    states = box.apply("""
        web: group.present
        ada: {user.present: [groups: [web]]}
        eve: {user.present: [groups: [wbe]]}""", "test=True").states
    assert [state["result"] for state in states.values()] == [None] * 3
    assert ["have to exist" in state["comment"] for state in states.values()] == [
        False, False, True]


def test_no_secret_reaches_a_command_line_or_the_output(box):
    for name in [*SHADOW_TOOLS, "openssl"]:
        write(f"/usr/local/sbin/{name}", f"""
            #!/bin/sh
            echo {name} "$@" >>/w/commands
            exec {shutil.which(name)} "$@"
            """).chmod(0o755)
    result = box.state("user.present", "ada", password="hunter2", hash_password=True)
    seen = Path("/w/commands").read_text() + str(result)
    assert "chpasswd" in seen
    assert "hunter2" not in seen and entry("shadow", "ada")[1].split("$")[3] not in seen


def test_any_of_three_programs_can_hash(box):
    os.symlink(shutil.which("busybox"), "/usr/local/bin/mkpasswd")
    for program in ["openssl", "perl", "mkpasswd"]:
        assert box.call("shadow.gen_password", "Hello world!", "saltstring") == HASH
        remove_programs(program)
    assert "needs openssl" in box.local("shadow.gen_password", "x").said


def test_accounts_below_another_root(box):
    sh("mkdir /w/etc; cd /etc; cp -p passwd group shadow gshadow login.defs /w/etc")
    assert box.call("user.add", "ada", "createhome=False", "root=/w") is True
    assert box.call("user.list_groups", "ada", "root=/w") == ["ada"]
    assert "ada" not in box.call("user.list_users")


def test_purge_takes_nothing_of_others(box, tools):
    sh("""
        cd /w; mkdir -p mounted/data shared/eve system volume; touch volume/file
        mount --bind volume mounted/data; chown 4301 mounted; chown 4302 shared
        echo mounted:x:4301:100::/w/mounted:/bin/sh >>/etc/passwd
        echo shared:x:4302:100::/w/shared:/bin/sh >>/etc/passwd
        echo eve:x:4303:100::/w/shared/eve:/bin/sh >>/etc/passwd
        echo app:x:4304:100::/w/system:/bin/sh >>/etc/passwd""")
    before = databases()
    sls = "".join(f"{name}: {{user.absent: [purge: True, force: True]}}\n"
                  for name in ["mounted", "shared", "app"])
    for test in [True, False]:
        states = box.apply(sls, f"test={test}").states
        assert [state["result"] for state in states.values()] == [False] * 3
    assert "/w/mounted/data" in states["mounted"]["comment"]
    assert "'eve'" in states["shared"]["comment"]
    assert "does not belong" in states["app"]["comment"]
    assert box.local("user.delete", "mounted", "remove=True").value is False
    assert box.local("user.chhome", "shared", "/w/moved", "persist=True").value is False
    assert databases() == before


def test_force_keeps_a_group_that_another_user_needs(box):
    sh("useradd ada; useradd -N -g ada eve")
    assert converge(box, "user.absent", "ada", force=True) == {"ada": "removed"}
    assert groups("eve") == ["ada"]


def test_a_missing_home_is_a_change(box):
    sh("useradd -M -d /w/ada ada")
    assert converge(box, "user.present", "ada") == {"home": "/w/ada"}


def test_unreadable_accounts_are_not_absent(box):
    sh("mkdir -p /w/etc/shadow; cp /etc/passwd /etc/group /w/etc")
    assert "/w/etc/shadow" in box.local("shadow.info", "root", "root=/w").said
    sh("rm /w/etc/passwd; mkdir /w/etc/passwd")
    for call in [["user.info", "root"], ["user.list_users"], ["group.getent"]]:
        run = box.local(*call, "root=/w")
        assert run.status != 0 and "/w/etc/passwd" in run.said


def test_further_functions(box):
    calls = [
        ("group.add", "web", 4200), ("user.add", "ada"), ("user.add", "eve"),
        ("user.chuid", "ada", 4100), ("user.chgid", "ada", 4200),
        ("user.chgroups", "ada", "users"), ("user.chfullname", "ada", "Ada"),
        ("user.chroomnumber", "ada", "1"), ("user.chworkphone", "ada", "2"),
        ("user.chhomephone", "ada", "3"), ("group.members", "web", "daemon"),
        ("group.adduser", "web", "bin"), ("group.add", "gone"), ("group.delete", "gone"),
        ("shadow.set_password", "ada", "!x"), ("shadow.unlock_password", "ada"),
        ("shadow.set_date", "ada", 19000), ("shadow.set_mindays", "ada", 1),
        ("shadow.set_maxdays", "ada", 2), ("shadow.set_warndays", "ada", 3),
        ("shadow.set_inactdays", "ada", 4), ("shadow.del_password", "daemon"),
        ("user.delete", "eve", True)]
    questions = ["salt['shadow.default_hash']()", "'ada' in salt['shadow.list_users']()",
                 "(salt['user.getent']() | last).uid", "(salt['group.getent']() | first).name"]
    answers = box.render(" ".join(
        "{{ %s }}" % call for call in [*(f"salt['{name}'](*{rest})" for name, *rest in calls),
                                       *questions]))
    assert answers.split() == ["True"] * len(calls) + ["!", "True", "4100", "root"]
    assert entry("passwd", "ada")[2:5] == ["4100", "4200", "Ada,1,2,3"]
    assert entry("shadow", "ada")[1:7] == ["x", "19000", "1", "2", "3", "4"]
    assert groups("ada") == ["users", "web"] and entry("group", "web")[3] == "daemon,bin"
    assert entry("shadow", "daemon")[1] == "" and entry("group", "gone") == [""]
    assert entry("passwd", "eve") == [""] and not Path("/home/eve").exists()


def test_a_getent_that_fails_is_not_taken_for_a_missing_account(box):
    getent = write("/usr/local/bin/getent", "#!/bin/sh\necho no directory >&2; exit 1\n")
    getent.chmod(0o755)
    run = box.apply("""
        ghost: user.absent
        ghosts: group.absent
        twin: user.present
        /w/owned: {file.managed: [user: ghost]}
        root: user.present""")
    asked = box.local("user.info", "ghost")
    getent.unlink()
    *doubtful, local = run.states.values()
    for state in doubtful:
        assert state["result"] is False and "no directory" in state["comment"], state
        assert not state["changes"]
    assert local["result"] is True and "no directory" in asked.value
    assert box.call("user.info", "twin") == {}


def test_persist_home(box, tools):
    write("/home/grace/note", "kept")
    assert "/w exists" in box.fails("user.present", "grace", home="/w", persist_home=True)
    converge(box, "user.present", "grace", home="/w/homes/grace", persist_home=True)
    assert Path("/w/homes/grace/note").read_text() == "kept" and not Path("/home/grace").exists()


def test_local_accounts_beside_those_of_a_directory(box):
    write("/usr/local/bin/getent", """
        #!/bin/sh
        /usr/bin/getent "$@" || case "$*" in
        'passwd ada') echo ada:x:7000:7000::/net/ada:/bin/sh ;;
        'group staff7') echo staff7:x:7000: ;;
        *) exit 2 ;;
        esac""").chmod(0o755)
    remove_programs("useradd", "groupadd")  # they would refuse names that a real directory has
    converge(box, "group.present", "staff7", gid=4300, local=True)
    converge(box, "user.present", "ada", uid=4100, gid="staff7", groups=["users"], local=True)
    assert sh("grep ^ada: /etc/passwd").startswith("ada:x:4100:4300::/home/ada:")
    converge(box, "user.absent", "ada", local=True, purge=True)
    converge(box, "group.absent", "staff7", local=True)
    assert "ada" not in databases() and "staff7" not in databases()


def test_with_the_limits_of_shadow_4_20(box):
    write("/usr/local/sbin/chage", """
        #!/bin/sh
        case $1 in
        --help) /usr/bin/chage --help | grep -v mindays ;;
        -m) exit 2 ;;
        *) exec /usr/bin/chage "$@" ;;
        esac""").chmod(0o755)
    write("/usr/local/sbin/chpasswd", """
        #!/bin/sh
        line=$(grep ':!\\?[$]6[$]') && echo "$line" | /usr/sbin/chpasswd "$@"
        """).chmod(0o755)
    sh("sed -i /^PASS_MIN_DAYS/d /etc/login.defs")
    assert "4.20" in box.fails("user.present", "ada", mindays=7)
    assert entry("passwd", "ada") == [""]
    for password in "!!", "*LK*", HASH:
        converge(box, "user.present", "ada", password=password, mindays=0, maxdays=9)
        assert entry("shadow", "ada")[1] == password
