"""Keeps every entry of Claude Code's memory files as a note, and tells which of them were lost."""

from indexer.claude_memory import cleaning
from indexer.claude_memory.scan import Scan
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, PeriodicJob

FEATURE = Feature(
    jobs=[PeriodicJob(lane_names.MEMORY_FILES, 2, Scan, catches_up=True)],
    on_erase=cleaning.erase,
    on_scrub=cleaning.scrub,
)
