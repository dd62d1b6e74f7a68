"""`import` and `export`, through the installed command."""

import json
import shutil

import pytest

from tests.integration.test_hooks import FACT, QUESTION, hook
from tests.support.bare_store import an_id
from tests.support.home import Home
from tests.support.memory_sessions import MemoryFile

SECRET = "ghp_" + "a1B2" * 9
COLUMNS = "id, kind, subject, content, keywords, applies_to, occurred_at, project, origin, topic, version, state"
MEMORIES = f"SELECT {COLUMNS}, parents, confidence, session_id FROM memories ORDER BY id"
TURNS = "SELECT t.session_id, m.id, position FROM turns t JOIN memories m USING (seq) ORDER BY 1, 2"


@pytest.fixture
def laptop(home):
    other = Home(home.root.parent / "laptop")
    yield other
    other.close()


@pytest.mark.parametrize(("name", "count"), [("markdown", 1546), ("jsonl", 2270)])
def test_an_old_store_imports_whole(home, corpora, name, count):
    report = home.json("import", corpora / "old-stores" / name / "local-recall")
    assert (report["imported"], report["failed"]) == (count, 0)
    assert home.search("ollama embedding")


def test_a_folder_imports_once_redacted_and_past_a_bad_file(home):
    (notes := home.root / "old" / "episodic-memory").mkdir(parents=True)
    (notes / "a.md").write_text(f"---\nid: {an_id(1)}\noccurred_at: 2024-05-06\n---\nDeploy with {SECRET}\n")
    (notes / "b.md").write_text("Plain words about kumquats")
    (notes / "bad.md").write_text("---\nkeywords: [\n---\ntext")
    first = home.run("import", notes.parent, check=False)
    assert first.returncode == 1 and "Imported 2 memories" in first.stdout
    assert "bad.md: its front matter is not YAML" in first.stderr
    assert home.json("show", an_id(1))["occurred_at"] == "2024-05-06T00:00:00.000Z"
    assert not home.files_holding(SECRET)
    (notes / "bad.md").write_text(f"---\nid: {an_id(1)}\n---\nOther text")
    again = home.json("import", notes.parent, check=False)
    assert (again["imported"], again["known"]) == (0, 2)
    assert "already stored with other text" in again["failures"][0]["cause"]


def test_exports_give_the_same_memories_in_an_empty_store(home, laptop):
    home.transcript().prompt("why is the build slow").bash("make", "ok").reply("the linker").title("Slow build")
    window = home.window()
    old = window.save("Port 80", confidence=0.5, keywords=["net"], wait=True)["id"]
    window.save("Port 8080", supersedes=old)
    window.save("Postgres", topic="db")
    window.save("With pgbouncer", topic="db")
    window.call("memory_forget", id=window.save("A regret", wait=True)["id"])
    home.run("index")

    home.run("export", home.root / "notes")
    laptop.run("import", home.root / "notes", "--project", home.project)
    assert laptop.rows(MEMORIES) == [row for row in home.rows(MEMORIES) if row[1] == "note"]

    report = home.json("export", home.root / "all", "--format", "jsonl", "--project", "all")
    assert (report["memories"], report["sessions"], report["tombstones"]) == (7, 1, 1)
    assert laptop.json("import", home.root / "all")["imported"] == 3
    for query in (MEMORIES, TURNS, "SELECT * FROM sessions", "SELECT id FROM tombstones"):
        assert laptop.rows(query) == home.rows(query)


def test_an_export_moves_to_other_paths_and_respects_the_settings(home, laptop):
    (private := home.root / "private").mkdir()
    home.run("add", "About quinces")
    home.run("add", "About medlars", cwd=private)
    path = home.json("export", home.root / "all", "--format", "jsonl", "--project", "all")["path"]
    with open(path, "r+b") as file:
        file.truncate(file.read().rindex(b'{"type":"end"'))
    laptop.configure('exclude = ["private"]')
    report = laptop.json("import", path, "--map", f"{home.root}={laptop.root}", check=False)
    assert (report["imported"], report["left_out"], report["projects"]) == (1, 1, [str(laptop.project)])
    assert "cut short" in report["failures"][0]["cause"]
    assert laptop.search("quinces")


def test_a_graph_comes_in_travels_and_goes_back(home, laptop):
    entity = {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["likes tea", " "]}
    (home.root / "memory.jsonl").write_text(json.dumps(entity))
    assert home.json("import", home.root / "memory.jsonl")["imported"] == 3
    assert home.json("export", home.root / "notes")["memories"] == 0
    home.run("export", home.root / "all", "--format", "jsonl", "--project", "all")
    laptop.run("import", home.root / "all")
    laptop.run("export", laptop.root / "back", "--format", "graph")
    assert json.loads((laptop.root / "back" / "memory.jsonl").read_text()) == entity


def test_a_path_with_nothing_to_import_is_refused_at_once(home):
    (home.project / "README.md").write_text("# Shop")
    shutil.copy(home.project / "README.md", home.project / "data.csv")
    for path, cause in (("nowhere", "does not exist"), (".", "no episodic-memory"), ("data.csv", "is not a Markdown")):
        done = home.run("import", path, check=False)
        assert done.returncode == 2 and cause in done.stderr
    assert not home.store.exists()


def test_an_import_survives_the_death_of_its_leader(home):
    lines = (json.dumps({"action": "add", "id": an_id(n), "content": f"note {n}"}) for n in range(1100))
    (log := home.root / "episodic-000001.jsonl").write_text("\n".join(lines))
    report = home.json("import", log, env=home.fault("logs.db.memory_log:append", call=1050))
    assert (home.faults_fired(), report["imported"], len(home.contents())) == (1, 1100, 1100)


def test_every_export_applies_a_new_rule_and_markdown_leaves_out_buffered_parts(home):
    home.transcript().prompt("about ACME-12345").title("Outage ACME-12345")
    entity = {"type": "entity", "name": "ACME-12345", "entityType": "ticket", "observations": ["ACME-12345 is open"]}
    (home.root / "memory.jsonl").write_text(json.dumps(entity))
    home.run("import", home.root / "memory.jsonl")
    home.run("add", "Ticket ACME-12345 is the outage")
    home.run("add", "Half of it", "--buffer", "b", "--parts", "2")
    home.run("index")
    home.configure(r"redact = ['ACME-\d{5}']")
    out = home.root / "out"
    assert home.json("export", out)["memories"] == 1
    for form in ("jsonl", "graph", "graph"):
        home.run("export", out, "--format", form)
    texts = [path.read_text(encoding="utf-8") for path in out.rglob("*") if path.suffix in (".md", ".jsonl")]
    assert len(texts) == 3 and not any("ACME-1" in text for text in texts)


def test_only_an_export_outside_a_checkout_chooses_projects_and_origins(home, laptop):
    (billing := home.root / "billing").mkdir()
    home.run("add", "Deploy from the blue branch", cwd=billing)
    home.run("export", out := home.root / "out", "--project", "all")
    laptop.run("import", out)
    assert laptop.rows("SELECT origin, project FROM memories") == [("saved", str(billing))]

    (note,) = (out / "episodic-memory").iterdir()
    for number, name in enumerate(("clone", "unmarked")):
        shutil.copytree(out, folder := home.root / name / "notes")
        copy = folder / "episodic-memory" / note.name
        copy.write_text(note.read_text().replace(note.stem, an_id(number)))
        (folder.parent / ".git").mkdir() if name == "clone" else (folder / "local-recall.export").unlink()
        assert laptop.json("import", folder)["claims_ignored"] == 1
    assert laptop.rows("SELECT origin, project FROM memories ORDER BY seq")[1:] == [("import", str(laptop.project))] * 2

    home.run("export", home.root / "clone", "--format", "jsonl", "--project", "all")
    assert "name the file" in laptop.run("import", home.root / "clone", check=False).stderr


def test_entries_of_another_machines_memory_file_reach_the_hooks(home, laptop):
    MemoryFile(home).session("first").write(f"- {FACT}\n")
    home.run("index")
    home.run("export", home.root / "out")
    laptop.run("import", home.root / "out")
    assert laptop.rows("SELECT origin FROM memories") == [("memory-file",)]
    assert FACT in hook(laptop, "session-start").stdout
    assert FACT in hook(laptop, "user-prompt-submit", session_id="later", prompt=QUESTION).stdout
