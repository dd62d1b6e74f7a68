"""The index: Whoosh postings and embedding vectors. All of it derives from the database.

Every Whoosh call is in this subpackage. Whoosh unpickles what it opens, so a part is opened only when the database
lists it as live and its checksum matches.
"""
