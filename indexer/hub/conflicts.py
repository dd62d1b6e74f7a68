"""Finds the versions of a topic that were written without sight of each other."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import lineage
from logs.db import memory_log, topic_conflicts, topics
from logs.db.hub import stored


def find(db: Connection, folder: str, topic: str) -> None:
    """Record as conflicts the versions, other than the current one, that no later version was written on top of."""
    versions = topics.versions(db, folder, topic)
    ids = {version.id for version in versions}
    topic_conflicts.remove(db, ids)
    if not any(version.state == "current" for version in versions):
        return
    followed = {key for version in versions for key in (*version.parents, *topics.taken_back_by(version))}
    for version in versions:
        if version.state != "current" and version.id not in followed and not lineage.is_retired(db, version):
            topic_conflicts.add(db, [version.id])
        # Any older version may have been followed by the one that is forgotten, or has not arrived.
        if not ids.issuperset(version.parents):
            return


def unite_topics(db: Connection, folders: Sequence[str]) -> None:
    """Move each topic of one project into a single folder, since other machines make one topic of all its versions."""
    for topic in stored.divided_topics(db, folders):
        for folder in folders[1:]:
            for version in topics.versions(db, folder, topic):
                memory_log.set_provenance(
                    db, version.seq, version.session_id, version.thread, folders[0], version.occurred_at
                )
        stored.number_in_time_order(db, folders[0], topic)
        topics.renumber_versions(db, folders[0], topic)
        find(db, folders[0], topic)
