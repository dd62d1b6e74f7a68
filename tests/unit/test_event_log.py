"""`recall.log` is shared by every process, and rotated by whichever fills it."""

import logging

from logs import event_log
from logs.settings import Settings
from logs.store import Store


def test_a_full_log_survives_when_two_writers_both_find_it_full(tmp_path, monkeypatch):
    path = tmp_path / "recall.log"
    path.write_text("earlier\n" * (event_log.MAX_BYTES // 8))
    rotate = event_log._rotate

    def write(message):
        event_log._SharedFile(path, "cli", ()).emit(logging.makeLogRecord({"msg": message, "levelname": "I"}))

    def rotate_after_another_writer(path):
        monkeypatch.setattr(event_log, "_rotate", rotate)
        write("second")
        write("third")
        rotate(path)

    monkeypatch.setattr(event_log, "_rotate", rotate_after_another_writer)
    write("first")

    previous = (tmp_path / "recall.log.1").read_text()
    assert previous.startswith("earlier") and "first" in previous and "second" in previous
    assert "third" in path.read_text()


def test_the_log_is_bounded(home, monkeypatch):
    monkeypatch.setattr(event_log, "MAX_BYTES", 1000)
    (store := Store(home.store)).create()
    event_log.start_logging(store, "test", Settings())
    for number in range(500):
        event_log.logging.getLogger("logs").info("event\n%d", number)
    assert sum(path.stat().st_size for path in home.store.glob("recall.log*")) < 2200
    assert event_log.last_lines(store, 1)[0].endswith("event 499")
