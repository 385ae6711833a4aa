"""The one table of encodings, against Python's codecs."""
from pathlib import Path

ONE_BYTE = """ascii latin-1 iso8859_2 iso-8859-5 iso-8859-7 iso-8859-9 iso-8859-13 ISO-8859-15
    cp1250 windows-1251 cp1252 cp1253 cp1254 cp1257 cp437 cp850 cp866 koi8-r koi8_u""".split()
UNICODE = "utf-8 utf-8-sig utf-16 utf-16le UTF-16-BE utf-32 utf-32le utf-32be".split()
TEXT = "aé€\U0001f600"


def test_templates_convert_as_python_does(box):
    every_byte = bytes(range(256))
    cases = {}
    for name in ONE_BYTE:
        decoded = f"''.encode().fromhex('{every_byte.hex()}').decode('{name}', 'replace')"
        text = every_byte.decode(name, "replace")
        cases[f"{decoded}.encode()"] = text.encode()
        cases[f"{decoded}.encode('{name}', 'replace')"] = text.encode(name, "replace")
    for name in UNICODE:
        cases[f"'{TEXT}'.encode('{name}')"] = TEXT.encode(name)
        cases[f"'{TEXT}'.encode('{name}').decode('{name}').encode()"] = TEXT.encode()
    for damaged in ["feff0061", "fffe6100", "00d86100", "610062", "00dc"]:
        cases[f"''.encode().fromhex('{damaged}').decode('utf-16', 'backslashreplace').encode()"] = (
            bytes.fromhex(damaged).decode("utf-16", "backslashreplace").encode())
    rendered = box.render("".join(f"{{{{ {case}.hex() }}}}\n" for case in cases)).split()
    assert dict(zip(cases, rendered)) == {case: wanted.hex() for case, wanted in cases.items()}


def test_the_agent_has_the_same_table(box):
    box.state("file.managed", "/w/file", contents="Привет", encoding="koi8-r")
    assert Path("/w/file").read_bytes() == "Привет\n".encode("koi8-r")
    assert box.call("cmd.run", "cat /w/file", "output_encoding=koi8-r") == "Привет"
    assert box.call("cmd.run", r"printf 'a\000\n\000'", "output_encoding=utf-16le") == "a"
