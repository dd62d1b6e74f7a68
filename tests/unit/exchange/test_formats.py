"""Files as people edit them read the same as clean ones, and the rest are named with the cause."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.exchange.formats import archive, markdown, note_files
from indexer.exchange.formats.fields import record_from
from indexer.exchange.records import Deletion, MemoryRecord
from logs.errors import BadInput
from tests.support.bare_store import an_id, fields

CLEAN = f"""---
id: {an_id(1)}
subject: Use WAL
keywords:
  - sqlite
  - 1.10
applies_to: 'file:db.py'
occurred_at: '2025-12-03T11:46:02.000Z'
content_hash: 0123456789abcdef
---
Readers never block.

---
Not even in a café.
"""


def read(tmp_path, data, name="note.md"):
    (path := tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    causes = []
    found = [
        record for _, record in note_files.read_files([path], lambda *complaint: causes.append(" ".join(complaint)))
    ]
    return found, causes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("---\nid", "\ufeff---\nid"),
        ("---\nid", "\n--- \n# a comment\nid"),
        ("'2025-12-03T11:46:02.000Z'", "2025-12-03T11:46:02Z"),
        ("'2025-12-03T11:46:02.000Z'", "2025-12-03 12:46:02+01:00"),
        ("\n  - sqlite\n  - 1.10", " sqlite, 1.10"),
        ("\n  - sqlite\n  - 1.10", " [sqlite, '1.10']"),
        ("content_hash: 0123456789abcdef\n", ""),
        ("content_hash: 0123456789abcdef\n", "topic:\nmine: {a: [b]}\n"),
        ("subject:", "Subject:"),
        ("subject:", "topic: null\ntemplate:\n  made: {{date}}\nsubject:"),
        ("subject:", "project: shop\ntitle:"),
        ("café.\n", "café."),
        ("---\nReaders", "---\n\nReaders"),
    ],
)
def test_an_edited_file_reads_as_the_clean_one(tmp_path, old, new):
    (clean,), _ = read(tmp_path, CLEAN)
    assert (clean.keywords, clean.content) == (["sqlite", "1.10"], "Readers never block.\n\n---\nNot even in a café.")
    assert read(tmp_path, CLEAN.replace(old, new)) == ([clean], [])


@pytest.mark.parametrize(
    "text",
    [
        "Refunds: who approves them",
        "Steps:",
        "It's here: don't move it",
        "Fix #12 first",
        "#12 is fixed",
        "[WIP] refunds",
        "{name} is a placeholder",
        '"Refunds" explained',
        "'90s code",
        "*Never* retry",
        "`retry` is unsafe",
        "@ada owns it",
        "% of refunds",
        "!important in CSS",
        "&mut self",
        "> 50 euros",
        "- a dash",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_unquoted_text_in_front_matter_reads_as_typed(tmp_path, text, line_end):
    head = f"title: {text}\ndescription: {text}\ntags:\n\t- {text}\n\t- other\n"
    (note,), causes = read(tmp_path, f"---\n{head}---\nText.\n".replace("\n", line_end))
    assert (note.subject, note.keywords, causes) == (text, [text, "other"], [])


@pytest.mark.parametrize("line", ["title:A: b", "title: A: b # a comment", "title: A:\n  b", "title: >-\n  A: b"])
def test_other_ways_to_write_a_title_with_a_colon(tmp_path, line):
    (note,), _ = read(tmp_path, f"---\n{line}\ntags: x\n---\nText.\n")
    assert (note.subject, note.keywords) == ("A: b", ["x"])


def test_front_matter_is_optional(tmp_path):
    (note,), _ = read(tmp_path, "# Use WAL\n\nReaders never block.\n", f"{an_id(5)}.md")
    assert (note.id, note.subject, note.applies_to) == (an_id(5), "Use WAL", "global")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("Use WAL", "Use WAL\n]\n"), "not YAML at line"),
        (CLEAN.replace("\n  - sqlite\n  - 1.10", " [sqlite, 1.10"), "not YAML at line"),
        (CLEAN.replace("Use WAL", "Use: \0"), "control character"),
        (CLEAN.replace("'2025-12-03T11:46:02.000Z'", "03/12/2025"), "occurred_at must be a date"),
        (CLEAN.replace("2025", "9999"), "before the year 3000"),
        (CLEAN.replace("file:db.py", "db.py"), "applies_to must be"),
        (CLEAN.replace("Use WAL", "{a: b}"), "subject"),
        (CLEAN.replace("subject:", "subject: Other\nsubject:"), "same key twice"),
        (CLEAN.replace("subject: Use WAL", "mine: &alias x\nsubject: *alias"), "quotes"),
        (CLEAN.replace("Use WAL", "[" * 50 + "]" * 50), "nest"),
        (CLEAN.replace("Use WAL", "[" * 100_000), "too long"),
        (CLEAN.replace("\n  - sqlite\n  - 1.10", " " + "[" * 100_000), "nest"),
        ("---\nid: a\n", "no closing"),
        ("", "no content"),
        ("x" * 1_000_001, "too long"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, data, cause):
    found, (complaint,) = read(tmp_path, data)
    assert not found and "note.md" in complaint and cause in complaint


def test_a_subject_cut_inside_an_emoji_is_read(tmp_path):
    (note,), _ = read(tmp_path, CLEAN.replace("Use WAL", r'"\uD83D\uDE00 \uD83D..."'))
    assert note.subject == "\U0001f600 \ufffd..."


def test_an_id_is_never_a_path(tmp_path):
    (note,), _ = read(tmp_path, CLEAN.replace(an_id(1), "../../outside"))
    assert "/" not in note.id and "/" not in markdown.file_name(note.id)


def test_a_log_is_replayed_and_a_bad_line_costs_only_itself(tmp_path):
    def add(number, **others):
        return json.dumps({"action": "add", **fields(number), **others})

    delete = [json.dumps({"action": "delete", "id": an_id(number)}) for number in (1, 2)]
    lines = [add(1), add(2), '{"action": "add"', *delete, add(2, content="again"), '{"action": "embedding"}', ""]
    found, (complaint,) = read(tmp_path, "\ufeff" + "\r\n".join(lines), "episodic-000001.jsonl")
    assert (found[0], found[1].content) == (Deletion(an_id(1), ""), "again")
    assert ".jsonl:3 it is not JSON" in complaint


def test_a_damaged_header_costs_an_archive_nothing_but_a_later_format_is_refused(tmp_path):
    def read_with(stated):
        lines = [{"type": "local-recall", "format": stated}, {"type": "tombstone", "id": "a"}, {"type": "end"}]
        (path := tmp_path / "archive").write_text("\n".join(map(json.dumps, lines)))
        causes = []
        return len(list(archive.read(path, lambda _, cause: causes.append(cause)))), len(causes)

    assert (read_with("1"), read_with(None)) == ((1, 0), (1, 1))
    with pytest.raises(BadInput, match="upgrade"):
        read_with(2)


LABELS = st.sampled_from(["null", "a, b", "1.0", "x\n---\ny", "é: #", "\x85a\u2028b"]) | st.text(min_size=1)
LABELS = LABELS.map(str.strip).filter(bool)


@given(st.text().filter(str.strip) | st.just(" ---\r\nid: x\n\n"), LABELS, LABELS, LABELS)
def test_what_is_written_reads_back_exactly(content, subject, keyword, topic):
    given_fields = {"content": content, "subject": subject, "keywords": [keyword], "topic": topic, "base": ""}
    note = MemoryRecord(**fields(1, project="", origin="import", confidence=0.0, parents=[an_id(2)], **given_fields))
    written = markdown.render(note).decode()
    assert record_from(markdown.parse(written), "note", "") == note
    if "\r" not in content:
        assert record_from(markdown.parse(written.replace("\n", "\r\n")), "note", "") == note
