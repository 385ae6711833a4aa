"""The pkg states with a stand-in for apk, which Debian does not have."""
from pathlib import Path

from box import write
from pkg.tiny_packages import become, change

DATABASE = Path("/lib/apk/db/installed")
WORLD = Path("/etc/apk/world")
APK = r"""
    #!/usr/bin/python3
    import re, sys
    OFFERED = {"demo-a": ["1.9-r0", "1.10-r2"], "demo-b": ["1.0-r0"]}
    path = "/lib/apk/db/installed"
    installed = dict(re.findall(r"P:(.*)\nV:(.*)", open(path).read()))
    world = {entry.partition("=")[0]: entry for entry in open("/etc/apk/world").read().split()}
    verb = sys.argv[1]
    names = sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else []
    if verb == "adbdump":
        sys.exit(print('{"info": {"name": "demo-b", "version": "0.9-r0"}}'))
    names = ["demo-b=0.9-r0" if name.endswith(".apk") else name for name in names]
    for name, sign, version in (name.partition("=") for name in names):
        if verb == "search":
            print(*(f"{name}-{version}" for version in OFFERED.get(name, [])), sep="\n")
        elif verb == "del":
            print(f"(1/1) Purging {name} ({installed.pop(name)})")
            del world[name]
        elif name not in OFFERED:
            sys.exit(f"ERROR: unable to select packages:\n  {name} (no such package)")
        else:
            world[name] = name + sign + version
            if version or name not in installed or "--upgrade" in sys.argv:
                installed[name] = version or OFFERED[name][-1]
    for name, old in installed.items():
        if verb == "upgrade" and old != OFFERED[name][-1] and "=" not in world[name]:
            print(f"(1/1) Upgrading {name} ({old} -> {OFFERED[name][-1]})")
            installed[name] = OFFERED[name][-1]
    if "--simulate" not in sys.argv:
        open("/etc/apk/world", "w").writelines(entry + "\n" for entry in world.values())
        open(path, "w").writelines(f"C:Q1\nP:{name}\nV:{version}\np:cmd:{name}=1\n"
                                   f"F:opt\nR:{name}\n\n" for name, version in installed.items())
    """


def test_packages(box):
    def converge(function, name, **arguments):
        return box.converge(function, name, watch=DATABASE.read_text, **arguments)

    become("alpine", "Alpine Linux")
    write(DATABASE, "")
    write(WORLD, "")
    write("/usr/sbin/apk", APK).chmod(0o755)
    assert converge("pkg.installed", "x", pkgs=[{"demo-a": "<1.10"}, "demo-b"]) == {
        "demo-a": change("", "1.9-r0"), "demo-b": change("", "1.0-r0")}
    assert WORLD.read_text() == "demo-a\ndemo-b\n"
    converge("pkg.held", "demo-a")
    for function in "pkg.latest", "pkg.removed":
        assert "demo-a is held" in box.fails(function, "demo-a")
    for test in True, False:
        assert "demo-a is held" in box.fails("pkg.installed", "demo-a", version="latest", test=test)
    assert "demo-a is held" in box.local("pkg.install", "demo-a", "version=latest").said
    assert converge("pkg.latest", "demo-a", update_holds=True) == {
        "demo-a": change("1.9-r0", "1.10-r2")}
    assert WORLD.read_text() == "demo-a=1.10-r2\ndemo-b\n"
    converge("pkg.installed", "demo-a=1.9-r0", hold=False)
    assert converge("pkg.installed", "demo-a", version="latest") == {
        "demo-a": change("1.9-r0", "1.10-r2")}
    box.state("pkg.installed", "demo-a=1.9-r0")
    assert converge("pkg.uptodate", "all") == {"demo-a": change("1.9-r0", "1.10-r2")}
    assert box.state("pkg.installed", "cmd:demo-a", test=True)["result"] is True
    assert box.call("pkg.owner", "/opt/demo-b") == "demo-b"
    assert box.call("pkg.file_list", "demo-b")["files"] == ["/opt/demo-b"]
    assert "no such package" in box.fails("pkg.installed", "demo-gone")
    assert converge("pkg.removed", "demo-b") == {"demo-b": change("1.0-r0", "")}
    box.tree({"b.apk": b"ADBd"})
    assert converge("pkg.installed", "x", sources=[{"demo-b": "salt://b.apk"}]) == {
        "demo-b": change("", "0.9-r0")}
    assert converge("pkg.latest", "demo-b") == {"demo-b": change("0.9-r0", "1.0-r0")}
