"""What makes a backfill fast changes nothing that it stores, and lets new lines pass."""

from whoosh.filedb.filestore import FileStorage

from indexer.index.build import build_part
from indexer.index.codec import FIELD, SCHEMA
from indexer.index.postings import Vocabulary
from indexer.registry import FILE_CALL_OBSERVERS
from indexer.transcripts import ingest, storing
from indexer.transcripts.jobs import TranscriptJob
from indexer.transcripts.sources import SOURCES
from logs.db.processed_log import Progress
from logs.privacy import finder
from logs.privacy.redaction import MARK, Redactor
from tests.support.ingest import Ingest


def test_memories_that_are_stored_together_equal_those_stored_singly(home, tmp_path_factory, monkeypatch):
    transcript = home.transcript()
    for number in range(150):
        transcript.reply(f"turn {number} " * 4 * number, uuid=f"repeats {number % 140}").edit(f"{number}.py", "a", "b")
    stores = []
    for fewest in (32, 10**9):
        monkeypatch.setattr(storing, "_FEWEST_TOGETHER", fewest)
        (store := Ingest(tmp_path_factory.mktemp("store")))(transcript.path)
        tables = ("memories", "turns", "sessions", "session_files")
        stores.append([*(store.rows(f"SELECT * FROM {table}") for table in tables), store.progress.skipped])
    assert stores[0] == stores[1]
    assert len(stores[0][0]) > 290


def test_parts_that_share_a_vocabulary_hold_only_their_own_terms_as_whoosh_reads_them(home, local):
    home.transcript().prompt("kiln secret").prompt("glaze glaze kiln").prompt("glaze")
    local.leader.run("transcripts")
    vocabulary = Vocabulary()
    build_part(local.store, 1, 1, vocabulary)
    folder = local.store.index / build_part(local.store, 2, 3, vocabulary).name
    with FileStorage(str(folder), readonly=True).open_index(schema=SCHEMA).reader() as reader:
        found = {
            term: (list(reader.postings(FIELD, term).all_ids()), info.doc_frequency(), info.weight(), info.max_weight())
            for term, info in reader.iter_field(FIELD)
        }
    assert found == {b"glaze": ([0, 1], 2, 3, 2), b"kiln": ([0], 1, 1, 1)}


def test_the_backlog_waits_for_the_index_and_a_new_line_does_not(home, local, monkeypatch):
    monkeypatch.setattr(ingest, "SLICE_BYTES", 1)
    home.transcript().prompt("old").prompt("older")
    is_behind = True
    job = TranscriptJob(local.leader.context, FILE_CALL_OBSERVERS, lambda: is_behind)
    assert all(job.step() for _ in range(3)) and home.contents() == []
    job.notice(str(home.transcript().prompt("new").path))
    assert all(job.step() for _ in range(3)) and home.contents() == ["new"]
    is_behind = False
    while job.step():
        pass
    assert home.contents() == ["new", "old", "older"]


def test_a_reading_by_another_process_is_refused_once_its_project_has_opted_out(home, local):
    transcript = SOURCES["claude-code"].transcript_at(str(home.transcript().prompt("private").path))

    def new_slice():
        return ingest.TranscriptSlice(transcript, Progress(), local.leader.context.policy(), lambda _: None)

    (earlier := new_slice()).read(None, 0, ())
    assert new_slice().adopt(earlier.reading())
    (home.project / ".local-recall.json").write_text('{"record": false}')
    assert not new_slice().adopt(earlier.reading())


def test_a_secret_is_found_wherever_a_long_text_is_cut():
    for shift in range(1, 10):
        filler = " " * (finder._PIECE - shift)
        assert Redactor().text(f'{filler}password = "hunter2x"{filler}').strip() == f'password = "{MARK}"'
