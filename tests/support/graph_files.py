"""Files as the reference memory server writes them."""

import json

from tests.support.reference_memory import entity, relation

ADA, BOB = entity("Ada", "counts", "likes café\u2028au lait"), entity("Bob", "bakes")
KNOWS = relation("Ada", "knows", "Bob")


def lines(*records):
    typed = ({"type": "entity" if "name" in record else "relation", **record} for record in records)
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in typed)


def save(path, *records):
    """As the reference server does it, by replacing the file."""
    (draft := path.with_name("draft")).write_bytes(lines(*records).encode())
    return draft.replace(path)
