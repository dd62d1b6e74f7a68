-- Claude Code's memory files. An entry's text is in its note alone: these tables hold numbers and places.

CREATE TABLE claude_folders (path BLOB PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE claude_files (
    key INTEGER PRIMARY KEY,
    folder BLOB NOT NULL,
    path BLOB NOT NULL UNIQUE,
    signature TEXT NOT NULL DEFAULT '',
    unsettled INTEGER NOT NULL DEFAULT 1
);

-- `id` is the note's. `marks` is a checksum of each line, `label` one of the layout and heading that
-- the entry had at `labelled_at`, and `fate` what was last done to the note.
CREATE TABLE claude_entries (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    marks TEXT NOT NULL,
    labelled_at REAL,
    label INTEGER,
    fate TEXT NOT NULL DEFAULT '',
    overwritten_by TEXT,
    lost_at TEXT,
    place INTEGER
);
CREATE INDEX claude_entries_by_file ON claude_entries (file);
CREATE INDEX claude_entries_lost ON claude_entries (lost_at) WHERE lost_at IS NOT NULL;

-- A file as a call left it, or as it was found on disk. A fork repeats its original's calls.
CREATE TABLE claude_versions (
    file INTEGER NOT NULL,
    call TEXT NOT NULL,
    session_id TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (file, call, session_id)
);

-- What a session was shown. A glance, whose lines are unknown, has no marks.
CREATE TABLE claude_sightings (
    session_id TEXT NOT NULL,
    call TEXT NOT NULL,
    -- For a glance, '*' means any file and '' any folder's index.
    path BLOB NOT NULL,
    thread TEXT NOT NULL,
    at REAL NOT NULL,
    is_whole INTEGER NOT NULL,
    marks TEXT,
    PRIMARY KEY (session_id, path, call)
);
