"""A memory file's entries keep their ids, and so their tombstones, when an upgrade changes the redaction rules."""

import pytest

from indexer.claude_memory.parser import entries_of, identity
from indexer.claude_memory.tracked_file import IdentifiedEntry, TrackedFile
from logs import origins
from logs.db import memory_log
from logs.memory import derived_id
from logs.privacy.redaction import Redactor
from tests.support.bare_store import BareStore

PATH = "/memory/MEMORY.md"
# An entry, and what the first version of the rules stored for it.
CHANGES = {
    "more": ("- deploy with --api-token Xk29fjw0qL", "- deploy with --api-token Xk29fjw0qL"),
    "partly": ("- PASS=swordfish, or sshpass -p Xk29fjw0q", "- PASS=[REDACTED], or sshpass -p Xk29fjw0q"),
    "less": ("- return privateKey: ed25519Seed here", "- return privateKey: [REDACTED] here"),
    "cut off": ("- returns List<Private> now", "- returns List"),
    "a component": ("- wrap <Private>pages</Private> twice", "- wrap  twice"),
    "own pattern": ("- ACME-1 needs --api-token Xk29fjw0qL", "- [REDACTED] needs --api-token Xk29fjw0qL"),
}


def id_of(text):
    return derived_id(origins.MEMORY_FILE, PATH, identity(text))


@pytest.fixture
def tracked():
    return TrackedFile(BareStore().db, PATH, Redactor([r"ACME-\d"]))


def remember(tracked, stored):
    tracked.key_of(IdentifiedEntry(id_of(stored), entries_of(stored, "MEMORY.md")[0], is_redacted=True))


@pytest.mark.parametrize(("entry", "stored"), CHANGES.values(), ids=CHANGES)
def test_a_stored_entry_is_not_doubled(tracked, entry, stored):
    remember(tracked, stored)
    listed = tracked.identify_entries(f"- figs\n{entry}\n- plums\n")
    assert [item.id for item in listed] == [id_of("- figs"), id_of(stored), id_of("- plums")]
    assert "Xk29" not in listed[1].entry.text


@pytest.mark.parametrize(("entry", "stored"), CHANGES.values(), ids=CHANGES)
def test_a_forgotten_entry_does_not_come_back(tracked, monkeypatch, entry, stored):
    monkeypatch.setattr(memory_log, "is_forgotten", lambda db, note_id: note_id == id_of(stored))
    assert [item.entry.text for item in tracked.identify_entries(f"- figs\n{entry}\n- plums\n")] == [
        "- figs",
        "- plums",
    ]


def test_entries_that_the_earlier_rules_made_alike_are_told_apart(tracked):
    remember(tracked, stored := "- privateKey: [REDACTED]")
    listed = tracked.identify_entries("- privateKey: ed25519Seed\n- privateKey: ed25519Pair\n")
    assert [item.id for item in listed] == [id_of(stored), id_of("- privateKey: ed25519Pair")]
