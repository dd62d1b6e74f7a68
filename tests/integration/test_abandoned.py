"""What was rewound is kept and marked, but ranks low and is never put before a model unasked."""

import pytest

from logs.store import Store
from recall.hooks.prompt import recall_for
from recall.service.caller import Caller
from tests.integration.test_hooks import hook
from tests.support.chained_transcript import ChainedTranscript

QUESTION = "Where does the shop keep its visitor sessions, in MongoDB or in cookies?"


@pytest.fixture
def rewound(home):
    t = ChainedTranscript(home)
    point = t.prompt("Hello.").reply("Hello.").last
    t.prompt("Keep the shop's visitor sessions in MongoDB.").reply("The shop keeps visitor sessions in MongoDB.")
    t.go_back(point).prompt("Use signed cookies for visitor sessions.").reply("Sessions are in signed cookies.")
    home.run("index")
    return t


def marks(home):
    return {hit["content"]: hit.get("abandoned", False) for hit in home.search("shop visitor sessions")}


def test_it_is_found_last_and_marked(home, rewound):
    assert list(marks(home).values())[-2:] == [True, True]
    assert [content for content, is_marked in marks(home).items() if is_marked != ("MongoDB" in content)] == []
    quotes = [quote for source in home.json("ask", QUESTION)["sources"] for quote in source["quotes"]]
    assert {("MongoDB" in quote["excerpts"][0], quote["abandoned"]) for quote in quotes} == {
        (True, True),
        (False, False),
    }
    messages = home.json("show", rewound.session_id)["messages"]
    assert [message.get("abandoned", False) for message in messages] == [False, False, True, True, False, False]


def test_no_hook_gives_it_to_a_model(home, rewound):
    caller = Caller(Store(home.store), str(home.project), is_agent=True)
    prompt = "Are visitor sessions kept in MongoDB?"
    assert "MongoDB" not in recall_for(caller, prompt, "another").deliver()
    assert "MongoDB" not in hook(home, "session-start", source="startup").stdout
    after_compaction = hook(home, "session-start", source="compact", session_id=rewound.session_id).stdout
    assert "cookies" in after_compaction and "MongoDB" not in after_compaction
    home.transcript().reply("The shop keeps visitor sessions in MongoDB.")
    home.run("index")
    assert "MongoDB" in recall_for(caller, prompt, "a third").deliver()


def test_the_mark_survives_an_export(home, rewound):
    before = marks(home)
    home.run("export", archive := home.root / "all.jsonl", "--format", "jsonl")
    rewound.path.unlink()
    home.env["LOCAL_RECALL_HOME"] = str(home.root / "second store")
    home.run("import", archive)
    assert marks(home) == before
