"""A hit's text fills the terminal's width, and does not pass it."""

import unicodedata

import pytest

from recall.cli.hits import _wrapped


def test_one_wide_word_does_not_narrow_the_whole_text():
    assert _wrapped("the 東京 deploy needs a new key", 32) == ["the 東京 deploy needs a new key"]


@pytest.mark.parametrize("width", range(3, 12))
def test_wide_characters_count_as_two_columns(width):
    lines = _wrapped(text := "a東京都の配備は明日です ok 大阪", width)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) <= width for line in lines)
