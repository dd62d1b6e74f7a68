-- Which memory was made from which: an index over `memories.sources`, which never changes after the insert.
CREATE TABLE derivations (source TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (source, id)) WITHOUT ROWID;
INSERT OR IGNORE INTO derivations
    SELECT value, memories.id FROM memories, json_each(sources) WHERE sources IS NOT NULL;
DROP INDEX memories_derived;

-- Forgotten memories that are hidden from readers and wait to be erased, a batch at a time.
CREATE TABLE erasure_queue (seq INTEGER PRIMARY KEY);

-- Notes that were stored otherwise than their writer asked. `problem` holds ids, never text.
CREATE TABLE note_problems (id TEXT PRIMARY KEY, at TEXT NOT NULL, problem TEXT NOT NULL) WITHOUT ROWID;

-- Transcript lines on which reading failed. `position` is the line's byte offset, counted as in `turns`.
CREATE TABLE failing_lines (
    path BLOB NOT NULL,
    position INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    PRIMARY KEY (path, position)
) WITHOUT ROWID;

-- One value that changes whenever the set of searchable memories does, other than by growing.
-- It is random, so that a restored backup does not repeat a value that a reader has cached.
CREATE TABLE revision (value INTEGER NOT NULL);
INSERT INTO revision VALUES (random());

CREATE INDEX memories_by_base ON memories (project, topic, base, version) WHERE topic IS NOT NULL;

CREATE TRIGGER derived_memory_added AFTER INSERT ON memories WHEN new.sources IS NOT NULL BEGIN
    INSERT OR IGNORE INTO derivations SELECT value, new.id FROM json_each(new.sources);
END;

CREATE TRIGGER hidden_memory_added AFTER INSERT ON memories WHEN new.state != 'current' OR new.topic IS NOT NULL BEGIN
    UPDATE revision SET value = random();
END;

CREATE TRIGGER memory_changed AFTER UPDATE OF state, topic, base ON memories BEGIN
    UPDATE revision SET value = random();
END;

CREATE TRIGGER memory_erased AFTER DELETE ON memories BEGIN
    UPDATE revision SET value = random();
    DELETE FROM derivations WHERE id = old.id AND source IN (SELECT value FROM json_each(old.sources));
    DELETE FROM erasure_queue WHERE seq = old.seq;
    DELETE FROM note_problems WHERE id = old.id;
END;

-- Format 1 embedded a topic's version together with the additions before it, and so with text that is not its own.
INSERT INTO stale_vectors (seq) SELECT seq FROM memories WHERE topic IS NOT NULL;

-- Format 1 kept folder and branch names in the processed-log. Reading each transcript again replaces them.
UPDATE transcripts SET progress = json_remove(progress, '$.state'), extractor = 0;

-- Format 1 did not record why a project was left out. The first leader works that out.
INSERT OR REPLACE INTO meta VALUES ('opt-outs unknown', 1);

-- Format 1 left a session's branch behind when the turns on that branch were forgotten.
UPDATE sessions SET branch = NULL
    WHERE branch IS NOT NULL AND NOT EXISTS (SELECT 1 FROM memories m WHERE m.branch = sessions.branch);
INSERT INTO meta SELECT 'unswept erasures', 1 WHERE changes() ON CONFLICT (key) DO UPDATE SET value = value + 1;
