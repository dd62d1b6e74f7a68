"""Reads what the writers wrote, and returns what the store then holds."""

from logs.db.abandoned import turn_is_abandoned


def turns(home, local):
    """Returns the text of each turn, in order, with `~` before one that is abandoned."""
    local.leader.catch_up()
    assert local.problems() == []
    query = f"SELECT content, {turn_is_abandoned('t')} FROM turns t JOIN memories USING (seq)"
    rows = home.rows(f"{query} ORDER BY t.session_id, t.thread, position, seq")
    return ["~" * bool(is_abandoned) + content for content, is_abandoned in rows]


def projects(home, local):
    local.leader.catch_up()
    return [project for (project,) in home.rows("SELECT DISTINCT project FROM memories ORDER BY 1")]
