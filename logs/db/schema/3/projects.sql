-- A memory keeps the folder in which it was recorded. These two tables say which folders are one project.
-- `own_identity` comes from the folder's remote or else its path, and `identity` is that of its whole project.
-- `remote` is redacted and only for display, and `inode` recognises the folder after a rename.
CREATE TABLE project_folders (
    path TEXT PRIMARY KEY,
    own_identity TEXT NOT NULL,
    identity TEXT NOT NULL,
    remote TEXT,
    inode TEXT NOT NULL,
    is_split INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX project_folders_by_identity ON project_folders (identity);

CREATE TABLE project_merges (
    number INTEGER PRIMARY KEY,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    for_confined INTEGER NOT NULL,
    UNIQUE (old, new)
);
