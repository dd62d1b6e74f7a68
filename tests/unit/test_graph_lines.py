"""Reading the lines of the reference server's file."""

import pytest

from indexer.graph import jsonl
from logs.privacy.redaction import Redactor
from recall.cli.environment import current_caller
from recall.service.import_paths import classify_path
from tests.support.graph_files import ADA, BOB, KNOWS, lines, save
from tests.support.reference_memory import entity


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n") + "\r\n",
        lambda text: "\n \n" + text.replace("\n", "  \n\n\t"),
        lambda text: text.replace('"name"', '"createdAt": 5, "name"'),
        lambda text: text.replace(', "observations": []', ""),
    ],
)
def test_an_edited_file_reads_like_a_clean_one(home, edit):
    clean = save(home.root / "clean", ADA, entity("Cy"), KNOWS)
    (edited := home.root / "edited").write_bytes(edit(clean.read_bytes().decode()).encode())
    assert form_of(edited) == "graph"
    assert jsonl.read(edited, Redactor()) == (jsonl.read(clean, Redactor())[0], [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[1]", 'neither "entity" nor "relation"'),
        ('{"type": "entity", "name": 5, "entityType": ""}', "Expected `str`, got `int` - at `name`"),
        ('{"type": "relation", "from": "a", "to": "b"}', "`relationType`"),
        (lines(entity("n" * 1001)), "too long"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_line_that_cannot_be_used_says_why(home, line, cause):
    (file := home.root / "memory.jsonl").write_text(f"{line}\n{lines(BOB)}", encoding="utf-8")
    read, (problem,) = jsonl.read(file, Redactor())
    assert "line 1" in problem and cause in problem
    assert [found.name for found in read.entities] == ["Bob"]


def form_of(path):
    return classify_path(current_caller(), str(path))[0].format


def test_other_files_are_not_taken_for_a_graph(home):
    for text in ("", f'{{"action": "add", "id": "1"}}\n{lines(ADA)}', '{"type": ["user"]}'):
        (file := home.root / "memory.jsonl").write_text(text, encoding="utf-8")
        assert form_of(file) != "graph"
    (note := home.root / "note.md").write_text(f"# A note\n{lines(ADA)}", encoding="utf-8")
    assert form_of(note) != "graph"
