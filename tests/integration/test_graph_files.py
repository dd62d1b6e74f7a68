"""The reference server's file: followed, imported and exported."""

import json

import pytest

from indexer.graph import jsonl
from logs.privacy.redaction import Redactor
from tests.support.graph_files import ADA, BOB, KNOWS, lines, save
from tests.support.home import wait_until
from tests.support.reference_memory import entity, relation


def following(home, file, tools="graph"):
    return home.window("--tools", tools, env={"MEMORY_FILE_PATH": str(file)})


def graph(*records):
    return {"entities": [r for r in records if "name" in r], "relations": [r for r in records if "from" in r]}


def test_the_file_selects_the_graph_and_is_never_written(home):
    file = save(home.project / "memory.jsonl", ADA, ADA, BOB, KNOWS, KNOWS)
    before = file.read_bytes()
    spellings = [following(home, path) for path in (file, "memory.jsonl", "~/my shop/../my shop/memory.jsonl")]
    spellings[0].call("create_entities", entities=[entity("Cy")])
    for window in spellings:
        assert window.call("read_graph") == graph(ADA, ADA, BOB, entity("Cy"), KNOWS, KNOWS)
    other = following(home, home.root / "missing" / "memory.jsonl")
    assert other.call("create_entities", entities=[BOB]) == [BOB]
    assert other.call("read_graph") == graph(BOB)
    assert file.read_bytes() == before and not (home.root / "missing").exists()


def test_what_the_old_server_adds_arrives_and_what_was_deleted_here_stays_away(home):
    file = save(home.root / "memory.jsonl", ADA, BOB, entity("Zebulon", "tall"), KNOWS)
    window = following(home, file, "all")
    window.call("create_entities", entities=[entity("Made here")])
    window.text("delete_observations", deletions=[{"entityName": "Ada", "observations": ADA["observations"][1:]}])
    window.text("delete_entities", entityNames=["Bob", "Made here"])
    home.run("forget", "--matching", "zebulon", "--yes")
    home.run("index")
    grown = (entity("Ada", *ADA["observations"], "keeps quokkas"), entity("Zebulon", "tall", "and thin"))
    save(file, *grown, BOB, entity("Made here"), entity("Cy"), KNOWS)
    wait_until(lambda: window.search("quokkas"))
    expected = graph(entity("Ada", "counts", "keeps quokkas"), entity("Cy"))
    assert window.call("read_graph") == expected
    save(file, ADA)
    assert following(home, file).call("read_graph") == expected
    assert home.files_holding("zebulon") == []


def test_a_bad_line_is_named_in_replies_until_it_is_mended(home):
    (file := home.root / "memory.jsonl").write_bytes(f'{lines(ADA)}\n{{"type":"entity","na\n{lines(BOB)}'.encode())
    window = following(home, file)
    reply = window.receive(window.send("tools/call", name="read_graph"))
    assert reply["structuredContent"] == graph(ADA, BOB)
    assert f"{file}, line 2: it is not JSON" in reply["content"][1]["text"]
    save(file, ADA, entity("Cy"), BOB)
    assert window.call("read_graph") == graph(ADA, BOB, entity("Cy"))


@pytest.mark.parametrize("start", ["// my graph\n", '{"type": "enti\n' * 8, '{"version": 2}\n'])
def test_bad_first_lines_cost_a_graph_or_an_archive_only_themselves(home, start):
    (graph := home.root / "memory.jsonl").write_text(start + lines(BOB), encoding="utf-8")
    note = {"type": "memory", "id": "a", "kind": "note", "subject": "s", "content": "x", "occurred_at": "2026-03-14"}
    (archive := home.root / "export").write_text(start + json.dumps(note | {"project": ""}), encoding="utf-8")
    for file, imported in ((graph, 2), (archive, 1)):
        report = home.json("import", file, check=False)
        assert (report["imported"], report["failed"]) == (imported, start.count("\n"))


def test_import_is_safe_to_repeat_and_export_gives_the_file_back(home):
    file = save(home.root / "old.json", ADA, BOB, KNOWS)
    for _ in range(2):
        home.run("import", file)
        home.run("export", home.root / "out", "--format", "graph")
        assert jsonl.read(home.root / "out" / "memory.jsonl", Redactor()) == jsonl.read(file, Redactor())
    assert home.window("--tools", "graph").call("read_graph") == graph(ADA, BOB, KNOWS)


def test_export_finds_the_only_graph_and_overwrites_nothing_unknown(home):
    file = save(home.root / "memory.jsonl", ADA)
    following(home, file).call("create_entities", entities=[BOB])
    home.run("export", home.root / "out", "--format", "graph")
    assert b"bakes" in (home.root / "out" / "memory.jsonl").read_bytes()
    refused = home.run("export", home.root, "--format", "graph", env={"MEMORY_FILE_PATH": str(file)}, check=False)
    assert "never written" in refused.stderr and b"bakes" not in file.read_bytes()
    foreign = save(home.root / "out" / "memory.jsonl", entity("Cy"))
    assert "this graph lacks" in home.run("export", foreign.parent, "--format", "graph", check=False).stderr
    assert b"Cy" in foreign.read_bytes()


def test_an_export_of_the_store_carries_the_graph_and_its_deletions(home):
    window, second = home.window("--tools", "graph"), {"LOCAL_RECALL_HOME": str(home.root / "second store")}
    odd = [entity(" padded ", "z", "", " a\r\n", "z"), entity("", kind="")]
    window.call("create_entities", entities=[*odd, ADA, BOB])
    window.call("create_relations", relations=[KNOWS, relation("", "", "")])
    for folder in (home.root / "first", home.root / "later"):
        home.run("export", folder, "--format", "jsonl")
        home.run("import", folder, env=second)
        assert home.window("--tools", "graph", env=second).call("read_graph") == window.call("read_graph")
        window.text("delete_entities", entityNames=["Bob"])
