import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.claude_memory.changes import change_of
from indexer.claude_memory.locations import encoded_name
from indexer.claude_memory.parser import entries_of, identity
from indexer.transcripts.events import FileCall
from tests.support.memory_sessions import hunks

INDEX = """# Memory
<!-- one line
 for each -->

## Build
- Use pnpm,
  never npm.
  - Not yarn either.

  The lock file is checked.
1. Deploy with:
   ```sh
   # not a heading

   - make deploy
   ```

---
## People
Ana reviews billing
Bo is on call
| who | what |
|-----|------|
"""
ENTRIES = [
    ("- Use pnpm,\n  never npm.\n  - Not yarn either.\n\n  The lock file is checked.", "## Build"),
    ("1. Deploy with:\n   ```sh\n   # not a heading\n\n   - make deploy\n   ```", "## Build"),
    ("Ana reviews billing", "## People"),
    ("Bo is on call", "## People"),
    ("| who | what |", "## People"),
]


def texts(text, name="MEMORY.md"):
    return [entry.text for entry in entries_of(text, name)]


@pytest.mark.parametrize(
    "saved", [INDEX, INDEX.replace("\n", "\r\n"), "\ufeff" + INDEX, INDEX.replace("\n", " \n"), INDEX.rstrip()]
)
def test_entries_keep_their_lines_and_headings_however_the_file_is_saved(saved):
    assert [entry[:2] for entry in entries_of(saved, "MEMORY.md")] == ENTRIES


def test_a_topic_file_gives_paragraphs_under_its_description():
    text = '---\nname: db\ndescription: "Why: SQLite"\nmetadata:\n  type: project\n---\n\nOne\nfile.\n\n**Why:** size\n'
    assert entries_of(text, "db.md") == [("One\nfile.", "", "Why: SQLite"), ("**Why:** size", "", "Why: SQLite")]
    assert texts("---\ndescription: >\n  All there\n  is\n---\n", "db.md") == ["All there is"]


def test_rules_are_not_front_matter_and_an_open_fence_swallows_nothing():
    assert texts("---\n- a\n---\n- b\n") == ["- a", "- b"]
    assert texts("- a\n```\n- b\n- c\n")[1:] == ["- b", "- c"]


def test_layout_is_no_part_of_an_entry():
    assert identity("1. Use  pnpm,\n   never npm") == identity("* Use pnpm, never npm") != identity("* Use npm")


@given(*[st.lists(st.sampled_from(["- a", "- b", "", "-- c", "+ d", "e"]), min_size=1, max_size=30)] * 2)
def test_what_a_write_replaced_follows_from_its_patch(old, new):
    before, after = "\n".join(old) + "\n", "\n".join(new) + "\n"
    result = {"type": "update", "originalFile": None, "structuredPatch": hunks(before, after)}
    change = change_of(FileCall(None, "", "Write", "", {"content": after}, result))
    assert change.before == (None if before == after else before)


def test_folder_names_are_spelled_as_the_client_does():
    assert encoded_name("/home/my.app_v2 é🌱") == "-home-my-app-v2----"
