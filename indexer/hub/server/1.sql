-- Format 1 of the hub. Every rule on who reads and writes what is here, and none is left to the client.

CREATE SCHEMA local_recall;
SET LOCAL search_path = local_recall;

CREATE TABLE format (version integer NOT NULL);
INSERT INTO format VALUES (0);

-- A stream is one person's records of one part of one project. `project` is a digest of the project's identity.
-- `sharing` counts how often sharing was started or stopped, so the stream is shared while it is odd.
-- `author` has the collation of `current_user`. With another, no index would serve a comparison of the two.
CREATE TABLE streams (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    author text COLLATE "C" NOT NULL DEFAULT current_user CHECK (author <> 'local_recall_member'),
    project text NOT NULL CHECK (length(project) <= 100),
    part text NOT NULL CHECK (part IN ('notes', 'conversation', 'private')),
    sharing integer NOT NULL DEFAULT 0 CHECK (sharing >= 0 AND (part <> 'private' OR sharing = 0)),
    head bigint NOT NULL DEFAULT 0,
    last_commit uuid,
    UNIQUE (author, project, part)
);
CREATE INDEX streams_shared ON streams (project) WHERE sharing > 0;

-- A random id for each write to a stream. A machine that misses one that it has seen knows that a backup was restored.
CREATE TABLE commits (id uuid PRIMARY KEY, stream bigint NOT NULL REFERENCES streams ON DELETE CASCADE);

-- `body` is JSON. Without it the row is a tombstone, and `remains` has the ids of the notes that stay corrected.
-- `is_first` is false if a teammate had shared a record with this id already, and the row is then never shared.
CREATE TABLE records (
    id text COLLATE "C" NOT NULL CHECK (octet_length(id) <= 1000),
    kind text COLLATE "C" NOT NULL CHECK (length(kind) <= 20),
    stream bigint NOT NULL REFERENCES streams ON DELETE CASCADE,
    author text NOT NULL DEFAULT current_user,
    position bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT 1 CHECK (revision BETWEEN 0 AND 2 ^ 53),
    is_first boolean NOT NULL DEFAULT false,
    merged_from text[] COLLATE "C",
    body text CONSTRAINT body_within_limit CHECK (octet_length(body) <= 8 * 1024 * 1024),
    remains text CHECK (octet_length(remains) <= 1024 * 1024),
    PRIMARY KEY (id, kind, stream)
);
CREATE INDEX records_in_order ON records (stream, position);
CREATE INDEX records_by_source ON records USING gin (merged_from) WHERE merged_from IS NOT NULL;
CREATE SEQUENCE positions;

-- The stream is locked before the number is drawn, and until the commit. Its positions thus become visible in rising
-- order, and a reader who has seen one has missed none before it.
CREATE FUNCTION number_record() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        NEW.is_first := NOT EXISTS (
            SELECT FROM local_recall.records r
            WHERE r.id = NEW.id AND r.kind = NEW.kind AND r.author <> NEW.author AND r.is_first
                AND (SELECT sharing FROM local_recall.streams WHERE id = r.stream) > 0
        );
    ELSIF OLD.body IS NULL THEN
        RETURN NULL;  -- What was forgotten stays so.
    END IF;
    IF NEW.body IS NULL THEN
        NEW.merged_from := NULL;
    END IF;
    PERFORM FROM local_recall.streams WHERE id = NEW.stream FOR NO KEY UPDATE;
    NEW.position := nextval('local_recall.positions');
    RETURN NEW;
END $$;
CREATE TRIGGER number_record BEFORE INSERT OR UPDATE ON records FOR EACH ROW EXECUTE FUNCTION number_record();

CREATE FUNCTION advance_streams() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    WITH advanced AS (
        UPDATE local_recall.streams s SET head = latest.position, last_commit = gen_random_uuid()
        FROM (SELECT stream, max(position) AS position FROM written GROUP BY stream) latest
        WHERE s.id = latest.stream AND s.head < latest.position RETURNING s.last_commit, s.id
    )
    INSERT INTO local_recall.commits SELECT * FROM advanced;
    RETURN NULL;
END $$;
CREATE TRIGGER advance_after_insert AFTER INSERT ON records REFERENCING NEW TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION advance_streams();
CREATE TRIGGER advance_after_update AFTER UPDATE ON records REFERENCING NEW TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION advance_streams();

-- A merge repeats its sources' text, so it must not wait for its own author to come online before it goes.
CREATE FUNCTION forget_merges() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM local_recall.streams WHERE id = NEW.stream AND part = 'notes' AND sharing > 0) THEN
        UPDATE local_recall.records SET body = NULL WHERE merged_from @> ARRAY[NEW.id] AND author <> NEW.author;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_merges AFTER UPDATE ON records
    FOR EACH ROW WHEN (NEW.body IS NULL AND NEW.is_first AND NEW.kind = 'memory') EXECUTE FUNCTION forget_merges();

-- A notification says only that there is something to fetch.
CREATE FUNCTION announce_stream() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_notify('local_recall_' || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 32), '')
    FROM (SELECT 'author ' || NEW.author UNION ALL SELECT 'project ' || NEW.project WHERE NEW.sharing > 0) AS n(name);
    RETURN NULL;
END $$;
CREATE TRIGGER announce_stream AFTER UPDATE ON streams FOR EACH ROW EXECUTE FUNCTION announce_stream();

-- Otherwise a member could put them on a table of their own, and run them with the owner's rights.
REVOKE ALL ON FUNCTION number_record, advance_streams, forget_merges, announce_stream FROM PUBLIC;

ALTER TABLE streams ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_own_or_shared ON streams FOR SELECT USING (author = current_user OR sharing > 0);
CREATE POLICY add_own ON streams FOR INSERT WITH CHECK (author = current_user);
CREATE POLICY change_own ON streams FOR UPDATE USING (author = current_user);

ALTER TABLE commits ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_with_stream ON commits FOR SELECT USING (EXISTS (SELECT FROM streams s WHERE s.id = stream));

-- Tombstones stay readable after sharing stops, so that forgetting reaches the copies that teammates have.
ALTER TABLE records ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_own_or_shared ON records FOR SELECT USING (
    author = current_user
    OR is_first AND (SELECT sharing % 2 = 1 OR sharing > 0 AND body IS NULL FROM streams s WHERE s.id = stream)
);
CREATE POLICY add_own ON records FOR INSERT WITH CHECK (
    author = current_user AND (SELECT s.author FROM streams s WHERE s.id = stream) = current_user
);
CREATE POLICY change_own ON records FOR UPDATE USING (author = current_user);

-- Nobody may name an author or delete a row. To forget is to set `body` to NULL, which other machines can notice.
REVOKE ALL ON format, streams, commits, records, positions FROM PUBLIC, local_recall_member;
GRANT USAGE ON SCHEMA local_recall TO local_recall_member;
GRANT SELECT ON format, streams, commits, records TO local_recall_member;
GRANT INSERT (project, part), UPDATE (sharing) ON streams TO local_recall_member;
GRANT INSERT (id, kind, stream, revision, merged_from, body, remains), UPDATE (revision, body, remains)
    ON records TO local_recall_member;
