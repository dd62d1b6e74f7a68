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
END;

CREATE TRIGGER card_turn_erased AFTER DELETE ON turns BEGIN
    DELETE FROM card_turns WHERE session_id = old.session_id AND seq = old.seq;
    DELETE FROM card_queue WHERE session_id = old.session_id AND seq = old.seq;
END;

-- A first line that opens many sessions is a template, and so a poor title.
CREATE INDEX prompts_by_subject ON memories (subject, project, session_id) WHERE kind = 'prompt';
