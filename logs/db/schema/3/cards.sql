-- A card quotes its session, so the transaction that changes or erases any part of the session empties the card.
-- `version` is that of the rules that wrote it, and 0 while it is empty.
CREATE TABLE cards (session_id TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX cards_by_version ON cards (version);
INSERT INTO cards SELECT id, 0 FROM sessions;

-- A card's JSON, in pieces that each fit in an index page. Forgetting clears those pages in a damaged copy of the
-- database, where it could not find a row's overflow pages.
CREATE TABLE card_texts (
    session_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    piece BLOB NOT NULL,
    PRIMARY KEY (session_id, number)
) WITHOUT ROWID;

-- Every branch that a session has been on. It is written and emptied together with the card.
CREATE TABLE card_branches (
    session_id TEXT NOT NULL,
    branch TEXT NOT NULL,
    PRIMARY KEY (session_id, branch)
) WITHOUT ROWID;

CREATE TRIGGER card_changed AFTER UPDATE ON cards BEGIN
    DELETE FROM card_texts WHERE session_id = old.session_id;
    DELETE FROM card_branches WHERE session_id = old.session_id;
END;

CREATE TRIGGER card_erased AFTER DELETE ON cards BEGIN
    DELETE FROM card_texts WHERE session_id = old.session_id;
    DELETE FROM card_branches WHERE session_id = old.session_id;
END;

-- The turns that a session's card draws on from anywhere in the session, such as its commits. They hold no text.
CREATE TABLE card_turns (
    session_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (session_id, seq, role)
) WITHOUT ROWID;

-- The turns whose roles the leader has not looked for yet.
CREATE TABLE card_queue (session_id TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (session_id, seq)) WITHOUT ROWID;
INSERT INTO card_queue SELECT session_id, seq FROM turns;

CREATE TRIGGER card_turn_added AFTER INSERT ON turns BEGIN
    INSERT INTO card_queue VALUES (new.session_id, new.seq) ON CONFLICT DO NOTHING;
    UPDATE cards SET version = 0 WHERE version AND session_id = new.session_id;
END;

CREATE TRIGGER card_turn_erased AFTER DELETE ON turns BEGIN
    DELETE FROM card_turns WHERE session_id = old.session_id AND seq = old.seq;
    DELETE FROM card_queue WHERE session_id = old.session_id AND seq = old.seq;
    UPDATE cards SET version = 0 WHERE version AND session_id = old.session_id;
END;

CREATE TRIGGER card_turn_moved AFTER UPDATE ON turns WHEN (new.thread, new.position) != (old.thread, old.position) BEGIN
    UPDATE cards SET version = 0 WHERE version AND session_id = new.session_id;
END;

CREATE TRIGGER card_turn_marked AFTER INSERT ON turn_marks BEGIN
    UPDATE cards SET version = 0 WHERE version AND session_id = new.session_id;
END;

CREATE TRIGGER card_mark_changed AFTER UPDATE ON turn_marks BEGIN
    UPDATE cards SET version = 0 WHERE version AND session_id = new.session_id;
END;

CREATE TRIGGER card_memory_changed AFTER UPDATE ON memories WHEN new.kind != 'note' BEGIN
    DELETE FROM card_turns WHERE (session_id, seq) IN (SELECT session_id, seq FROM turns WHERE seq = new.seq);
    INSERT INTO card_queue SELECT session_id, seq FROM turns WHERE seq = new.seq ON CONFLICT DO NOTHING;
    UPDATE cards SET version = 0 WHERE version AND session_id IN (SELECT session_id FROM turns WHERE seq = new.seq);
END;

CREATE TRIGGER card_session_added AFTER INSERT ON sessions BEGIN
    INSERT INTO cards VALUES (new.id, 0) ON CONFLICT DO UPDATE SET version = 0;
END;

CREATE TRIGGER card_session_changed AFTER UPDATE ON sessions BEGIN
    INSERT INTO cards VALUES (new.id, 0) ON CONFLICT DO UPDATE SET version = 0;
END;

CREATE TRIGGER card_session_erased AFTER DELETE ON sessions BEGIN
    DELETE FROM cards WHERE session_id = old.id;
END;

-- A first line that opens many sessions is a template, and so a poor title.
CREATE INDEX prompts_by_subject ON memories (subject, project, session_id) WHERE kind = 'prompt';
