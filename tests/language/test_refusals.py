"""What Salt has and thinctl lacks stops a host before any change."""
import os

LACKING = {
    "module.run: [zpool.list: []]": "thinctl does not have Salt's function zpool.list",
    "module.wait: [name: test.fib]": "thinctl does not have Salt's function test.fib",
    "test.nop: [unless: [{fun: zpool.list}]]": "Salt's function zpool.list",
    "test.nop: [onlyif: [{fun: test.echo, text: '__slot__:salt:zfs.get()'}]]": "function zfs.get",
    "test.nop: [comment: {a: ['__slot__:salt:zfs.get(a).b']}]": "Salt's function zfs.get",
    "module.run: [state.apply: [t]]": "from the command line, but not by a state",
    "module.run: [cmd.run: ['true', template: wempy]]": "the template engine 'wempy'",
    "test.nop: [provider: x]": "does not support 'provider'",
}


def test_every_lacking_function_is_listed_and_nothing_changes(box):
    tree = "/w/first: file.directory\n" + "\n".join(
        f"s{n}: {{{state}}}" for n, state in enumerate(LACKING))
    *lines, advice = box.apply(tree).value
    for n, (line, reason) in enumerate(zip(lines, LACKING.values(), strict=True)):
        assert line.startswith(f"/srv/salt/t.sls:{n + 2}: ID 's{n}': ") and reason in line, line
    assert advice.startswith("Nothing was changed.") and not os.listdir("/w")

    states = box.apply(tree, "--allow-unsupported").states
    assert [name for name, state in states.items() if state["result"]] == ["/w/first"]


def test_a_function_that_salt_lacks_too_fails_only_its_state(box):
    states = box.apply("/w/first: file.directory\ntypo: {module.run: [test.pign: []]}").states
    assert [state["result"] for state in states.values()] == [True, False]
    assert "did you mean 'test.ping'" in box.local("state.check", "t").value["errors"][0]


def test_the_master_knows_the_secret_arguments_of_states_and_of_their_functions(box):
    run = box.apply("""
        first: {user.present: [password: first-hunter2]}
        second: {module.wait: [shadow.set_password: [nobody, second-hunter2]]}
        shown: {test.show_notification: [text: first-hunter2 second-hunter2]}""", "test=True")
    assert run.states["shown"]["comment"] == "********** **********"
