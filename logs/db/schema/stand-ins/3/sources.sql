CREATE TEMP VIEW transcripts AS SELECT *, 0 AS checksum, 0 AS waiting, NULL AS session_id FROM main.transcripts;
