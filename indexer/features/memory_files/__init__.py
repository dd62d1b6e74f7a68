"""Keeps every entry of Claude Code's memory files as a note, and tells which of them were lost."""

from indexer.features.memory_files import calls, cleaning
from indexer.features.memory_files.scanning import LANE, Scan
from indexer.work.feature import Chore, Feature

FEATURE = Feature(
    chores=[Chore(LANE, 2, Scan, catches_up=True)],
    on_file_call=calls.observe,
    on_erase=cleaning.erase,
    on_scrub=cleaning.scrub,
)
