"""Remembered text as HTML."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.search.query import Query
from recall.viewer.prose import flattened, markdown, marked
from tests.support.viewer import ACTIVE_TEXT, Page

INERT_TAGS = re.compile(r"p|br|hr|h[1-6]|em|strong|s|code|pre|span|mark|[uo]l|li|blockquote|t(able|head|body|[rhd])")
PIECES = [*ACTIVE_TEXT.split("\n"), "\n", "\n\n", "```", "```html\n", "`", "[", "](", ")", "<", '"', "|", "> ", "- "]


def wanted(query):
    return dict.fromkeys(Query(query).terms, 1.0)


def marks(html):
    return re.findall("<mark>(.*?)</mark>", html)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join))
def test_no_text_becomes_an_active_element(text):
    for html in (markdown(text, wanted("script img amp lt quot")), marked(text, wanted("script img amp"))):
        for tag, attributes in Page(200, {}, str(html)).elements:
            assert INERT_TAGS.fullmatch(tag)
            assert set(attributes) <= {"class", "start"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<!-- a comment --> <b>bold</b>", "<!-- a comment --> <b>bold</b>"),
        ('[docs](https://docs.example/a "a title")', "docs (https://docs.example/a a title)"),
        ("![a *cat*](https://img.example/c.png)", "[image: a *cat*] (https://img.example/c.png)"),
        ("[note]: https://docs.example", "[note]: https://docs.example"),
        ("rm \u202egnp.exe &#x202e; \x1b[2J", r"rm \u202egnp.exe \u202e \x1b[2J"),
    ],
)
def test_nothing_in_a_text_is_hidden(text, shown):
    assert Page(200, {}, str(markdown(text))).text == shown


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("retry", "It retries (twice), then stops retrying.", ["retries", "retrying"]),
        ("retry webhook", "tests/test_webhook_retry_once.py", ["webhook", "retry"]),
        ("max_retries", "maxRetries: 3", ["maxRetries"]),
        ("cafe", "the “Café”, then", ["Café"]),
        ("数据库", "我们迁移了数据库然后重启", ["数据库"]),
        ("amp", "a & b, one amp", ["amp"]),
    ],
)
def test_only_the_matching_part_is_marked(query, text, expected):
    assert marks(marked(text, wanted(query))) == expected


def test_code_is_coloured_and_marked_and_keeps_its_text():
    html = markdown("```python\nif a < b:\n    return 'cache'\n```", wanted("cache"))
    assert '<span class="code-keyword">return</span>' in html
    assert marks(html) == ["cache"]
    assert Page(200, {}, str(html)).text == "if a < b: return 'cache'"


def test_a_very_long_text_is_shown_whole_but_unformatted():
    html = markdown("**[<" * 100_000 + " needle", wanted("needle"))
    assert [tag for tag, _ in Page(200, {}, str(html)).elements] == ["pre", "mark"]


def test_a_passage_loses_markdown_marks_and_keeps_code():
    assert flattened("**Fix** `a`:\n```py\nf(*args, **kwargs)\n```") == "Fix a: f(*args, **kwargs)"
