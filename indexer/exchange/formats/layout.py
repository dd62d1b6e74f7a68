"""The layout of a folder of notes, as the TypeScript local-recall has it. Shared folders and exports both use it."""

from logs.memory import Kind

NOTES_SUBFOLDER = "episodic-memory"
SUBFOLDERS: dict[str, Kind] = {NOTES_SUBFOLDER: "note", "thinking-memory": "thinking"}
"""The subfolders that are read, and the kind of memory that each holds."""

MARKDOWN_SUFFIX = ".md"
FORGET_SUFFIX = ".forgotten"
"""The suffix of a forget file, which says that a shared note was forgotten."""
LOG_SUFFIX = ".jsonl"
"""The suffix of a log, whose lines add and delete memories."""

EXPORT_MARKER = "local-recall.export"
"""The file that tells an export from any other folder of notes."""
