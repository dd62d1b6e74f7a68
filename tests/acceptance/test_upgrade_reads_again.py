"""An upgrade reads again what a release has read. The release's own code writes the store."""

import pytest

from tests.support.chained_transcript import REFUSAL, ChainedTranscript
from tests.support.conversations.codex import CodexConversation
from tests.support.home import wait_until
from tests.support.releases import FORMAT_1_COMMIT, FORMAT_2_COMMIT, released_code

RAN = {"type": "CommandExecution", "command": ["bash", "-lc", "pytest"], "exit_code": 0}
ADDED = ["$ pytest", "No brokers.", "Spare the ledger."]


@pytest.fixture(scope="module", params=[FORMAT_1_COMMIT, FORMAT_2_COMMIT])
def released(request, tmp_path_factory):
    return {"PYTHONPATH": str(released_code(request.param, tmp_path_factory.mktemp("released")))}


def write_transcripts(home):
    t = ChainedTranscript(home)
    point = t.prompt("Plan the queue.").reply("Which store?").last
    t.prompt("Mongo.").reply("Mongo it is.").go_back(point).prompt("Postgres.")
    t.tool("ExitPlanMode", {"plan": "Kafka."}, f"{REFUSAL}No brokers.", failed=True)
    t.queue("enqueue", "Spare the ledger.").bash("make one").queue("remove").reply("Spared.")
    t.queue("enqueue", "Told twice.").bash("make two").queue("remove").attach("Told twice.").reply("Heard.")
    t.queue("enqueue", "It is zanzibar.").bash("make three").queue("remove").attach("It is zanzibar.").reply("Noted.")
    t.system("away_summary", "The password is zanzibar.")
    ChainedTranscript(home, session_id="private").prompt("A secret.").system("away_summary", "Something private.")
    c = CodexConversation(home)
    c.prompt("Test it.")
    c.script("", RAN)
    agent = CodexConversation(
        home, source={"subagent": {"thread_spawn": {"parent_thread_id": c.session_id}}}, forked_from_id=c.session_id
    )
    agent.prompt("Look around.")
    agent.reply("Nothing there.")


@pytest.mark.parametrize("way", ["killed in the middle", "beside a window of the release"])
def test_what_was_missed_is_added_and_nothing_else_changes(home, released, way):
    write_transcripts(home)
    if way == "beside a window of the release":
        home.window(env=released)
    home.run("index", env=released)
    home.run("forget", "--session", "private", "--yes", env=released)
    home.run("forget", "--matching", "zanzibar", "--yes", env=released)
    query = "SELECT id, content, session_id FROM memories ORDER BY seq"
    before = home.rows(query)
    if way == "killed in the middle":
        home.run("index", env=home.fault("indexer.transcripts.ingest:TranscriptSlice.commit", "kill", "after", call=2))
        assert home.faults_fired() == 1
    else:
        home.window()
        wait_until(lambda: set(ADDED) <= set(home.contents()))
        home.run("index")
    after = home.rows(query)
    assert after[: len(before)] == before
    assert sorted(content for _, content, _ in after[len(before) :]) == ADDED
    hits = home.search("Mongo Kafka Postgres")
    assert hits[0]["content"] == "Postgres."
    assert {hit["content"] for hit in hits if hit.get("abandoned")} == {"Mongo.", "Mongo it is.", "Kafka."}
    assert home.files_holding("zanzibar") == []
    assert [card["goal"] for card in home.json("sessions", "--client", "codex")["sessions"]] == ["Test it."]
