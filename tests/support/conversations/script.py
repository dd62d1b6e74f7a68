"""One invented conversation that every writer can write, and what a store holds after reading it."""

from functools import partial

TITLE = "Glaze crazing"
STEPS = [
    ("prompt", "Why does the celadon glaze craze? naïve 日本語 🙂"),
    ("think", "Perhaps the cooling ramp is too steep."),
    ("command", "make firing", "ramp exceeds the limit", True),
    ("edit", "kiln.py", "RAMP = gentle_slope()"),
    ("command", "make glazes", "all cones passed"),
    ("reply", "The ramp was too steep, so I flattened it."),
    ("title", TITLE),
    ("prompt", "Explain the annealing schedule."),
    ("reply", " ".join(f"Hour {hour} holds the kiln a little cooler than before." for hour in range(120))),
]
_TABLES = {
    "memories": "id, kind, content, project, client, session_id, thread, branch, occurred_at, state",
    "sessions": "*",
    "session_files": "*",
    "tombstones": "id",
}


def steps(conversation):
    """Returns a function for each step that the client records."""
    taken = [(name, *arguments) for name, *arguments in STEPS if name not in conversation.lacks]
    return [*(partial(getattr(conversation, name), *arguments) for name, *arguments in taken), conversation.end_turn]


def write_whole(conversation):
    for step in steps(conversation):
        step()
    return conversation


def write_exchange(conversation, prompt, reply="Noted."):
    conversation.prompt(prompt)
    conversation.reply(reply)
    conversation.end_turn()
    return conversation


def stored(home):
    """Returns what a store holds, without the row numbers, which depend on the order of reading."""
    tables = {
        table: sorted(home.rows(f"SELECT {columns} FROM {table}"), key=repr) for table, columns in _TABLES.items()
    }
    in_order = "SELECT t.session_id, m.id FROM turns t JOIN memories m USING (seq) ORDER BY 1, t.thread, position, seq"
    return tables | {"turns": home.rows(in_order)}
