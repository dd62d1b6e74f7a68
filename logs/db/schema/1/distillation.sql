-- The messages that a model was shown. A fork shares its messages with the original, so they are done once.
CREATE TABLE distilled_turns (seq INTEGER PRIMARY KEY, done INTEGER NOT NULL, failures INTEGER NOT NULL);

-- What each UTC day's calls cost. A call is entered before it is made, so one that dies with its leader counts.
CREATE TABLE distill_spending (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, tokens INTEGER NOT NULL) WITHOUT ROWID;
