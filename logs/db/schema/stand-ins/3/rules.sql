CREATE TEMP TABLE pins (id TEXT PRIMARY KEY, pinned, at);
CREATE TEMP TABLE dismissed_sentences (id, sentence);
