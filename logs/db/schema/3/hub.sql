-- Replication with a hub. These tables hold ids, digests and counters, never a memory's text or a password.
-- The triggers that fill the outbox exist only while the store is joined: see `logs/db/hub/outbox.py`.

-- One row while the store is joined. `joining` is new for each `hub join`, and `projects` is NULL for all of them.
CREATE TABLE hub_link (
    joining TEXT NOT NULL,
    address TEXT NOT NULL,
    role TEXT NOT NULL,
    projects TEXT,
    synced_at TEXT,
    unread_streams INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0,
    received INTEGER NOT NULL DEFAULT 0
);

-- What may differ from the hub. `key` is a `seq` or an id, and `mark` changes with every further change.
CREATE TABLE hub_outbox (
    kind INTEGER NOT NULL,
    key NOT NULL,
    resend INTEGER NOT NULL DEFAULT 0,
    mark INTEGER NOT NULL DEFAULT (random()),
    since INTEGER NOT NULL DEFAULT (CAST(strftime('%s') AS INTEGER)),
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;

CREATE TABLE hub_cursors (
    author TEXT NOT NULL,
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    position INTEGER NOT NULL,
    last_commit TEXT,
    conditions TEXT NOT NULL,
    PRIMARY KEY (author, project, part)
) WITHOUT ROWID;

-- `sharing` is odd while the part is shared. `wanted` is a choice that the hub has not been told yet.
CREATE TABLE hub_shares (
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    sharing INTEGER NOT NULL DEFAULT 0,
    wanted INTEGER,
    PRIMARY KEY (project, part)
) WITHOUT ROWID;

-- The project key that each folder's memories are sent under. It is empty while they have yet to be queued.
CREATE TABLE hub_folders (folder TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;

-- Each memory and session as it was last seen at the hub.
CREATE TABLE hub_memories (
    seq INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    text_digest INTEGER NOT NULL,
    state_digest INTEGER NOT NULL,
    retirements INTEGER NOT NULL
);
CREATE TABLE hub_sessions (
    id TEXT PRIMARY KEY,
    author TEXT,
    project TEXT NOT NULL,
    revision INTEGER NOT NULL,
    digest INTEGER NOT NULL
) WITHOUT ROWID;

-- The turns that were recorded on another machine, which is where they are distilled.
CREATE TABLE hub_received_turns (seq INTEGER PRIMARY KEY);

-- For each forgotten memory, the stream that must hear of it, and what outlasts it as JSON.
CREATE TABLE hub_forgotten (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    remains TEXT NOT NULL
) WITHOUT ROWID;

-- What teammates forgot. It is kept apart from the tombstones, since it must stop only that teammate's record.
CREATE TABLE hub_withdrawn (id TEXT NOT NULL, author TEXT NOT NULL, PRIMARY KEY (id, author)) WITHOUT ROWID;

-- The notes that a forgotten note had corrected or taken back. `author` is empty for the user's own.
CREATE TABLE hub_corrected (
    id TEXT NOT NULL,
    by_id TEXT NOT NULL,
    is_retracted INTEGER NOT NULL,
    author TEXT NOT NULL,
    project TEXT NOT NULL,
    PRIMARY KEY (id, by_id, is_retracted, author)
) WITHOUT ROWID;

-- Records that could not be sent or stored. `author` is empty for one that could not be sent.
CREATE TABLE hub_set_aside (
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    cause TEXT NOT NULL,
    PRIMARY KEY (author, kind, id)
) WITHOUT ROWID;

CREATE INDEX memories_by_author ON memories (json_extract(details, '$.author')) WHERE origin = 'teammate';

-- Versions of topics that were written without sight of the current version, and that no later write has settled.
CREATE TABLE topic_conflicts (id TEXT PRIMARY KEY) WITHOUT ROWID;
