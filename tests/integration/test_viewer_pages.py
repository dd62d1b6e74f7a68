"""Searching, reading and health, through a plain HTTP client."""

import re
import shlex
from datetime import UTC, datetime, timedelta

from tests.support.viewer import start_viewer


def test_filters_narrow_a_search(home):
    other = home.root / "elsewhere" / "my shop"
    old = home.transcript(began=datetime(2025, 3, 14, 9, tzinfo=UTC)).prompt("The cache is stale").title("Old")
    new = home.transcript().reply("I cleared the cache for you").edit("src/db.py", "a", "b").title("New")
    far = home.transcript(other).think("Perhaps a cache miss")
    home.run("index")
    viewer = start_viewer(home)

    def found(**filters):
        return {link.split("/")[2][:36] for link in viewer.get("/", **{"q": "cache"} | filters).rows()}

    assert found(project="", kind="", since="", file="") == {old.session_id, new.session_id, far.session_id}
    assert found(project=other) == found(kind="thinking") == {far.session_id}
    assert found(since="2025-03-14", until="2025-03-14") == found(q="", kind="prompt") == {old.session_id}
    assert found(file="db.py") == {new.session_id}
    page = viewer.get("/", q="caches")
    assert page.html.count("<mark>cache</mark>") == 3
    assert str(other) in page.text, "projects with one name are told apart by their paths"
    assert "Search without them" in viewer.get("/", q="cache", kind="summary").text


def test_pages_of_hits_and_of_sessions_miss_nothing(home):
    talks = {home.transcript().prompt(f"invoice number{n} of batch{n}").session_id for n in range(45)}
    home.run("index")
    viewer = start_viewer(home)
    for first in ("/?q=invoice", "/sessions"):
        listed, path, number = [], first, 1
        while path:
            page, number = viewer.get(path), number + 1
            listed += [link.split("/")[2][:36] for link in page.rows()]
            path = next((link for link in page.links() if f"page={number}" in link), None)
            assert viewer.token not in page.html
        assert sorted(listed) == sorted(talks)


def test_a_long_session_opens_at_the_hit_and_can_be_read_to_both_ends(home):
    talk = home.transcript()
    for number in range(200):
        talk.reply(f"turn{number} " + ("zeppelin" if number == 100 else "plain words " * 50))
    talk.reply("The end")
    home.run("index")
    viewer = start_viewer(home)
    [link] = viewer.get("/", q="zeppelin").rows()
    middle = viewer.get(link)
    assert link.endswith("#hit")
    assert '<p>turn100 <span id="hit"></span><mark>zeppelin</mark>' in middle.html
    assert f"cd {shlex.quote(str(home.project))} && claude --resume {talk.session_id}" in middle.text
    texts = [middle.text]
    for direction in ("Earlier", "Later"):
        page = middle
        while further := page.links_named(direction):
            page = viewer.get(further[0])
            texts.insert(0 if direction == "Earlier" else len(texts), page.text)
    assert len(texts) > 2
    assert re.findall(r"turn(\d+)", " ".join(texts)) == [str(number) for number in range(200)]


def test_code_that_was_stored_in_chunks_is_one_block_wherever_the_page_begins(home):
    code = "\n".join(f"value_{number} = compute({number})  # step" for number in range(200))
    talk = home.transcript().prompt("Write it").reply(f"Here:\n\n```\n{code}\n```\n\nThat is **all**.")
    home.run("index")
    [_, _, _, (third_chunk,), *_] = home.rows("SELECT seq FROM memories ORDER BY seq")
    viewer = start_viewer(home)
    for cursor in ("", f"{talk.session_id}:after:{third_chunk}"):
        html = viewer.get(f"/sessions/{talk.session_id}", cursor=cursor).html
        assert f"<pre><code>{code}\n</code></pre><p>That is <strong>all</strong>" in html


def test_an_empty_store_says_what_to_do(home):
    viewer = start_viewer(home)
    for path, advice in {
        "/": "local-recall index",
        "/?q=anything": "local-recall index",
        "/sessions": "local-recall install",
        "/notes": "write one yourself",
        "/lost": "No lines were lost",
        "/health": "local-recall daemon",
    }.items():
        assert advice in viewer.get(path).text


def test_activity_is_counted_by_local_day_and_project(home):
    evening = datetime(2025, 3, 14, 20, tzinfo=UTC)
    for number in range(7):
        talk = home.transcript(home.root / f"project{number}", began=evening)
        for turn in range(number + 1):
            talk.reply(f"turn {turn}")
    home.transcript(home.root / "project6", began=evening - timedelta(hours=10)).prompt("earlier")
    home.run("index")
    # Nothing is recent, so the chart goes back to the last active day.
    text = start_viewer(home, env={"TZ": "JST-9"}).get("/health").text
    assert "2025-03-14, project6: 1 " in text
    assert "2025-03-15, project6: 7, project5: 6, project4: 5, project3: 4, project2: 3, others: 3 " in text


def test_health_gives_the_repair_for_a_damaged_store(home):
    home.store.mkdir()
    (home.store / "recall.db").write_bytes(b"not a database" * 100)
    viewer = start_viewer(home)
    assert "is damaged" in viewer.get("/", 503).text
    assert "Repair: local-recall doctor" in viewer.get("/health").text
