"""Search by meaning, with the real model."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from indexer.index.embedder import Embedder, QueryEmbedder
from indexer.index.tokens import ModelTokenizer
from logs.memory import Memory
from tests.support.home import wait_until
from tests.support.mock_hub import MockHub

PARAPHRASE = "automobile will not start"


@pytest.fixture(autouse=True)
def embedding_on(home):
    home.env["LOCAL_RECALL_EMBEDDER"] = "on"
    for text in ("my car has a dead battery", "the soup needs more salt", "rebase before you merge"):
        home.transcript().prompt(text)


def vector_state(home):
    return json.loads(home.rows("SELECT value FROM meta WHERE key = 'vectors'")[0][0])


@pytest.mark.external
def test_the_leader_embeds_by_itself_and_a_window_needs_no_model(home, model):
    window = home.window()
    home.run("index")
    wait_until(lambda: not window.call("recall_status")["backlog"]["unembedded"], 300)
    if (maps := Path(f"/proc/{window.pid}/maps")).exists():
        assert "onnxruntime" not in maps.read_text() and "numpy" not in maps.read_text()
    assert window.search(PARAPHRASE)[0]["content"] == "my car has a dead battery"
    # On a loaded machine the leader can be too slow for a query, and the window then maps the model for a while.
    wait_until(lambda: window.search(PARAPHRASE) and not (maps.exists() and "/models/" in maps.read_text()))
    assert all(hit["similarity"] < 0.3 for hit in window.search("medieval poetry and salt mines"))
    assert window.save("a brand new salt note")["id"] == window.search("new salt note")[0]["id"]


@pytest.mark.external
def test_vectors_follow_erasure_damage_and_a_change_of_model(home, model):
    home.run("index", "--embed")
    state = vector_state(home)
    vectors, row_bytes = home.store / "index" / state["file"], 4 + state["dimensions"]
    ((seq, key),) = home.rows("SELECT seq, id FROM memories WHERE content LIKE '%soup%'")
    assert any(vectors.read_bytes()[seq * row_bytes :][:row_bytes])
    home.run("forget", key, env={"LOCAL_RECALL_EMBEDDER": "off"})
    assert not any(vectors.read_bytes()[seq * row_bytes :][:row_bytes])

    vectors.write_bytes(b"\xff" * (row_bytes * 2 + 7))
    assert home.search("battery") and "vectors" in home.run("doctor", check=False).stdout
    home.run("index", "--embed")
    assert home.search(PARAPHRASE)

    (folder := home.root / "model").mkdir()
    shutil.copy(state["network"], folder / "model.onnx")
    shutil.copy(state["tokenizer"], folder / "tokenizer.json")
    home.configure(f"model = '{folder}'")
    assert home.json("status")["backlog"]["unembedded"] == 2
    assert home.json("index", "--embed")["backlog"]["unembedded"] == 0
    assert not vectors.exists() and home.search(PARAPHRASE)


@pytest.mark.parametrize(
    ("cause", "reason"), [("off", "LOCAL_RECALL_EMBEDDER"), ("offline", "cannot fetch"), ("broken", "cannot load")]
)
def test_without_the_model_keywords_work_and_status_says_why(home, cause, reason):
    home.env |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home.root / "no models")}
    if cause == "off":
        home.env["LOCAL_RECALL_EMBEDDER"] = "off"
    if cause == "broken":
        for name in ("model.onnx", "tokenizer.json"):
            (home.root / name).write_text("not a model")
        home.configure(f"model = '{home.root}'")
    home.run("index", "--embed")
    assert home.search("battery")[0]["content"] == "my car has a dead battery"
    assert reason in home.run("status").stdout


@pytest.mark.external
def test_embedding_recovers_from_a_failed_download_and_from_a_truncated_model(home, model):
    home.run("index", "--embed")
    cached = vector_state(home)
    files = {"onnx/model_quantized.onnx": cached["network"], "tokenizer.json": cached["tokenizer"]}
    shutil.rmtree(home.store)
    with MockHub() as hub:
        home.env = {name: value for name, value in home.env.items() if not name.startswith("HF_")}
        home.env |= {"HF_HOME": str(home.root / "models"), "HF_ENDPOINT": hub.url, "NO_PROXY": "127.0.0.1"}
        window = home.window()
        wait_until(lambda: window.call("recall_status")["embedding"]["state"] == "unavailable", 60)
        hub.files = {name: Path(path).read_bytes() for name, path in files.items()}
        home.run("index", "--embed")
        window.save("a later note", wait=True)
        wait_until(lambda: not window.call("recall_status")["backlog"]["unembedded"], 60)

        for name in ("network", "tokenizer"):
            os.truncate(vector_state(home)[name], 1000)
            assert "keyword only" in home.run("search", PARAPHRASE).stderr
            assert home.json("index", "--embed")["problems"] == []
            assert home.search(PARAPHRASE)[0]["content"] == "my car has a dead battery"


@pytest.mark.external
def test_with_a_stuck_leader_a_window_maps_the_model_and_searches_whatever_becomes_of_that_copy(home, model):
    def weights():
        (path,) = home.store.glob("models/*/weights")
        return path

    def best():
        return window.search(PARAPHRASE)[0]

    home.run("index", "--embed")
    whole, window = weights().read_bytes(), home.window()
    home.await_leader()
    home.signal_leader(signal.SIGSTOP)
    expected = best()
    assert expected["content"] == "my car has a dead battery"
    if (maps := Path(f"/proc/{window.pid}/maps")).exists():
        assert str(weights()) in maps.read_text()
    os.truncate(weights(), 1000)
    assert best() == expected
    shutil.rmtree(home.store / "models")
    assert best() == expected
    home.signal_leader(signal.SIGCONT)
    home.run("index", "--embed")
    assert weights().read_bytes() == whole
    weights().write_bytes(bytes(len(whole)))
    home.run("index", "--embed")
    assert weights().read_bytes() == whole and best() == expected


@pytest.mark.external
def test_shortcuts_give_the_same_tokens_and_vectors(home, model):
    home.run("index", "--embed")
    state = vector_state(home)
    files = state["network"], state["tokenizer"]
    for query in (PARAPHRASE, "Why’s [SEP] maxRetries=3 — in a/b.py?\n" * 40, "naïve 日本語", "a\0b", "", "x" * 200):
        tokenizer = ModelTokenizer(state["tokenizer"])
        assert tokenizer.of_query(query) == tokenizer.of_query(query)
    texts = [PARAPHRASE, "the soup needs more salt", PARAPHRASE]
    together = Embedder(*files).embed(
        Memory(id=text, kind="prompt", subject="", content=text, occurred_at="", project="") for text in texts
    )
    mapped = QueryEmbedder(home.store / "models")
    assert [
        float(mapped.embed(*files, text) @ vector) for text, vector in zip(texts, together, strict=True)
    ] == pytest.approx([1] * 3, abs=0.01)
