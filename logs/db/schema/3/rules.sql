-- A row with `pinned` 0 records that a pin was taken away, so that an older export does not bring it back.
CREATE TABLE pins (id TEXT PRIMARY KEY, pinned INTEGER NOT NULL, at TEXT NOT NULL) WITHOUT ROWID;

-- The sentences of prompts that are not to be proposed as rules. `sentence` counts from the start of the memory.
CREATE TABLE dismissed_sentences (
    id TEXT NOT NULL,
    sentence INTEGER NOT NULL,
    PRIMARY KEY (id, sentence)
) WITHOUT ROWID;
