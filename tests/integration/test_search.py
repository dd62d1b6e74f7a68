"""What a search brings back."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from whoosh import index as whoosh_index
from whoosh.query import Term

from logs.store import Store
from recall.service.caller import Caller
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from tests.support.home import wait_until


@pytest.fixture
def find(home):
    """Index what the test has written, then search in this process."""
    caller, indexed = Caller(Store(home.store), str(home.project)), []

    def find(query, field="content", **filters):
        if not indexed:
            indexed.append(home.run("index"))
        results = msgspec.to_builtins(search(caller, SearchArguments(query, **filters), explain=True).results)
        return [hit[field] for hit in results] if field else results

    return find


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_any_text_is_a_valid_query(home, find):
    home.transcript().prompt("it's a test of AND OR NOT: src/*.py")

    @settings(suppress_health_check=list(HealthCheck), max_examples=150)
    @given(
        st.text(max_size=30)
        | st.lists(st.sampled_from([*"\"'*(\\\0\ud800 ", "AND", "in May", "999 years ago", "31 feb"])).map("".join)
    )
    def check(query):
        similarities = find(query, "similarity")
        assert similarities == sorted(similarities, reverse=True) and all(0 <= value <= 1 for value in similarities)

    check()
    assert len(find("it's (src/*.py AND")) == 1


def test_phrases_spelling_and_short_hashes(home, find):
    for text in ("the pool connection leaked", "the connection pool is full", "fixed in 9fceb02d0ae598e95dc9"):
        home.transcript().prompt(text)
    assert find('"connection pool"') == ["the connection pool is full"]
    assert find('"full pool"') == []
    assert find("conection leaked")[0] == "the pool connection leaked"
    assert len(find("conenction")) == 2
    assert find("9fceb02d0a") == ["fixed in 9fceb02d0ae598e95dc9"]


def test_filters(home, find):
    old = home.transcript(began=datetime(2024, 3, 5, 12, tzinfo=UTC), gitBranch="spike").prompt("kiwi old")
    old.edit("src/a.py", "x", "y")
    home.transcript().reply("kiwi new").tool("Read", {"file_path": str(home.project / "src/a.py")})
    home.transcript(home.root / "other").prompt("kiwi elsewhere")
    home.run("add", "kiwi note", "--applies-to", "area:fruit", "--topic", "t")
    for filters, expected in [
        ({}, "old new note"),
        ({"project": "all"}, "old new note elsewhere"),
        ({"project": "../other"}, "elsewhere"),
        ({"kind": ["reply", "note"]}, "new note"),
        ({"until": "2024-03-05"}, "old"),
        ({"since": "2024-03-06"}, "new note"),
        ({"since": "1d", "kind": "reply"}, "new"),
        ({"branch": "spike"}, "old"),
        ({"session_id": old.session_id}, "old"),
        ({"scope": "area:fruit"}, "note"),
        ({"topic": "t"}, "note"),
        ({"file": "rc/a.py"}, ""),
    ]:
        assert set(find("kiwi", **filters)) == {f"kiwi {word}" for word in expected.split()}, filters
    for path in ("a.py", "./src/a.py", str(home.project / "src/a.py")):
        assert set(find("kiwi", file=path)) == {"kiwi old", "Edited src/a.py\ny"}


def test_an_error_finds_the_failure_and_what_was_done_next(home, find):
    home.transcript().prompt("start it").bash("npm start", "EADDRINUSE :3000", failed=True).bash("fuser -k 3000/tcp")
    failure, remedy = find("EADDRINUSE", None)
    assert failure["failed"] and failure["then"] == remedy["content"] == "$ fuser -k 3000/tcp"


def test_a_question_finds_the_answer_in_the_next_turn(home, find):
    home.transcript().prompt("which queue library should billing use").reply("Go with Celery.")
    home.transcript().prompt("unrelated chatter").reply("Indeed.")
    assert find("which queue library did billing get") == ["which queue library should billing use", "Go with Celery."]


def test_repeats_take_one_place_and_a_huge_session_leaves_room(home, find):
    huge = home.transcript()
    for turn in range(200):
        huge.reply(f"the webhook failed, attempt n{turn} of m{turn}")
    small = home.transcript().reply("a webhook needs a signature, which we now check")
    for _ in range(3):
        home.transcript().prompt("rotate the webhook secret now")
    assert small.session_id in find("webhook", "session_id")
    assert find("rotate webhook").count("rotate the webhook secret now") == 1


def test_time_in_the_query(home, find):
    for days in (1, 40, 200):
        home.transcript(began=days_ago(days).replace(hour=12)).prompt(f"deploy number d{days}")
    assert find("deploy yesterday")[0] == find("what did we do yesterday")[0] == "deploy number d1"
    assert find(f"the deploy in {days_ago(200):%B}")[0] == "deploy number d200"


def test_ties_go_to_notes_and_the_recent_but_an_old_exact_match_still_wins(home, find):
    home.transcript(began=days_ago(900)).prompt("mango chutney recipe")
    home.transcript(began=days_ago(300)).prompt("papaya old")
    home.transcript().prompt("papaya new")
    home.run("add", "papaya noted", "--subject", "s")
    home.run("add", "a fresh mango", "--confidence", 1)
    assert find("papaya") == ["papaya noted", "papaya new", "papaya old"]
    assert find("mango chutney recipe")[0] == "mango chutney recipe"
    assert {"words", "session", "note", "recency"} <= find("papaya", "explain")[0].keys()


def test_confidence_and_opens_decide_between_equals(home):
    window = home.window()
    sure = window.save("lychee alpha", confidence=0.9)["id"]
    window.save("lychee beta", confidence=0.2)
    opened = window.save("quince alpha")["id"]
    newer = window.save("quince beta")["id"]
    home.run("index")
    assert window.search("lychee")[0]["id"] == sure and window.search("quince")[0]["id"] == newer
    for _ in range(3):
        window.call("episodic_get", id=opened)
    wait_until(lambda: window.search("quince")[0]["id"] == opened)


def test_rival_notes_stand_together_newest_first(home, find):
    home.run("add", "the gateway timeout for the billing service is 30 seconds", "--subject", "limits")
    home.run("add", "a timeout is logged", "--subject", "logs")
    home.run("add", "the gateway timeout for the billing service is now 60 seconds", "--subject", "limits")
    assert [text.split()[-2] for text in find("gateway timeout")] == ["60", "30", "is"]
    assert "30" in find("gateway timeout 30")[0]


def test_a_reply_keeps_to_its_budget_and_shows_the_matching_passage(home, find):
    for number in range(5):
        home.run("add", f"{'filler ' * 2000} the needle{number} needle is here {'padding ' * 2000}", "--subject", "s")
    for tokens in (1, 30, 300, 2000):
        texts = find("needle", max_tokens=tokens)
        assert 0 < sum(map(len, texts)) <= 4 * tokens
        assert tokens == 1 or all("needle" in text for text in texts)
    assert len(texts) == 5


def test_a_budget_counts_bytes(home):
    for number in range(5):
        filler = "".join(chr(0x4E00 + 50 * number + place % 40) for place in range(3000))
        home.run("add", f"{filler}数据库{filler}", "--subject", "s")
    for tokens in (30, 2000):
        reply = home.json("search", "数据库", "--max-tokens", tokens)
        size = sum(len(hit["content"].encode()) for hit in reply["results"])
        assert 3 * tokens < size <= 4 * reply["tokens_used"] <= 4 * tokens
        assert all("数据库" in hit["content"] for hit in reply["results"])


def test_the_command_takes_a_filter_without_words(home):
    home.transcript().edit("src/a.py", "x", "y")
    home.transcript().prompt("unrelated")
    home.run("index")
    assert "Edited src/a.py" in home.run("search", "--file", "src/a.py").stdout
    assert [hit["content"] for hit in home.json("search", "--kind", "prompt")["results"]] == ["unrelated"]
    refused = home.run("search", check=False)
    assert refused.returncode == 2 and "filter" in refused.stderr


def test_an_unrelated_query_gets_low_similarity(home, find):
    home.transcript().prompt("the connection pool is full")
    assert find("connection pool", "similarity")[0] > 0.9
    assert find("best swimming pool hotels near Lisbon", "similarity")[0] < 0.2


def test_a_part_is_a_whoosh_index_that_whoosh_can_search(home):
    home.transcript().prompt("one apple").reply("two pears").prompt("apple apple")
    home.run("index")
    (folder,) = (home.store / "index").iterdir()
    with whoosh_index.open_dir(folder).searcher() as searcher:
        assert [hit.docnum for hit in searcher.search(Term("text", "appl"))] == [2, 0]


def test_session_read_pages_through_every_turn_in_both_directions(home):
    transcript = home.transcript()
    for turn in range(30):
        transcript.prompt(f"turn t{turn} " + "word " * 40)
    home.run("index")
    window = home.window()
    middle = window.call("session_read", around=window.search("t15")[0]["id"], max_tokens=300)
    turns = middle["messages"]
    assert "t15" in turns[len(turns) // 2]["content"] and len(turns) < 6
    for name in ("previous_cursor", "next_cursor"):
        page = middle
        while page[name]:
            page = window.call("session_read", cursor=page[name], max_tokens=300)
            turns = page["messages"] + turns if name == "previous_cursor" else turns + page["messages"]
    assert [turn["content"] for turn in turns] == home.contents()
