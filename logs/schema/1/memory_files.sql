CREATE TABLE lost_entries (
    id TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    place INTEGER NOT NULL,
    overwritten_by TEXT NOT NULL,
    lost_at TEXT NOT NULL
) WITHOUT ROWID;
