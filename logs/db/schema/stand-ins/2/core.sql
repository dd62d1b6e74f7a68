-- Temporary tables with which a reader sees a database of format 1 as format 2, until a leader migrates it.
CREATE TEMP VIEW derivations AS
    SELECT value AS source, memories.id FROM memories, json_each(sources) WHERE sources IS NOT NULL;
CREATE TEMP TABLE erasure_queue (seq INTEGER PRIMARY KEY);
CREATE TEMP TABLE note_problems (id, at, problem);
CREATE TEMP TABLE failing_lines (path, position, tries);
CREATE TEMP VIEW revision AS SELECT random() AS value;
