CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE leaders (
    epoch INTEGER PRIMARY KEY,
    pid INTEGER NOT NULL,
    mode TEXT NOT NULL,
    version TEXT NOT NULL,
    since TEXT NOT NULL
);

-- The memory log. AUTOINCREMENT keeps a forgotten memory's place in the index from being reused.
CREATE TABLE memories (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    occurred_at TEXT NOT NULL,
    project TEXT NOT NULL,
    applies_to TEXT NOT NULL,
    origin TEXT NOT NULL,
    client TEXT,
    session_id TEXT,
    thread TEXT NOT NULL,
    branch TEXT,
    failed INTEGER NOT NULL,
    call_id TEXT,
    topic TEXT,
    version INTEGER,
    base TEXT,
    confidence REAL,
    state TEXT NOT NULL,
    superseded_by TEXT,
    keywords TEXT,
    files TEXT,
    parents TEXT,
    sources TEXT,
    details TEXT,
    subject TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX memories_by_kind ON memories (kind, state, project, occurred_at);
CREATE INDEX memories_by_topic ON memories (project, topic, version) WHERE topic IS NOT NULL;
CREATE INDEX memories_by_call ON memories (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX memories_retired ON memories (superseded_by) WHERE state != 'current';
CREATE INDEX memories_by_file ON memories (files) WHERE files IS NOT NULL;
CREATE INDEX memories_by_branch ON memories (branch) WHERE branch IS NOT NULL;
CREATE INDEX memories_derived ON memories (seq) WHERE sources IS NOT NULL;

-- `expired` marks what went by age. That is this machine's choice, so an export does not pass it on.
CREATE TABLE tombstones (id TEXT PRIMARY KEY, at TEXT NOT NULL, expired INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    client TEXT NOT NULL,
    project TEXT NOT NULL,
    cwd TEXT NOT NULL,
    branch TEXT,
    started_at TEXT,
    ended_at TEXT,
    title TEXT,
    title_rank INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX sessions_by_project ON sessions (project, ended_at);

-- A fork shares its history with the original, so one memory can be a turn of several sessions.
CREATE TABLE turns (
    session_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    thread TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (session_id, seq)
) WITHOUT ROWID;
CREATE INDEX turns_in_order ON turns (session_id, thread, position, seq);
CREATE INDEX turns_by_memory ON turns (seq);

CREATE TABLE session_files (
    session_id TEXT NOT NULL,
    path TEXT NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (session_id, path)
) WITHOUT ROWID;

-- Calls of episodic_create seen in transcripts, by tool call id or by the id of the note.
CREATE TABLE saves (key TEXT PRIMARY KEY, session_id TEXT NOT NULL, client TEXT NOT NULL) WITHOUT ROWID;

-- The processed-log. It holds places and counts, never conversation text.
CREATE TABLE transcripts (
    path BLOB PRIMARY KEY,
    client TEXT NOT NULL,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    extractor INTEGER NOT NULL,
    left_out INTEGER NOT NULL,
    progress TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX transcripts_left_out ON transcripts (path) WHERE left_out;

CREATE TABLE failing_transcripts (
    path BLOB PRIMARY KEY,
    tries INTEGER NOT NULL,
    cause TEXT NOT NULL,
    at TEXT NOT NULL
) WITHOUT ROWID;

-- A request with `task` set is committed, and has work left that any leader may finish.
CREATE TABLE receipts (id TEXT PRIMARY KEY, at TEXT NOT NULL, verdict TEXT NOT NULL, task BLOB) WITHOUT ROWID;

-- The live index: each part is a folder that covers the memories from `first` to `last`.
CREATE TABLE index_parts (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    name TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    format INTEGER NOT NULL,
    chars INTEGER NOT NULL
);

-- Memories that were changed or erased after they were indexed or embedded.
CREATE TABLE stale_postings (id INTEGER PRIMARY KEY AUTOINCREMENT, seq INTEGER NOT NULL);
CREATE TABLE stale_vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, seq INTEGER NOT NULL);

CREATE TABLE entities (name TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (name, seq)) WITHOUT ROWID;
CREATE INDEX entities_by_memory ON entities (seq);

CREATE TABLE opens (id TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE problems (key TEXT PRIMARY KEY, problem TEXT NOT NULL, repair TEXT NOT NULL) WITHOUT ROWID;
