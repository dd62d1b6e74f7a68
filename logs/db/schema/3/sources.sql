-- The rest of a transcript's change token: of the files beside it, or of its rows in a client's database.
ALTER TABLE transcripts ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
-- Whether reading stopped at a message that the client had not finished.
ALTER TABLE transcripts ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0;
-- The session that was read from it, or NULL if none was yet.
ALTER TABLE transcripts ADD COLUMN session_id TEXT;
CREATE INDEX transcripts_by_session ON transcripts (session_id) WHERE session_id IS NOT NULL;

-- Set if the fault is the file's own: it is then tried again as soon as its change token is another.
ALTER TABLE failing_transcripts ADD COLUMN token TEXT;
