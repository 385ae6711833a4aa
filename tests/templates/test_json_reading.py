"""JSON is read as Python reads it, and an error says where the fault is."""
import json
import random

DOCUMENT = r'''{"a": [1, -0, 2.5e-3, 1E+2, 1e999, -12345678901234567890123, NaN, -Infinity],
 "b": {"": null, "b": true, "b": false}, "é\u0000": "\"\\\/\b\f\n\r\t \ud83d\ude00 \udce9"}'''


def damaged(generator):
    at = generator.randrange(len(DOCUMENT))
    replacement = generator.choice(["", "", *'[]{}",:\\-+.0e \t\n\f'])
    return DOCUMENT[:at] + replacement + DOCUMENT[at + generator.randrange(2):]


def read_by_python(text):
    try:
        return ascii(json.loads(text))
    except ValueError:
        return None


def test_damaged_documents_are_judged_as_python_judges_them(box):
    generator = random.Random(1)
    texts = [DOCUMENT, "", " 1 ", "01", "1.", "-", "[1,]", '{"a":1,}', "[] []", "nul", "'a'",
             *(damaged(generator) for _ in range(400))]
    # A surrogate that stands for no byte is read as U+FFFD, unlike in Python.
    texts = [text for text in texts if "\\ud83d\\ude00 \\udce9" in text or len(text) < 20]
    outcomes = box.render_each(["{{ '%%a' %% (%r | load_json,) }}" % text for text in texts])
    assert {text: value if succeeded else None for text, (succeeded, value)
            in zip(texts, outcomes, strict=True)} == {text: read_by_python(text) for text in texts}


def test_errors_name_the_line_and_the_column(box):
    cases = {
        b'{"a": 1,\r\n "\xc3\xa9" 2}': "3: bad JSON: ':' is expected, at column 6",
        b'{"a": "\xe9"}': "2: bad JSON: the text is not UTF-8, at column 8",
        b'{"a": [1\n': "3: bad JSON: the text ends where ',' or ']' is expected, at column 1",
        b"[" * 100000: "2: bad JSON: it is nested more than 200 deep, at column 202",
        b"9" * 4301: "2: bad JSON: an integer has more than 4300 digits, at column 1",
    }
    for text, error in cases.items():
        assert "t.sls:" + error in str(box.apply(b"#!json\n" + text).value[0])
