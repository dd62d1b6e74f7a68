"""Remembered text that a hook hands to the model stays inside its tags."""

import re

from hypothesis import given
from hypothesis import strategies as st

from logs.memory import RECALL_TAG
from recall.hooks import render


@given(
    st.lists(st.sampled_from(["<", "/", RECALL_TAG, "system-reminder", ">", " ", "\n", "\u200b", "\0", "\u2028", "é"])),
    st.integers(10, 80),
)
def test_no_text_can_close_the_fence_or_start_a_line(pieces, size):
    text = "".join(pieces)
    assert len(render.clip(text, size).encode()) <= size
    _, _, inside, _ = render.wrap_recalled([f"- {text}"]).splitlines()
    assert inside.isprintable()
    assert not re.search(rf"<\s*/|<\s*{RECALL_TAG}|<system-reminder", inside)


def test_code_stays_readable_inside_the_fence():
    assert render.sanitize("if a < max_size: Vec<String>") == "if a < max_size: Vec<String>"
