"""cron.*, with the real crontab."""
import pytest

from box import sh, write
from system.support import stand_in

MARKER = "# Lines below here are managed by Salt, do not edit"


@pytest.fixture(autouse=True)
def no_crontabs(box):
    sh("rm -f /var/spool/cron/crontabs/* /etc/cron.allow /etc/cron.deny")


def tab(user="root"):
    return sh(f"crontab -l -u {user}", check=False).splitlines()


def install(*lines):
    write("/run/tab", "".join(line + "\n" for line in lines).encode())
    sh("crontab /run/tab")


def test_an_entry_is_added_updated_and_removed(box):
    job = {"identifier": "backup", "watch": tab}
    assert box.converge("cron.present", "/bin/a", minute=0, comment="Two\nlines", **job) == {
        "root": "/bin/a"}
    box.converge("cron.present", "/bin/b", dayweek="MON", commented=True, **job)
    assert tab() == [MARKER, "# Two", "# lines SALT_CRON_IDENTIFIER:backup",
                     "#DISABLED#* * * * mon /bin/b"]
    box.converge("cron.present", "/bin/b  -x", special="@reboot", **job)
    assert tab()[-1] == "@reboot /bin/b  -x"
    box.converge("cron.absent", "anything", special="@reboot", comment="Two\nlines", **job)
    assert tab() == [MARKER]


def test_a_crontab_from_salt_is_left_alone(box):
    lines = ["MAILTO=me", MARKER, "N=5", "1 2 * * * /bin/old",
             "# Note SALT_CRON_IDENTIFIER:7", "17 * * * * /bin/seven"]
    install(*lines)
    states = box.apply("""
        N: {cron.env_present: [value: 5]}
        /bin/old: {cron.present: [minute: 1, hour: 2, identifier: null]}
        /bin/seven: {cron.present: [minute: random, identifier: 7]}""").states
    assert [(state["result"], state["changes"]) for state in states.values()] == [(True, {})] * 3
    assert tab() == lines


def test_other_lines_survive_on_both_sides_of_the_marker(box):
    install("17   4 * * *  /bin/mine", "", MARKER, "1\t2\t*\t*\t*\t/bin/tabs", "# a last word")
    box.converge("cron.present", "/bin/new", watch=tab)
    assert tab() == ["17   4 * * *  /bin/mine", "", MARKER, "1\t2\t*\t*\t*\t/bin/tabs",
                     "# a last word", "# SALT_CRON_IDENTIFIER:/bin/new", "* * * * * /bin/new"]


def test_random_times_are_picked_once(box):
    box.converge("cron.present", "/bin/a", minute="random", hour="8:11", watch=tab)
    minute, hour = tab()[-1].split()[:2]
    assert 0 <= int(minute) < 60 and 8 <= int(hour) <= 11


def test_variables_of_another_user(box):
    sh("useradd ada")
    ada = {"user": "ada", "watch": lambda: tab("ada")}
    assert box.converge("cron.env_present", "MAILTO", **ada) == {"ada": "MAILTO"}
    box.converge("cron.env_present", "A", value="b c", **ada)
    assert tab("ada") == [MARKER, 'MAILTO=""', "A=b c"]
    box.converge("cron.env_absent", "MAILTO", **ada)
    assert tab("ada") == [MARKER, "A=b c"]


def test_bad_input_loses_nothing(box):
    install("1 1 * * * /bin/mine")
    assert "bad minute" in box.fails("cron.present", "/bin/a", minute=99)
    assert "single line" in box.fails("cron.present", "/bin/a\n* * * * * /bin/b")
    assert "single line" in box.fails("cron.present", "/bin/a", identifier="a\nb")
    assert "not valid as hour" in box.fails("cron.present", "/bin/a", hour="* * * * /bin/b")
    assert "single line" in box.fails("cron.env_present", "A", value="b\nC=d")
    assert "no user 'nobody-here'" in box.fails("cron.present", "/bin/a", user="nobody-here")
    assert tab() == ["1 1 * * * /bin/mine"]


def test_a_crontab_that_cannot_be_read_is_not_replaced(box):
    stand_in("crontab", "echo 'Input/output error' >&2; exit 1")
    assert "Input/output error" in box.fails("cron.present", "/bin/a")
    assert sh("cat /run/calls") == "crontab -u root -l"


def test_a_whole_crontab(box):
    box.tree({"tab": "1 1 * * * {{ what }}\n", "bad": "99 1 * * * /bin/a\n"})
    changes = box.converge("cron.file", "salt://tab", template="jinja", replace=False,
                           context={"what": "/bin/a"}, watch=tab)
    assert "+1 1 * * * /bin/a" in changes["diff"]
    assert "bad minute" in box.fails("cron.file", "salt://bad")
    assert "salt://missing" in box.fails("cron.file", "salt://missing", test=True)
    assert tab() == ["1 1 * * * /bin/a"]


def test_the_old_crontab_is_backed_up(box):
    install("1 1 * * * /bin/old")
    write("/w/tab", "2 2 * * * /bin/new\n")
    box.converge("cron.file", "/w/tab", backup="minion", watch=tab)
    assert sh("find /var/cache/salt/minion/file_backup -name 'crontab-root_*' | xargs cat") == (
        "1 1 * * * /bin/old")


def test_functions(box):
    assert box.call("cron.set_job", "root", "1", "2", "3", "4", "5", "/bin/a") == "new"
    assert box.call("cron.set_special", "root", "@daily", "/bin/b", "identifier=b") == "new"
    special = {"spec": "@daily", "cmd": "/bin/b", "identifier": "b", "comment": "",
               "commented": False}
    assert box.call("cron.get_entry", "root", "b") == special
    assert box.call("cron.rm_job", "root", "/bin/a", "minute=9") == "absent"
    assert box.call("cron.rm_job", "root", "/bin/a", "minute=1") == "removed"
    assert box.call("cron.list_tab", "root") == {"pre": [], "crons": [], "special": [special],
                                                 "env": []}
    assert box.call("cron.raw_cron", "root").splitlines() == tab()


def test_absent_goes_by_the_identifier_whatever_the_time(box):
    install(MARKER, "# SALT_CRON_IDENTIFIER:a", "@reboot /bin/a", "# SALT_CRON_IDENTIFIER:b",
            "1 1 * * * /bin/b", "# SALT_CRON_IDENTIFIER:b", "@daily /bin/b")
    box.converge("cron.absent", "/bin/a", identifier="a", watch=tab)
    box.converge("cron.absent", "/bin/b", identifier="b", special="@hourly", watch=tab)
    assert tab() == [MARKER]


def test_an_identifier_does_not_pass_to_the_next_entry(box):
    lines = [MARKER, "# SALT_CRON_IDENTIFIER:a", "#1 1 * * * /bin/a", "2 2 * * * /bin/theirs"]
    install(*lines)
    assert box.state("cron.absent", "/bin/a", identifier="a")["changes"] == {}
    assert tab() == lines


def test_a_source_from_another_editor(box):
    write("/w/tab", b"\xef\xbb\xbf1 1 * * * /bin/a\r\n2 2 * * * /bin/b")
    box.converge("cron.file", "/w/tab", watch=tab)
    assert box.call("cron.raw_cron", "root") == "1 1 * * * /bin/a\n2 2 * * * /bin/b\n"
    assert box.state("cron.file", "/w/tab", user="added-later", test=True)["result"] is None


def test_further_functions(box):
    write("/w/tab", f"# mine\n{MARKER}\nA = 1\n@daily /bin/a\n1 1 * * * /bin/b\n")
    assert box.call("cron.write_cron_file", "root", "/w/tab") is True
    assert box.call("cron.set_env", "root", "B", "2") == "new"
    assert box.call("cron.rm_env", "root", "A") == "removed"
    assert box.call("cron.rm_special", "root", "/bin/b") == "absent"
    assert box.call("cron.rm_special", "root", "/bin/a") == "removed"
    assert box.call("cron.rm", "root", "/bin/b") == "removed"
    assert box.call("cron.ls", "root") == {"pre": ["# mine"], "crons": [], "special": [],
                                           "env": [{"name": "B", "value": "2"}]}


def test_a_note_above_an_entry_is_not_the_entrys_comment(box):
    install(MARKER, "# on a", "# Note SALT_CRON_IDENTIFIER:a", "1 * * * * a",
            "# on b", "# Old SALT_CRON_IDENTIFIER:b", "2 * * * * b",
            "# on c", "# One", "# two", "# three SALT_CRON_IDENTIFIER:c", "3 * * * * c",
            "# on d", "4 * * * * d")
    box.converge("cron.absent", "a", watch=tab)
    box.converge("cron.present", "b", minute=2, comment="New", watch=tab)
    box.converge("cron.present", "c", minute=3, comment="One\nmore", watch=tab)
    box.converge("cron.present", "d", minute=4, comment="Ours", watch=tab)
    assert tab() == [MARKER, "# on a", "# on b", "", "# New SALT_CRON_IDENTIFIER:b", "2 * * * * b",
                     "# on c", "", "# One", "# more SALT_CRON_IDENTIFIER:c", "3 * * * * c",
                     "# on d", "", "# Ours SALT_CRON_IDENTIFIER:d", "4 * * * * d"]


def test_an_identifier_without_its_entry_claims_no_other(box):
    a, b, c, d = (f"# SALT_CRON_IDENTIFIER:{name}" for name in "abcd")
    theirs = "2 2 * * * /bin/theirs"
    install(MARKER, a, "", theirs, b, "V=1", theirs, c, "# SALT_CRON_IDENTIFIER:x", "@daily x",
            theirs, d)
    box.converge("cron.env_absent", "V", watch=tab)
    box.converge("cron.absent", "x", watch=tab)
    box.converge("cron.present", "/bin/new", identifier=None, watch=tab)
    for name in "abcd":
        assert box.state("cron.absent", name)["changes"] == {}
    box.converge("cron.present", "/bin/a", identifier="a", watch=tab)
    assert tab() == [MARKER, a, "", theirs, b, "", theirs, c, "", theirs, d, "",
                     "* * * * * /bin/new", a, "* * * * * /bin/a"]
