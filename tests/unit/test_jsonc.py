"""Changing JSON that has comments, without touching the rest of its text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logs import jsonc

KEYS = st.sampled_from(["a", "b", "//c", 'd"', "é"])
SCALARS = st.sampled_from([None, 7, "", "/* x */", "http://x", ",]", "\\"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
GAPS = st.sampled_from(["", " ", "\n", "\n  ", ' // a "note", }\n', " /* ] */ ", "/*\n*/"])


@st.composite
def text_of(draw, value):
    """The value as JSON, with blanks and comments between any two tokens, and some trailing commas."""
    if isinstance(value, dict):
        items = [f"{draw(text_of(key))}:{draw(text_of(item))}" for key, item in value.items()]
    elif isinstance(value, list):
        items = [draw(text_of(item)) for item in value]
    else:
        return draw(GAPS) + json.dumps(value) + draw(GAPS)
    inside = ",".join(items) + ("," if items and draw(st.booleans()) else "") + draw(GAPS)
    return draw(GAPS) + (f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]") + draw(GAPS)


@given(OBJECTS, OBJECTS, st.data())
def test_any_text_can_be_given_any_value_and_keeps_its_comments(present, wanted, data):
    text = data.draw(text_of(present))
    assert jsonc.loads(text) == present
    assert jsonc.with_value(text, present, "\n") == text
    changed = jsonc.with_value(text, wanted, "\n")
    assert jsonc.loads(changed) == wanted
    assert sorted(jsonc.comments(changed)) == sorted(jsonc.comments(text))


@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain(present, wanted, indent):
    assert json.loads(jsonc.with_value(json.dumps(present, indent=indent), wanted, "\n")) == wanted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n    "a": 1 // why\n}\n', '{\n    "a": 1, // why\n    "new": [\n        2\n    ]\n}\n'),
        ('{\n\t"a": 1,\n}', '{\n\t"a": 1,\n\t"new": [\n\t\t2\n\t],\n}'),
        ('{"a": 1.50}', '{"a": 1.50, "new": [2]}'),
    ],
)
def test_an_addition_follows_the_layout_and_its_removal_restores_it(before, after):
    present = jsonc.loads(before)
    assert jsonc.with_value(before, present | {"new": [2]}, "\n") == after
    assert jsonc.with_value(after, present, "\n") == before


def test_a_file_of_comments_alone_gets_an_object_after_them():
    assert jsonc.with_value("// later", {"a": 1}, "\r\n") == '// later\r\n{\r\n  "a": 1\r\n}\r\n'


def test_a_value_that_equals_nothing_does_not_keep_the_editor_going():
    text = '{"a": NaN, "b": [NaN]}'
    assert jsonc.with_value(text, jsonc.loads(text) | {"c": 1}, "\n") == '{"a": NaN, "b": [NaN], "c": 1}'


def test_of_two_members_with_one_key_the_later_is_changed():
    assert jsonc.with_value('{"a": 1, "a": 2}', {"a": 3}, "\n") == '{"a": 1, "a": 3}'


@pytest.mark.parametrize("text", ['{\n// c\n"a" 1}', '{\n"a": 1\n/* open }', '{\n\n"a": [,]}', '{\n\n"a": "open}'])
def test_an_error_names_the_line_of_the_text(text):
    with pytest.raises(ValueError, match="line 3"):
        jsonc.loads(text)
