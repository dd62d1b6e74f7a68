-- The memory folders that the user trusts. At most one of a project's is written to.
CREATE TABLE memory_folders (
    path TEXT NOT NULL,
    project TEXT NOT NULL,
    shares INTEGER NOT NULL,
    -- A digest of the names, sizes and times of its files when all were last read.
    listing TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, path)
) WITHOUT ROWID;

-- The only memories that a project's folder may affect. `name` is the id in the file, and `id` the one here.
CREATE TABLE shared_notes (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    id TEXT NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,
    -- Set while the folder is owed a forget file: the names of the notes that stay superseded.
    owed TEXT,
    PRIMARY KEY (project, name)
) WITHOUT ROWID;
CREATE INDEX shared_notes_by_id ON shared_notes (id);
CREATE INDEX shared_notes_owed ON shared_notes (project) WHERE owed IS NOT NULL;

-- Merged records come in any order, so a note can arrive after the one that supersedes it.
CREATE TABLE awaited_parents (
    parent TEXT NOT NULL,
    child TEXT NOT NULL,
    project TEXT NOT NULL,
    from_repository INTEGER NOT NULL,
    PRIMARY KEY (parent, child)
) WITHOUT ROWID;

-- Graph entities that another store deleted, and that stay for as long as something is said of them.
CREATE TABLE spared_entities (id TEXT PRIMARY KEY) WITHOUT ROWID;
