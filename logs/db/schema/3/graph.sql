-- The latest notes of any graph that were added, altered or deleted, so that a window reads only those again.
-- `nonce` tells a change from one with the same number in another database, such as a restored backup.
CREATE TABLE graph_changes (number INTEGER PRIMARY KEY, seq INTEGER NOT NULL, nonce INTEGER DEFAULT (random()));
INSERT INTO graph_changes (seq) VALUES (0);

CREATE TRIGGER graph_changed AFTER INSERT ON graph_changes BEGIN
    DELETE FROM graph_changes WHERE number = new.number - 1000;
END;

CREATE TRIGGER graph_note_added AFTER INSERT ON memories WHEN new.origin = 'graph' BEGIN
    INSERT INTO graph_changes (seq) VALUES (new.seq);
END;

CREATE TRIGGER graph_note_altered AFTER UPDATE ON memories WHEN 'graph' IN (old.origin, new.origin) BEGIN
    INSERT INTO graph_changes (seq) VALUES (new.seq);
END;

CREATE TRIGGER graph_note_deleted AFTER DELETE ON memories WHEN old.origin = 'graph' BEGIN
    INSERT INTO graph_changes (seq) VALUES (old.seq);
END;
