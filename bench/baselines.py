"""What local-recall is measured against. Run as a script, this is the bare `mcp` server."""

import json
import re
import sqlite3


def decode_all(paths):
    for path in paths:
        with path.open("rb") as file:
            for line in file:
                json.JSONDecoder().raw_decode(line.decode())


def fts5_searcher(rows):
    """Rows are (content, session, project). The searcher returns (content, session), best first."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(content, session UNINDEXED, project UNINDEXED, tokenize=porter)")
    db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)

    def search(query, project="all", limit=10):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "SELECT content, session FROM t WHERE t MATCH ? AND ? IN ('all', project) ORDER BY rank LIMIT ?"
        return db.execute(sql, (words, project, limit)).fetchall()

    return search


def whoosh_searcher(texts, folder):
    """Whoosh's own codec, writer and BM25 searcher, given our analysis and the same query terms."""
    from whoosh import index, query

    from indexer.index.codec import FIELD, SCHEMA
    from recall.search.query import Query

    folder.mkdir()
    created = index.create_in(folder, SCHEMA)
    with created.writer(limitmb=2048) as writer:
        for text in texts:
            writer.add_document(text=text)
    searcher = created.searcher()
    return lambda text: searcher.search(query.Or([query.Term(FIELD, term) for term in Query(text).terms]), limit=10)


def serve_nothing():
    import anyio
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    async def call_tool(context, params):
        return types.CallToolResult(content=[types.TextContent(type="text", text="{}")])

    async def run():
        server = Server("bare", on_call_tool=call_tool)
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())

    anyio.run(run)


if __name__ == "__main__":
    serve_nothing()
