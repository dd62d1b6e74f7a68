"""The rules as a whole: the lists of forms, redacting twice, and the work that repetitive text causes."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logs.privacy import finder
from logs.privacy.redaction import MARK, Redactor
from tests.support import secret_forms

redact = Redactor().text
fragments = st.sampled_from(secret_forms.fragments())
FORMS, INNOCENT = secret_forms.load("development")


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
def test_a_secret_is_caught_however_long_its_text_is(form):
    assert secret_forms.is_caught(form, redact), redact(form.text)
    assert redact(redact(form.text)) == redact(form.text)
    # Triggers are found in another way in a long text.
    padding = "é\n" * finder._LONGEST_SPLIT
    assert redact(padding + form.text) == padding + redact(form.text)


@pytest.mark.parametrize("text", INNOCENT)
def test_innocent_text_is_left_alone(text):
    assert redact(text) == text


def test_deep_redacts_a_string_under_a_key_that_names_a_secret():
    kept = {"key": "3f1c0c69dbdd4591a17747da6c2b6a2c", "token": 7, "name": "password", "secret": "$SECRET"}
    assert Redactor().deep([{"db_password": "swordfish", **kept}]) == [{"db_password": MARK, **kept}]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(fragments, max_size=30))
def test_redacting_twice_changes_nothing_more(pieces):
    assert redact(once := redact("".join(pieces))) == once


def calls_made(text):
    """Returns how many functions redacting calls, each use of a regular expression among them."""
    redact(text)
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(tally)
    try:
        redact(text)
    finally:
        sys.setprofile(None)
    return count


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(fragments, min_size=1, max_size=5))
def test_the_calls_made_grow_no_faster_than_the_text(pieces):
    unit = "".join(pieces)
    small, large = (calls_made(unit * (size // len(unit))) for size in (2_000, 8_000))
    assert large <= 5 * small + 500


def test_nine_in_ten_forms_that_no_rule_was_written_for_are_caught():
    forms, _ = secret_forms.load("fresh")
    assert sum(secret_forms.is_caught(form, redact) for form in forms) >= 0.9 * len(forms)


def test_a_version_range_is_no_secret():
    assert redact(text := '"jsonwebtoken": "^9.0.2", "csrf-token": "~1.4.10"') == text
