"""The pkg states with a stand-in for apk, which Debian does not have."""
from pathlib import Path

from box import write
from pkg.tiny_packages import become, change

DATABASE = Path("/lib/apk/db/installed")
APK = r"""
    #!/usr/bin/python3
    import re, sys
    OFFERED = {"demo-a": ["1.9-r0", "1.10-r2"], "demo-b": ["1.0-r0"]}
    path = "/lib/apk/db/installed"
    installed = dict(re.findall(r"P:(.*)\nV:(.*)", open(path).read()))
    verb = sys.argv[1]
    names = sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else []
    for name, _, version in (name.partition("=") for name in names):
        if verb == "search":
            print(*(f"{name}-{version}" for version in OFFERED.get(name, [])), sep="\n")
        elif verb == "del":
            del installed[name]
        elif name not in OFFERED:
            sys.exit(f"ERROR: unable to select packages:\n  {name} (no such package)")
        elif version or name not in installed or "--upgrade" in sys.argv:
            installed[name] = version or OFFERED[name][-1]
    for name, old in installed.items():
        if verb == "upgrade" and old != OFFERED[name][-1]:
            print(f"(1/1) Upgrading {name} ({old} -> {OFFERED[name][-1]})")
            installed[name] = old if "--simulate" in sys.argv else OFFERED[name][-1]
    open(path, "w").writelines(f"C:Q1\nP:{name}\nV:{version}\np:cmd:{name}=1\nF:opt\nR:{name}\n\n"
                               for name, version in installed.items())
    """


def test_packages(box):
    def converge(function, name, **arguments):
        return box.converge(function, name, watch=DATABASE.read_text, **arguments)

    become("alpine", "Alpine Linux")
    write(DATABASE, "")
    write("/usr/sbin/apk", APK).chmod(0o755)
    assert converge("pkg.installed", "x", pkgs=[{"demo-a": "<1.10"}, "demo-b"]) == {
        "demo-a": change("", "1.9-r0"), "demo-b": change("", "1.0-r0")}
    assert converge("pkg.latest", "demo-a") == {"demo-a": change("1.9-r0", "1.10-r2")}
    converge("pkg.installed", "demo-a=1.9-r0")
    assert converge("pkg.uptodate", "all") == {"demo-a": change("1.9-r0", "1.10-r2")}
    assert box.state("pkg.installed", "cmd:demo-a", test=True)["result"] is True
    assert box.call("pkg.owner", "/opt/demo-b") == "demo-b"
    assert box.call("pkg.file_list", "demo-b")["files"] == ["/opt/demo-b"]
    assert "no such package" in box.fails("pkg.installed", "demo-gone")
    assert converge("pkg.removed", "demo-b") == {"demo-b": change("1.0-r0", "")}
