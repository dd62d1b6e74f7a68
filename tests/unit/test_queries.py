"""The terms and periods in a query, and the passages shown for it."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.index.analysis import terms
from recall.search.periods import period_in
from recall.search.snippets import passage, passage_in_bytes


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("call parseHTTPResponse()", ["parseHTTPResponse", "parse_http_response", "http", "responses"]),
        ("pass --max-retries=3", ["--max-retries", "maxRetries", "retry"]),
        ("see src/db/pool.py:40", ["src/db/pool.py", "pool.py", "db"]),
        ("ERR_SSL_PROTOCOL and TS2345", ["err_ssl_protocol", "ts2345", "2345"]),
        ("at 9fceb02d0ae598e95dc970b74767f19372d61af8", ["9fceb02"]),
        ("Zoë's café in Łódź, Straße", ["zoe", "cafe", "lodz", "strasse", "cafe\u0301"]),
        ("we chose C++", ["choose", "c++"]),
        ("使用Redis缓存数据库查询", ["redis", "数据库", "缓存", "查"]),
        ("Dockerのコンテナを再起動した", ["docker", "コンテナ", "再起動", "ｺﾝﾃﾅ"]),
        ("API서버를 재시작했다", ["api", "서버", "재시작"]),
        ("Ошибка सर्वर त्रुटि", ["ошибка", "त्रुटि"]),
    ],
)
def test_every_term_of_these_queries_is_in_the_text(text, queries):
    for query in queries:
        assert set() != set(terms(query)) <= set(terms(text)), query


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("last week", "2026-03-02", "2026-03-09"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("two days ago", "2026-03-09", "2026-03-10"),
        ("on Friday", "2026-03-06", "2026-03-07"),
        ("in December 2025", "2025-12-01", "2026-01-01"),
        ("on 3rd May, 2023", "2023-05-03", "2023-05-04"),
        ("Oct 13, 2023", "2023-10-13", "2023-10-14"),
        ("2023-05-03", "2023-05-03", "2023-05-04"),
        ("in 2022", "2022-01-01", "2023-01-01"),
        ("in 2022 when we moved", "2022-01-01", "2023-01-01"),
        ("in the summer of 2022", "2022-01-01", "2023-01-01"),
        ("in may 2025 builds", "2025-05-01", "2025-06-01"),
        ("in 2000 steps in 2024", "2024-01-01", "2025-01-01"),
        ("yesterday, as this may matter", "2026-03-10", "2026-03-11"),
    ],
)
def test_periods(text, start, end):
    (span,) = period_in(f"what broke {text}?", datetime(2026, 3, 11, 15)).spans
    assert [datetime.fromtimestamp(edge).date().isoformat() for edge in span] == [start, end]


@pytest.mark.parametrize("text", ["in may", "this May release", "in may we moved", "3rd may deploy", "may 3 deploy"])
def test_may_as_a_month(text):
    assert datetime.fromtimestamp(period_in(text, datetime(2026, 6, 11)).spans[0][0]).month == 5


@pytest.mark.parametrize(
    "text",
    [
        "it may fail on port 2024",
        "this may break",
        "this may or may not work",
        "this MAY be omitted",
        "logging in may fail",
        "step 3 may hang",
        "a limit of 2000 tokens",
        "a limit of 2000",
        "done in 2000 ms",
        "split in 2048",
        "in 2000.5 seconds",
        "round to 2 dec places",
        "the value of sep is wrong",
        "python 3.12 march flag",
        "date.today() is naive",
        "the last day of the month",
        "2024-00-10",
    ],
)
def test_words_that_only_look_like_a_time_are_no_period(text):
    assert period_in(text, datetime(2026, 3, 11)) is None


@given(st.text("ab 語\n", max_size=300), st.integers(1, 100))
def test_a_passage_never_exceeds_its_share(text, chars):
    assert len(passage(text, {"ab": 1}, chars)) <= chars
    assert len(passage_in_bytes(text, {"ab": 1}, chars).encode()) <= chars
