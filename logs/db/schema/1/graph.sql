-- A knowledge graph has no table: it is the memories of origin `graph`, which these find by their details.
CREATE INDEX graph_in_order ON memories (json_extract(details, '$.graph'), json_extract(details, '$.place'))
    WHERE origin = 'graph';
CREATE INDEX graph_by_name ON memories (json_extract(details, '$.name'), json_extract(details, '$.graph'))
    WHERE origin = 'graph';
CREATE INDEX graph_by_start ON memories (json_extract(details, '$.from'), json_extract(details, '$.to'))
    WHERE origin = 'graph';
CREATE INDEX graph_by_end ON memories (json_extract(details, '$.to')) WHERE origin = 'graph';
CREATE INDEX graph_by_entity ON memories (sources, content) WHERE origin = 'graph';
