"""Seeded property tests. Generated expressions must give what Python's Jinja gives, or fail where
it fails, and generated data must survive a trip through the YAML and JSON filters.
"""
import json
import os
import random
import re
import warnings

import jinja2
import jinja2.sandbox
import pytest
import yaml

SEED = int(os.environ.get("THINCTL_TEST_SEED", "1"))
COUNT = int(os.environ.get("THINCTL_TEST_COUNT", "1000"))

TEXTS = ["", " ", "a", "ab", "b", ",", "-", "a,b,,c", " a  b\tc ", "one\ntwo\r\n\nthree\n", "it's",
         "Hello wORLD-wide (web)", "grüße", "ΟΔΟΣ Σ", "ǆ ﬁn İ", "日本 語", "42", "-7", " 1_0 ", "0x1f",
         "3.50", "1e3", "²", "<b>x</b> &amp; y", "a/b c?d=é", "_id9", "ABC", "Ab Cd", "\xa0x ",
         "see www.example.org, (http://a.example/x_(y)) or <me@example.com>.",
         "a well-known rather long sentence--with dashes, and averyveryverylongword at its end"]
INTEGERS = [0, 1, 2, 3, 5, 8, 10, 16, 65, 255, 1500, 1234567, -1, -2, -3, -25, 2**63 - 1, -2**63,
            2**64, 10**25 + 5]
FLOATS = [0.0, 0.5, 1.5, 2.5, 0.1, 2.675, 100.0, 1234.5678, 1e16, 1.5e-7, 1e22, -0.25, -3.0, -999.5]

# Forms of an expression of each type. <x> stands for another expression of type x.
FORMS = {
    "int": """
        <int> + <int> ; <int> - <int> ; <int> * <int> ; <int> // <int> ; <int> % <int> ; -<int>
        <int> ** <count> ; <int>|abs ; <any>|int ; <text>|int(-1, 16) ; <text>|int(base=0)
        <int>|round(<small>) ; <text>|length ; <list>|length ; <text>|wordcount ; <ints>|sum
        <text>.find(<text>) ; <text>.rfind(<text>, <small>) ; <text>.index(<text>)
        <text>.count(<text>) ; <text>.count(<text>, <small>, <small>) ; <list>.count(<any>)
        <text>.find(<text>, <small>, <small>) ; <ints>.index(<int>) ; <ints>.pop(<small>)
        <int>.bit_length() ; <int>.bit_count() ; <records>|sum('n', <int>) ; <ints>|last
        <int>.from_bytes(<bytes>, 'little', signed=<bool>)""",
    "float": """
        <float> + <int> ; <float> * <float> ; <small> / <small> ; <float> // <float> ; -<float>
        <float> % <float> ; <float>|round ; <float>|round(<small>) ; <any>|float ; <float>|abs
        <float>|round(<count>, 'ceil') ; <small>|round(<small>, 'floor')""",
    "text": """
        <text> + <text> ; <any> ~ <any> ; <text> * <small> ; <text>[<small>:<small>]
        <text>[::<small>] ; <text>[<small>] ; <any>|string ; <text>|reverse ; <scalar>|pprint
        <text>.lower() ; <text>.upper() ; <text>.title() ; <text>.capitalize() ; <text>.swapcase()
        <text>.casefold() ; <text>|title ; <text>|capitalize ; <any>|upper ; <any>|trim
        <text>.strip() ; <text>.lstrip(<text>) ; <text>.rstrip(<text>) ; <text>|trim(<text>)
        <text>.replace(<text>, <text>) ; <text>.replace(<text>, <text>, <small>)
        <any>|replace(<any>, <any>) ; <text>.center(<small>, '·') ; <text>.ljust(<small>)
        <text>.rjust(<small>, '0') ; <text>|center(<small>) ; <text>.zfill(<small>)
        <text>.expandtabs(<small>) ; <text>.removeprefix(<text>) ; <text>.removesuffix(<text>)
        <text>.join(<texts>) ; <list>|join(<text>) ; <records>|join(',', attribute='s')
        <text>|indent(<small>, <bool>, <bool>) ; <text>|indent(<text>) ; <text>|striptags
        <text>|truncate(<small>, <bool>, '…', <count>) ; <text>|urlencode ; <dict>|urlencode
        <text>|wordwrap(<count> + 1, <bool>, none, <bool>) ; <text>|wordwrap(<count> * 3 + 4)
        <any>|e ~ '' ; <text>|urlize ; <text>|urlize(<count>, true, '_top') ; <dict>|xmlattr
        <int>|filesizeformat(<bool>) ; <any>|default(<any>, true)|string ; <float>.hex()
        <bytes>.hex() ; <bytes>.hex(':', <small>) ; <bytes>.decode('latin-1')
        <bytes>.decode('ascii', 'replace') ; <bytes>.decode() ; [<records>, <texts>]|pprint
        <text>.translate(''.maketrans('aü', 'üb', 'c'))
        <percent> % <scalar> ; <percent>|format(<scalar>) ; '%s-%r-%a' % (<any>, <any>, <any>)
        '%(a)s %%' % <dict> ; '%*d' % (<small>, <int>) ; <field>.format(<scalar>)
        '{1}{0!r}{{}}'.format(<any>, <any>) ; '{:{}}'.format(<scalar>, <count>)
        '{x[0]}'.format(x=<list>) ; '{a!s:>5}'.format_map(<dict>)""",
    "bytes": """
        <text>.encode() ; <text>.encode('ascii', 'backslashreplace') ; <text>.encode('utf-16be')
        <text>.encode('latin1', 'ignore') ; <bytes>.upper() ; <bytes>.strip() ; <bytes>[<small>:]
        <int>.to_bytes(<count>, 'big', signed=<bool>)""",
    "bool": """
        <any> == <any> ; <int> < <float> ; <text> <= <text> ; <ints> > <ints> ; <any> in <list>
        <text> in <text> ; not <any> ; <text>.startswith(<text>) ; <text>.endswith((<text>, <text>))
        <text>.startswith(<text>, <small>, <small>) ; <text>.isalpha() ; <text>.isalnum()
        <text>.isdigit() ; <text>.isdecimal() ; <text>.isnumeric() ; <text>.isspace()
        <text>.islower() ; <text>.isupper() ; <text>.istitle() ; <text>.isidentifier()
        <text>.isascii() ; <text>.isprintable() ; <float>.is_integer() ; <int> is odd
        <int> is even ; <int> is divisibleby(<small>) ; <any> is number ; <any> is sequence
        <any> is iterable ; <any> is lower ; <any> is true ; <any> is ne(<any>)""",
    "ints": """
        <ints> + <ints> ; <ints> * <small> ; <ints>[<small>:<small>:<small>] ; <ints>|sort(<bool>)
        range(<small>, <small>, <small>)|list ; <ints>|select('odd')|list ; <ints>|reverse|list
        <ints>|reject('>', <int>)|list ; <texts>|map('length')|list
        <records>|map(attribute='n')|list""",
    "texts": """
        <text>.split() ; <text>.split(<text>) ; <text>.split(none, <small>) ; <text>|list
        <text>.rsplit(<text>, <small>) ; <text>.rsplit(maxsplit=<small>) ; <text>.splitlines(<bool>)
        <text>.partition(<text>)|list ; <text>.rpartition(<text>)|list ; <texts>|select|list
        <texts>|sort(<bool>, <bool>) ; <texts>|map('replace', 'a', <text>)|list ; <dict>|list""",
    "records": """
        <records>|sort(attribute='s,n') ; <records>|selectattr('n', 'even')|list
        <records>|rejectattr('s')|list""",
    "list": """
        <ints> ; <texts> ; <records> ; [<any>, <any>] ; <list>|batch(<count> + 1, <any>)|list
        <list>|slice(<count> + 1, <any>)|list ; <dict>|dictsort(<bool>) ; <dict>|items|list
        <dict>.values()|list ; <records>|groupby('s')|map('list')|list ; <list>.copy()
        <records>|map(attribute='x.0', default=<int>)|list ; <float>.as_integer_ratio()|list""",
    "dict": "dict(<dict>, a=<any>) ; {<text>: <any>, 'b': <list>} ; {}.fromkeys(<texts>, <any>)",
    "scalar": "<int> ; <float> ; <text> ; <bool> ; <int> ; <float>",
    "any": "<scalar> ; <scalar> ; <list> ; <dict> ; <bytes> ; none ; <dict>.get(<text>, <any>)",
}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.forms = {kind: [form.strip() for line in text.strip().splitlines()
                             for form in line.split(" ; ")] for kind, text in FORMS.items()}

    def pick(self, *groups):
        """One choice from each group, joined."""
        return "".join(self.random.choice(group.split("|")) for group in groups)

    def several(self, choices):
        return self.random.choices(choices, k=self.random.randrange(5))

    def literal(self, kind):
        choice = self.random.choice
        if kind in ("any", "scalar", "list"):
            return self.literal(choice(["ints", "texts"] if kind == "list" else
                                       ["int", "float", "text"]))
        return {
            "int": lambda: choice(INTEGERS),
            "float": lambda: choice(FLOATS),
            "text": lambda: choice(TEXTS),
            "bool": lambda: choice([True, False]),
            "small": lambda: self.random.randint(-4, 12),
            "count": lambda: self.random.randint(0, 9),
            "ints": lambda: self.several(INTEGERS),
            "texts": lambda: self.several(TEXTS),
            "records": lambda: [{"n": n, "s": choice(["", "a", "A", "b"])}
                                for n in self.several(INTEGERS)],
            "dict": lambda: {key: choice(INTEGERS + TEXTS) for key in self.several("aAbcZ")},
            "percent": lambda: self.pick("%", "||-|0", "||+| ", "||#", "||3|12", "||.0|.3",
                                         "s|r|d|i|x|X|o|e|E|f|F|g|G"),
            "field": lambda: self.pick("{:", "||||<|^|*>|0=|é^", "|||+| ", "|||#", "|||0", "||9|14",
                                       "|||,|_", "|||.0|.2|.7", "||||s|d|b|o|X|e|f|g|G|n|%", "}"),
        }[kind]()

    def expression(self, kind, depth):
        if kind == "bytes" and depth <= 0:
            return f"{self.literal('text')!r}.encode()"
        if kind not in self.forms or depth <= 0:
            return f"({self.literal(kind)!r})"
        form = self.random.choice(self.forms[kind])
        return "(" + re.sub(r"<(\w+)>", lambda hole: self.expression(
            hole[1], depth - (hole[0] != form) * self.random.randint(1, 2)), form) + ")"

    def data(self, depth):
        awkward = ["yes", "No", "~", "null", "1", "0644", "1:30", "1e3", ".5", "2020-01-02", "a: b",
                   "#x", "- y", "*", "&a", "!t", "|", "'", '"', "\\", "{", "x\n", "\n y", "\t",
                   "<<", "=", "\x1b", "\x85", "\U0001f600", "word " * 30]
        kind = self.random.randrange(6 if depth > 0 else 4)
        size = self.random.randrange(4)
        if kind == 4:
            return [self.data(depth - 1) for _ in range(size)]
        if kind == 5:
            return {key: self.data(depth - 1) for key in self.several(TEXTS + awkward)}
        integers = [number for number in INTEGERS if abs(number) < 2**63]
        return self.random.choice([TEXTS, awkward, integers + FLOATS, [None, True, False]][kind])


def render_with_jinja2(template):
    environment = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined,
                                                      optimized=False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return environment.from_string(template).render()
    except (ArithmeticError, LookupError, TypeError, ValueError, AssertionError,
            jinja2.UndefinedError):
        return None


def test_expressions_agree_with_jinja2(box):
    generator = Generator(SEED)
    kinds = ["text"] * 6 + [kind for kind in FORMS if kind not in ("any", "scalar")]
    # In a list, a result shows its type and its invisible characters. An undefined one has no
    # fixed text.
    templates = ["{{ [%s] }}" % generator.expression(kinds[n % len(kinds)], 1 + n % 4)
                 for n in range(COUNT)]
    expected = [render_with_jinja2(template) for template in templates]
    assert sum(text is not None for text in expected) > COUNT / 2
    wrong = [f"{template}\n  Jinja:   {wanted}\n  thinctl: {text}"
             for template, wanted, (succeeded, text)
             in zip(templates, expected, box.render_each(templates), strict=True)
             if (text if succeeded else None) != wanted and "Undefined" not in str(wanted)]
    assert not wrong, "\n".join(sorted(wrong, key=len)[:25])


@pytest.mark.parametrize("dump, load, reader", [
    ("yaml", "load_yaml", yaml.safe_load),
    ("yaml(false)", "load_yaml", yaml.safe_load),
    ("json", "load_json", json.loads),
    ("tojson(2)", "load_json", json.loads),
], ids=["yaml-flow", "yaml-block", "json", "tojson"])
def test_data_survives_a_round_trip(box, dump, load, reader):
    generator = Generator(SEED)
    values = [generator.data(3) for _ in range(COUNT // 4)]
    output = box.render("".join(
        "{%% set text = %r | %s %%}{{ [text, text | %s] | tojson }}\n" % (value, dump, load)
        for value in values))
    for value, line in zip(values, output.splitlines(), strict=True):
        text, loaded = json.loads(line)
        # As JSON, 1, 1.0 and True differ.
        assert json.dumps(loaded, sort_keys=True) == json.dumps(value, sort_keys=True), text
        assert json.dumps(reader(text), sort_keys=True) == json.dumps(value, sort_keys=True), text
