"""The hub's own rules, tried with plain SQL by an ordinary member."""

import pytest
from psycopg import errors

SECRETS = ("in a private project", "said in a shared project", "for all projects", "A shared title")


@pytest.fixture
def dana(hub):
    machine = hub.machine("dana", share=True)
    (diary := machine.home.root / "diary").mkdir()
    machine.home.transcript(diary).prompt("This is in a private project.")
    machine.home.transcript().prompt("This was said in a shared project.").title("A shared title")
    machine.read_transcripts()
    machine.save("This is for all projects.", applies_to="user")
    machine.shared_id = machine.save("This note is shared.").id
    machine.sync()
    hub.sql("INSERT INTO local_recall.streams (project, part) VALUES ('mine', 'notes')", role="eli")
    return machine


def test_a_member_reads_only_what_is_shared(hub, dana):
    assert all(secret in hub.text("dana") for secret in SECRETS)
    seen = hub.text("eli")
    assert "This note is shared." in seen and not any(secret in seen for secret in SECRETS)
    assert hub.sql("SELECT part FROM local_recall.streams WHERE author = 'dana'", role="eli") == [("notes",)]
    # Nor through the planner's statistics.
    hub.sql("ANALYZE")
    assert hub.sql(
        "SELECT count(*) FROM pg_stats WHERE schemaname = 'local_recall' AND tablename = 'records'", role="eli"
    ) == [(0,)]

    dana.share(conversation=True)
    assert [secret in hub.text("eli") for secret in SECRETS] == [False, True, False, True]
    dana.share(False, False)
    assert hub.sql("SELECT * FROM local_recall.records", role="eli") == []


def test_a_member_cannot_forge_an_author_or_change_what_is_not_theirs(hub, dana):
    before = hub.text()
    ((theirs,),) = hub.sql("SELECT id FROM local_recall.streams WHERE author = 'dana' AND sharing > 0")
    ((own,),) = hub.sql("SELECT id FROM local_recall.streams WHERE author = 'eli'")
    records, streams = "local_recall.records", "local_recall.streams"
    for statement in (
        f"INSERT INTO {records} (id, kind, stream, body, author) VALUES ('x', 'memory', {own}, '{{}}', 'dana')",
        f"INSERT INTO {records} (id, kind, stream, body) VALUES ('x', 'memory', {theirs}, '{{}}')",
        f"INSERT INTO {records} (id, kind, stream, is_first) VALUES ('x', 'memory', {own}, true)",
        f"INSERT INTO {records} (id, kind, stream) VALUES ('{dana.shared_id}', 'memory', {theirs}) "
        "ON CONFLICT (id, kind, stream) DO UPDATE SET body = NULL",
        f"INSERT INTO {streams} (author, project, part) VALUES ('dana', 'x', 'notes')",
        f"UPDATE {streams} SET author = 'dana'",
        f"UPDATE {streams} SET head = 0",
        f"UPDATE {records} SET author = 'eli'",
        f"UPDATE {records} SET stream = {own}",
        f"DELETE FROM {records}",
        f"DELETE FROM {streams}",
        "DELETE FROM local_recall.commits",
        f"TRUNCATE {records}",
        "UPDATE local_recall.format SET version = 9",
        "SELECT setval('local_recall.positions', 1)",
        f"ALTER TABLE {records} DISABLE ROW LEVEL SECURITY",
        f"SET row_security = off; SELECT * FROM {records}",
        "SET ROLE dana",
        "CREATE TABLE local_recall.mine ()",
        f"CREATE TEMP TABLE t (LIKE {records}); CREATE TRIGGER t AFTER UPDATE ON t "
        "FOR EACH ROW EXECUTE FUNCTION local_recall.forget_merges()",
    ):
        with pytest.raises(errors.InsufficientPrivilege):
            hub.sql(statement, role="eli")
    assert hub.sql(f"UPDATE {records} SET body = NULL", role="eli") == 0
    assert hub.sql(f"UPDATE {streams} SET sharing = 1 WHERE author = 'dana'", role="eli") == 0
    assert hub.sql(f"SELECT 1 FROM {streams} WHERE author = 'dana' FOR UPDATE", role="eli") == []
    with pytest.raises(errors.CheckViolation):
        hub.sql(
            f"SET ROLE local_recall_member; INSERT INTO {streams} (project, part) VALUES ('x', 'notes')", role="eli"
        )
    with pytest.raises(errors.CheckViolation):
        hub.sql(f"UPDATE {streams} SET sharing = 1 WHERE part = 'private'", role="dana")
    assert hub.text() == before


def test_the_hub_sets_the_author_and_keeps_a_shared_id_for_whoever_shared_it_first(hub, dana):
    hub.sql("UPDATE local_recall.streams SET sharing = 1", role="eli")
    for key in ("fresh", dana.shared_id):
        hub.insert("eli", "notes", key, "from eli")
    query = "SELECT id, author FROM local_recall.records WHERE body = 'from eli'"
    assert hub.sql(query, role="fay") == [("fresh", "eli")]


def test_what_was_forgotten_cannot_be_written_again(hub, dana):
    dana.forget(dana.shared_id)
    dana.sync()
    assert hub.sql("UPDATE local_recall.records SET body = 'back' WHERE id = %s", dana.shared_id, role="dana") == 0


def test_a_role_that_is_no_member_reads_nothing(hub, dana):
    hub.server.add_role("outsider", is_member=False)
    with pytest.raises(errors.InsufficientPrivilege):
        hub.text("outsider")


def test_the_owners_own_store_takes_nothing_private_though_no_policy_binds_it(hub, dana):
    owner = hub.machine("owner", share=True)
    assert owner.texts() == ["This note is shared."]
    owner.forget(dana.shared_id)
    hub.settle()
    assert "This note is shared." in dana.texts()
