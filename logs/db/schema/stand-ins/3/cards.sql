-- Until a leader has migrated the database, every turn is one that it has not looked at.
CREATE TEMP TABLE card_turns (session_id, seq, role);
CREATE TEMP VIEW card_queue AS SELECT session_id, seq FROM turns;
CREATE TEMP TABLE cards (session_id, version);
CREATE TEMP TABLE card_texts (session_id, number, piece);
CREATE TEMP TABLE card_branches (session_id, branch);
