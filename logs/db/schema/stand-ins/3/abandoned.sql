CREATE TEMP TABLE turn_marks (seq, session_id, changes, PRIMARY KEY (seq, session_id));
