"""Remembered text as HTML."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall.search.query import Query
from recall.viewer.highlighting import marked
from recall.viewer.markdown import flattened, markdown, verbatim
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
            assert set(attributes) <= {"class", "start", "value"}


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
    assert [tag for tag, _ in Page(200, {}, str(html)).elements] == ["pre", "span", "mark"]


def test_a_passage_loses_markdown_marks_and_keeps_code():
    assert flattened("**Fix** `a`:\n```py\nf(*args, **kwargs)\n```") == "Fix a: f(*args, **kwargs)"


@pytest.mark.parametrize(
    "text",
    [
        "rm build/*.o dist/*.o",
        "__init__.py and _private_",
        "2*3*4",
        "src/**/*.py or lib/**/*.js",
        "rm *.o old*.o",
        "a.*b.*",
    ],
)
def test_the_signs_of_code_are_no_emphasis(text):
    assert Page(200, {}, str(markdown(text))).text == text


@pytest.mark.parametrize("text", ["**a**", "(**`a`**):", "这是**重要**的", "**Note:** so", "***a*** and"])
def test_ordinary_emphasis_is_formatted(text):
    assert "<strong>" in markdown(text) and "*" not in markdown(text)


@pytest.mark.parametrize(
    "text", ["| a |\n|---|\n| b | needle |", "> | a |\n> |---|\n> | `b|needle` |", "> " * 30 + "needle"]
)
def test_text_that_formatting_would_drop_is_shown(text):
    assert "needle" in markdown(text)


def test_a_list_keeps_its_signs_and_numbers():
    elements = Page(200, {}, str(markdown("- old\n+ new\n\n3. a\n7. b"))).elements
    assert [value for _, attributes in elements for value in attributes.values()] == ["minus", "plus", "3", "3", "7"]


@pytest.mark.parametrize("show", [markdown, verbatim])
def test_the_anchor_is_at_the_best_match_of_the_chunk_that_was_hit(show):
    before = "cache\n\n```\ncache one\n"
    text = before + "cache two\n" + "filler\n" * 30 + "stale cache\ncache\n```"
    html = show(text, wanted("stale cache"), slice(len(before), len(text)))
    assert html.count('id="hit"') == 1 and 'id="hit"></span><mark>stale' in html.replace("filler\n", "")


def test_without_a_match_the_anchor_is_at_the_line_where_the_chunk_begins():
    assert 'three<span id="hit"></span>' in markdown("```\none\ntwo\nthree\n```", {}, slice(12, 20))
