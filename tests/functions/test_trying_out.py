"""test.* and sys.*."""
import time


def test_the_test_functions(box):
    assert box.call("test.arg_clean", "1", "a=b") == {"args": [1], "kwargs": {"a": "b"}}
    assert box.call("test.version") == box.call("grains.get", "saltversion")
    assert box.call("test.retcode", "0") is True and box.local("test.retcode").status == 20
    started = time.monotonic()
    assert box.call("test.sleep", "0.2") is True and time.monotonic() - started >= 0.2


def test_the_manuals_of_states(box):
    names = ["module.mod_watch", "module.run", "module.wait", "module.watch"]
    assert box.call("sys.list_state_functions", "module") == names
    (manual,) = box.call("sys.state_doc", "module.run").values()
    assert manual.startswith("Call execution functions.") and "- `name` (required)" in manual
