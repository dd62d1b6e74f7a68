"""Finds the commits that a session made, and the pull requests that it opened."""

from indexer.cards import prose
from indexer.cards.conversation import Conversation
from indexer.cards.roles.parsing import Commit, Role, commits_in, pull_requests_in
from logs.memory import Memory

_MAX_COMMITS = 10
_MAX_PULL_REQUESTS = 10
_SUBJECT_CHARS = 100
_SHORT_HASH = 7


def commits_of(conversation: Conversation) -> list[str]:
    """Return the session's latest commits, oldest first, each as its hash and subject as far as those are known."""
    commits: list[Commit] = []
    # A command and the reply after it often tell of the same commit.
    for turn in _own_turns(conversation, "commit")[-3 * _MAX_COMMITS :]:
        for commit in commits_in(turn.kind, turn.content, failed=turn.failed):
            _add_commit(commits, commit, is_announcement=turn.kind == "reply")
    return [f"{hash_} {prose.shortened(subject, _SUBJECT_CHARS)}".strip() for hash_, subject in commits[-_MAX_COMMITS:]]


def pull_requests_of(conversation: Conversation) -> list[str]:
    turns = _own_turns(conversation, "pull request")
    addresses = dict.fromkeys(address for turn in turns for address in pull_requests_in(turn.kind, turn.content))
    return list(addresses)[-_MAX_PULL_REQUESTS:]


def _own_turns(conversation: Conversation, role: Role) -> list[Memory]:
    """Return the turns that have a role, without those that a fork took over from another session."""
    return [turn for turn in conversation.with_role(role) if turn.thread or turn.session_id == conversation.session.id]


def _add_commit(commits: list[Commit], new: Commit, *, is_announcement: bool) -> None:
    """Add a commit, or complete the entry that it has already."""
    for index, old in enumerate(commits):
        if new.hash and old.hash:
            is_same = new.hash[:_SHORT_HASH] == old.hash[:_SHORT_HASH]
        else:
            # A quiet `git commit` prints no hash, which the reply then gives.
            is_same = new.subject == old.subject or (is_announcement and index == len(commits) - 1)
        if is_same:
            commits[index] = Commit(old.hash or new.hash, old.subject or new.subject)
            return
    commits.append(new)
