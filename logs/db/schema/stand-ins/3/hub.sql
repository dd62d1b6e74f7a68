CREATE TEMP TABLE hub_link (joining, address, role, projects, synced_at, unread_streams, sent, received);
CREATE TEMP TABLE hub_shares (project, part, sharing, wanted);
CREATE TEMP TABLE hub_received_turns (seq);
CREATE TEMP TABLE topic_conflicts (id);
