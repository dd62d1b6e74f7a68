"""Every store in `stores/` was written by a release, is never edited, and must open whole."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from logs.db import migrations
from logs.db.connection import Writer
from logs.store import Store
from tests.support.home import wait_until

STORES = Path(__file__).parents[1] / "stores"


def test_there_is_a_store_of_every_format():
    assert {path.name for path in STORES.iterdir()} == {f"format-{n}" for n in range(1, migrations.FORMAT + 1)}


@pytest.mark.parametrize("number", range(1, migrations.FORMAT + 1))
def test_each_format_opens_whole(home, number):
    shutil.copytree(STORES / f"format-{number}", home.store)
    assert home.json("index")["memories"]["by_kind"] == {"prompt": 1, "thinking": 1, "action": 2, "reply": 1, "note": 5}

    def best(query):
        return home.search(query, "--project", "all")[0]

    session = home.json("show", best("checkout slow")["session_id"])
    assert session["title"] == "Slow checkout" and len(session["messages"]) == 5
    assert best("TimeoutError")["failed"] and best("cache")["content"] == "The cache is innocent"
    topic = home.json("show", best("retries")["id"])
    assert topic["version"] == 2 and [earlier["content"] for earlier in topic["history"]] == ["timeout 30 s"]
    assert best("inbox")["content"] == "A note that waits in the inbox"
    assert home.rows("SELECT count(*) FROM tombstones") == [(1,)]
    (entity,) = home.window("--tools", "graph").call("read_graph")["entities"]
    assert entity == {"name": "Checkout", "entityType": "service", "observations": ["runs on two hosts"]}
    assert home.json("doctor")["problems"] == []


@pytest.mark.parametrize("number", range(1, migrations.FORMAT + 1))
def test_a_released_store_ends_with_the_schema_of_a_new_one(home, number):
    """Fails if a released script is edited instead of followed by a new one."""
    shutil.copytree(STORES / f"format-{number}", home.store)
    Writer(Store(home.store), "index", lambda: True)
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as new:
        migrations.migrate(new)
        assert home.rows(query) == new.execute(query).fetchall()


def test_a_migration_is_all_or_nothing(home, monkeypatch):
    shutil.copytree(STORES / "format-1", home.store)
    shutil.copytree(migrations._SCRIPTS, scripts := home.root / "schema")
    (step := scripts / str(migrations.FORMAT + 1)).mkdir()
    monkeypatch.setattr(migrations, "_SCRIPTS", scripts)
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
    (step / "next.sql").write_text("CREATE TABLE later (x);\nDELETE FROM memories;\nSELECT no_such_column;\n")
    before = home.contents()
    with pytest.raises(sqlite3.OperationalError):
        Writer(Store(home.store), "index", lambda: True)
    assert home.contents() == before and home.rows("PRAGMA user_version") == [(1,)]
    (step / "next.sql").write_text("CREATE TABLE later (x);\n")
    Writer(Store(home.store), "index", lambda: True)
    assert home.contents() == before and home.rows("PRAGMA user_version") == [(migrations.FORMAT,)]


@pytest.mark.parametrize("number", [1, 2])
def test_a_format_without_cards_has_the_same_ones_before_and_after_a_leader_has_seen_it(home, number):
    shutil.copytree(STORES / f"format-{number}", home.store)
    (before,) = home.json("sessions", "--project", "all")["sessions"]
    assert before["title"] == "Slow checkout" and before["goal"] and before["outcome"]
    history = home.json("sessions", "--project", "all", "--file", before["files"][0])["sessions"]
    assert history[0]["changes"][0]["asked"] == before["goal"]
    home.window()
    wait_until(lambda: home.rows("PRAGMA user_version") == [(migrations.FORMAT,)])
    wait_until(lambda: home.rows("SELECT 1 FROM card_texts"))
    assert home.json("sessions", "--project", "all", "--file", before["files"][0])["sessions"] == history
