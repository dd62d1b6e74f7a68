CREATE TEMP TABLE graph_changes (number, seq, nonce);
