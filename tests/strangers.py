"""A seeded property test for states that edit a file which also holds other people's lines.

An editor is a function that fills a Sample with lines, and returns a state that must change it:

    def keyvalue(s):
        s.comments()
        s.keep(f"other{s.blanks()}={s.blanks()}{s.text()}")
        s.edit("port=22")
        s.wanted = "port=2222"
        return "file.keyvalue", {"name": s.path, "key": "port", "value": 2222}

    def test_editors(box):
        strangers.check(box, [keyvalue])

Each sample is saved with LF, CRLF or both, perhaps with a byte order mark or without a last
newline. STRANGERS_SEED, read when the tests start, gives other samples than the usual ones.
"""
import os
import random
from pathlib import Path

import yaml

from box import write

SEED = os.environ.get("STRANGERS_SEED", "0")
BOM = b"\xef\xbb\xbf"
WORDS = ["alpha", "Beta", "GAMMA", "0644", "22:22", "1.10", "2001-12-14", "caf\xe9", "a-b_c"]
LATIN1_WORD = "caf\udce9"


class Sample:
    """One generated file. Set `crlf`, `bom` or `latin1` to False if its format forbids them."""

    def __init__(self, seed, path):
        self.random = random.Random(seed)
        self.path = path
        self.crlf = self.bom = self.latin1 = True
        self.wanted = None  # text that the edited file must hold
        self.unwanted = None  # text that it must not hold
        self.verify = None  # a function that asserts more about the edited file's bytes
        self.lines = []

    def blanks(self, least=0):
        return "".join(self.random.choices("  \t", k=self.random.randint(least, 3)))

    def text(self):
        """A few words, which are not always UTF-8."""
        words = WORDS + [LATIN1_WORD] * self.latin1
        return " ".join(self.random.choices(words, k=self.random.randint(1, 3)))

    def keep(self, *lines):
        """Add lines that the state does not name. They must keep their bytes and their order."""
        self.lines += [(line, True) for line in lines]

    def edit(self, *lines):
        """Add lines that the state may change or remove."""
        self.lines += [(line, False) for line in lines]

    def comments(self, mark="#"):
        """Add up to three comments and blank lines, all to be kept."""
        for _ in range(self.random.randint(0, 3)):
            comment = f"{mark}{self.blanks()}{self.text()}{self.blanks()}"
            self.keep(self.random.choice([comment, comment, ""]))

    def save(self):
        ends = self.random.choice([["\n"], ["\r\n"], ["\n", "\r\n"]]) if self.crlf else ["\n"]
        lines = [(text + self.random.choice(ends)).encode(errors="surrogateescape")
                 for text, _ in self.lines]
        if lines and self.lines[-1][0] and self.random.random() < 0.3:
            lines[-1] = lines[-1].rstrip(b"\r\n")
        self.kept = [line for line, (_, keep) in zip(lines, self.lines) if keep]
        self.before = BOM * (self.bom and self.random.random() < 0.3) + b"".join(lines)
        write(self.path, self.before)

    def read(self):
        return Path(self.path).read_bytes()

    def assert_edited(self):
        after = self.read()
        story = f"{self.path} was {self.before!r} and is {after!r}"
        assert after != self.before, story
        assert after.startswith(BOM) == self.before.startswith(BOM), story
        assert BOM not in after[1:], story
        remaining = iter(after.removeprefix(BOM).splitlines(keepends=True))
        for line in self.kept:
            # A last line gets its missing newline when a line is added below it.
            forms = (line, line + b"\n", line + b"\r\n")
            assert any(found in forms for found in remaining), f"{line!r} is lost: {story}"
        assert self.wanted is None or self.wanted.encode() in after, story
        assert self.unwanted is None or self.unwanted.encode() not in after, story
        if self.verify:
            self.verify(after)


def check(box, editors, rounds=12, path=None):
    """Take `rounds` samples of each editor through dry run, change and no change, in three runs.

    An editor whose file has a fixed `path` takes three runs for each sample, so give it few rounds.
    """
    batch = [(editor, f"{editor.__name__}-{n}") for editor in editors for n in range(rounds)]
    for together in [[one] for one in batch] if path else [batch]:
        _check_together(box, together, path)


def _check_together(box, batch, path):
    samples, states = {}, {}
    for editor, name in batch:
        samples[name] = sample = Sample(f"{SEED} {name}", path or f"/w/{name}")
        function, arguments = editor(sample)
        states[name] = {function: [{key: value} for key, value in arguments.items()]}
        sample.save()
    sls = ("#!yaml\n" + yaml.safe_dump(states, sort_keys=False)).encode()

    dry = box.apply(sls, "test=True").states
    for name, sample in samples.items():
        assert dry[name]["result"] is None, (dry[name], sample.before)
        assert sample.read() == sample.before, name

    real = box.apply(sls).states
    for name, sample in samples.items():
        assert real[name]["result"] is True and real[name]["changes"], (real[name], sample.before)
        assert dry[name]["changes"].get("diff") in (None, real[name]["changes"].get("diff")), name
        sample.assert_edited()

    edited = {name: sample.read() for name, sample in samples.items()}
    again = box.apply(sls).states
    for name, sample in samples.items():
        assert again[name]["result"] is True and not again[name]["changes"], (
            again[name], sample.before)
        assert sample.read() == edited[name], name
