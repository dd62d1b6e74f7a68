"""Which notes count as duplicates, what their merge says, and what finding them costs."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.consolidation import planning
from indexer.consolidation.duplicates import are_duplicates
from indexer.consolidation.merged_text import merged_note
from indexer.consolidation.sentences import ParsedNote
from logs.memory import Memory

BACKGROUND = (
    "The nightly export job reads every order from the warehouse and writes a report for finance. "
    "Operators watch its progress on the billing dashboard and restart it by hand. "
)

SAME = [
    ("Run the migrations before deploying.", "run the migrations  before deploying"),
    ("Run the migrations before deploying.", "Before deploying, run migrations."),
    ("Don't commit the lock file.", "Do not commit the lock file!"),
    ("The request timeout is 30s.", "The request timeout is 30 seconds."),
    ("The client retries 3 times.", "The client retries three times."),
    ("Fixtures live in the `tests/data` folder.", "Fixtures live in the tests/data directory."),
    ("Install the packages with `pnpm`.", "Install the packages with pnpm."),
    ("We use pnpm for installing packages.", "We always use pnpm for installing packages."),
    ("The cache is cleared on deploy. Sessions survive it.", "Sessions survive it. The cache is cleared on deploy."),
    ("The tests need the database running.", "The tests require a running database."),
    ("缓存在部署时清除", "缓存在部署时清除"),
]

RIVALS = [
    ("The timeout is 30 s.", "The timeout is 60 s."),
    ("The timeout is 30 s.", "The timeout is 30 ms."),
    ("The offset is 5.", "The offset is -5."),
    ("The ratio is 1.5.", "The ratio is 15."),
    ("The timeout is 30 and the retries are 3.", "The timeout is 3 and the retries are 30."),
    ("The pool has five workers.", "The pool has six workers."),
    ("The pool has thirteen workers.", "The pool has fourteen workers."),
    ("The cache uses Redis.", "The cache uses Memcached."),
    ("the cache uses redis", "the cache uses memcached"),
    ("Alice owns the billing service.", "Bob owns the billing service."),
    ("the owner is alice smith", "the owner is bob jones"),
    ("The parser is written in C.", "The parser is written in C++."),
    ("The fallback is plan A.", "The fallback is plan B."),
    ("Pass -v to the linter.", "Pass -V to the linter."),
    ("The limit is in config/dev.toml.", "The limit is in config/prod.toml."),
    ("The upload tests fail.", "The upload tests fail on Windows."),
    ("the upload tests fail", "the upload tests fail on windows"),
    ("The release is named after Julie.", "The release is named after July."),
    ("The rows are in the `order` table.", "The rows are in the `orders` table."),
    ("The default for the list is [].", "The default for the list is {}."),
    ("The separator in the file is ';'.", "The separator in the file is ','."),
    ("The total is `(a + b) * c`.", "The total is `a + (b * c)`."),
    ("Use this:\n```\nif ok:\n    a()\nb()\n```", "Use this:\n```\nif ok:\n    a()\n    b()\n```"),
    ("The staging cluster is down.", "The staging cluster was down."),
    ("The loop runs while i < size.", "The loop runs while i <= size."),
    ("The cache is safe to delete.", "The cache is not safe to delete."),
    ("The cache is safe to delete.", "The cache isn’t safe to delete."),
    ("The cache is safe to delete.", "The cache is unsafe to delete."),
    ("You can delete the cache.", "You cannot delete the cache."),
    ("Use the staging bucket.", "Stop using the staging bucket."),
    ("Use the staging bucket.", "Use the staging bucket. That is no longer so."),
    ("Build the image with the cache.", "Build the image without the cache."),
    ("Tracing is enabled for the API.", "Tracing is disabled for the API."),
    ("Tracing is enabled for new hosts, unless disabled.", "New hosts get it disabled. Tracing can be enabled later."),
    ("Turn the tracing flag on.", "Turn the tracing flag off."),
    ("Migrate before the deploy.", "Migrate after the deploy."),
    ("Copy the files to the server.", "Copy the files from the server."),
    ("The team prefers tabs over spaces.", "The team prefers spaces over tabs."),
    ("The gateway calls the ledger.", "The ledger calls the gateway."),
    ("The gateway replaced the proxy.", "The gateway was replaced by the proxy."),
    ("Cache the users. Never cache the orders.", "Never cache the users. Cache the orders."),
    ("The staging host uses redis. The live host uses etcd.", "The staging host uses etcd. The live host uses redis."),
    (
        "Staging:\n- the store is redis\nLive:\n- the store is etcd",
        "Staging:\n- the store is etcd\nLive:\n- the store is redis",
    ),
    ("1. Drain the queue\n2. Restart the worker", "1. Restart the worker\n2. Drain the queue"),
]


def alike(one, other, subjects=("a note", "a note")):
    first, second = ParsedNote(subjects[0], one), ParsedNote(subjects[1], other)
    assert are_duplicates(first, second) == are_duplicates(second, first)
    return are_duplicates(first, second)


def note(number, content, subject="a note"):
    return Memory(id=f"{number:06}", kind="note", subject=subject, content=content, occurred_at="2026", project="/shop")


def planned(contents):
    notes = [note(*numbered) for numbered in enumerate(contents)]
    return planning.merges_among(planning.MergeCandidate(each, [each], set()) for each in notes)


@pytest.mark.parametrize(("one", "other"), SAME)
def test_rewordings_are_duplicates(one, other):
    assert alike(one, other)


@pytest.mark.parametrize("background", ["", BACKGROUND], ids=["alone", "in a long note"])
@pytest.mark.parametrize(("one", "other"), RIVALS)
def test_rivals_are_not(one, other, background):
    assert not alike(background + one, background + other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Der Cache wird beim Start geleert", "Der Cache wird beim Start nicht geleert"),
        ("缓存 会 清除", "缓存 不会 清除"),
        ("...", "?"),
    ],
)
def test_text_that_is_not_english_must_be_equal(one, other):
    assert not alike(one, other)


@pytest.mark.parametrize(
    "subjects",
    [("staging port", "production port"), ("worker 1", "worker 2"), ("Tracing is enabled", "Tracing was disabled")],
)
def test_the_subject_can_be_the_difference(subjects):
    text = "It is enabled or disabled in the file, and the port is in there too."
    assert not alike(text, text, subjects)


def test_a_merge_keeps_each_sentence_and_subject_that_adds_something():
    first = note(1, BACKGROUND + "It holds a lock meanwhile.")
    second = note(2, BACKGROUND + "Refunds come from a separate ledger query.", subject="Quarterly audits rely on it")
    assert alike(first.content, second.content, (first.subject, second.subject))
    whole = merged_note([first, second])
    for fact in ("It holds a lock meanwhile.", "Refunds come from a separate ledger query.", "Quarterly audits"):
        assert fact in f"{whole.subject} {whole.content}"
    assert whole.content.count("nightly export") == 1
    assert merged_note([second, first]) == whole


def test_a_general_claim_is_not_dropped_for_a_narrower_one():
    claim = "deploys of the billing service need written approval from finance"
    assert merged_note([note(1, claim), note(2, f"weekend {claim}")]).content.endswith(f"- {claim}")


sentences = st.lists(
    st.sampled_from(["cache", "queue", "the", "not", "30", "Redis", "drain", "ledger"]), min_size=1
).map(" ".join)


@given(st.lists(st.lists(sentences, min_size=1, max_size=4).map(". ".join), min_size=2, max_size=4))
def test_a_merge_has_every_word_of_its_originals(contents):
    whole = merged_note([note(*numbered) for numbered in enumerate(contents)])
    words = set(whole.content.replace(".", " ").split())
    assert words >= set(" ".join(contents).replace(".", " ").split()) - {"the"}


def test_a_note_close_to_two_rivals_does_not_join_them():
    base = "The export job writes the monthly report to the"
    (merge,) = planned([f"{base} bucket.", f"{base} private bucket.", f"{base} public bucket."])
    assert len(merge.originals) == 2


def test_comparisons_grow_with_the_notes_and_not_with_their_square(monkeypatch):
    chance, comparisons = random.Random(1), []
    words = [a + b for a in ("bra", "clo", "dri", "flu", "gro", "pla") for b in ("mp", "nk", "sk", "ft", "lt")]
    contents = [" ".join(["the", *chance.sample(words, 8)]) for _ in range(1000)]
    monkeypatch.setattr(planning, "are_duplicates", lambda *pair: comparisons.append(1) or are_duplicates(*pair))
    merges = planned(contents + contents[:20] + ["The same thing again."] * 300)
    assert sorted(len(merge.originals) for merge in merges) == [2] * 20 + [300]
    assert len(comparisons) < 10 * len(contents)
