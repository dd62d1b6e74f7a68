-- Turns that were rewound, undone or refused. `changes` counts how often the mark was set or taken back, so it is set
-- while that is odd. Stores are merged by keeping the higher count.
CREATE TABLE turn_marks (
    seq INTEGER NOT NULL,
    session_id TEXT NOT NULL,
    changes INTEGER NOT NULL,
    PRIMARY KEY (seq, session_id)
) WITHOUT ROWID;

CREATE TRIGGER marked_turn_erased AFTER DELETE ON turns BEGIN
    DELETE FROM turn_marks WHERE seq = old.seq AND session_id = old.session_id;
END;
