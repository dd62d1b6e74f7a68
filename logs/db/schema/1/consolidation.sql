-- The originals of each merge that was undone. Notes that share a row's merge are never merged again.
CREATE TABLE kept_apart (note_id TEXT NOT NULL, merge_id TEXT NOT NULL, PRIMARY KEY (note_id, merge_id)) WITHOUT ROWID;
