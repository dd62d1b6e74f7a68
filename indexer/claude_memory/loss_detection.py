"""Works out who wrote each entry of one file, and whether it was removed on purpose or lost.

The result depends only on the evidence, not on the order in which it arrived. An entry is an integer key here, and
a "call" is a version that a session's Write or Edit made. A version without a session was found on disk.
"""

from collections.abc import Callable
from typing import NamedTuple

from indexer.claude_memory.timeline import FileVersion, in_order

# Two calls this close can both have read the file before either wrote it.
_RACE_SECONDS = 2


class SeenBySession(NamedTuple):
    """What a session had been shown of a file by the time of one of its calls."""

    entries: frozenset[int]
    whole_read_at: float
    """When it last read the whole file, or 0."""
    possible_read_at: float
    """When it last did something that may have shown any part of the file, or 0."""


class EntryStatus(NamedTuple):
    author: FileVersion | None
    """The call that wrote the entry, if the evidence shows one."""
    written_at: float
    is_present: bool
    removed_by: FileVersion | None = None
    is_lost: bool = False
    position: int = 0
    """Where a lost entry last stood in the file."""


class FileHistory:
    def __init__(
        self,
        versions: list[FileVersion],
        on_disk: list[int] | None,
        seen_before: Callable[[FileVersion], SeenBySession],
    ) -> None:
        """`on_disk` decides which entries are present. If it is None, the file is unreadable and the versions do."""
        self._seen_before = seen_before
        self._present = frozenset(on_disk or ())
        self._is_unreadable = on_disk is None
        self._versions = in_order(versions)
        # For each entry, the index of the first version, the first call and the last version that mention it.
        self._first: dict[int, int] = {}
        self._first_call: dict[int, int] = {}
        self._last: dict[int, int] = {}
        # The old text of a partial Edit can be a mere piece of an entry, so it does not count for these.
        self._real_entries: set[int] = set()
        for index, version in enumerate(self._versions):
            mentioned = version.after_set | version.before_set
            self._first.update(dict.fromkeys(mentioned.difference(self._first), index))
            self._last.update(dict.fromkeys(mentioned, index))
            self._real_entries |= mentioned if version.is_whole else version.after_set
            if version.session_id:
                self._first_call.update(dict.fromkeys(mentioned.difference(self._first_call), index))

    def statuses(self) -> dict[int, EntryStatus]:
        """Return the status of every entry that any version mentions."""
        return {entry: self._status(entry) for entry in self._last}

    def added_in_place_of(self, entry: int, removed_by: FileVersion) -> list[int]:
        """Return the entries that were added by the version that removed this one."""
        earlier = self._versions[self._last[entry]].after_set if removed_by.before is None else removed_by.before_set
        return [other for other in removed_by.after if other not in earlier]

    def _status(self, entry: int) -> EntryStatus:
        author = self._author(entry)
        written_at = (author or self._versions[self._first[entry]]).at
        removed_by = None if entry in self._present else self._first_version_without(entry)
        if entry in self._present or (self._is_unreadable and removed_by is None):
            return EntryStatus(author, written_at, is_present=True)
        overwriter = self._overwriter(entry, removed_by)
        if overwriter is None or not self._never_saw(overwriter, entry, author):
            return EntryStatus(author, written_at, is_present=False, removed_by=removed_by)
        last = self._versions[self._last[entry]]
        position = (last.after if entry in last.after_set else last.before or []).index(entry)
        return EntryStatus(author, written_at, is_present=False, removed_by=overwriter, is_lost=True, position=position)

    def _author(self, entry: int) -> FileVersion | None:
        if (index := self._first_call.get(entry)) is None:
            return None
        call = self._versions[index]
        if entry in call.before_set:
            return None
        # A Write that does not tell what it replaced may only have kept the entry.
        if call.before is None and (self._first[entry] < index or entry in self._seen_before(call).entries):
            return None
        return call

    def _first_version_without(self, entry: int) -> FileVersion | None:
        """Return the first version that is known to lack an entry after its last appearance."""
        last = self._last[entry]
        if entry not in self._versions[last].after_set:
            return self._versions[last]
        later = (self._versions[index] for index in range(last + 1, len(self._versions)))
        return next((version for version in later if version.is_whole), None)

    def _overwriter(self, entry: int, removed_by: FileVersion | None) -> FileVersion | None:
        """Return the call that removed an entry without naming it, if the evidence shows one."""
        last_index = self._last[entry]
        last = self._versions[last_index]
        if entry not in last.after_set:
            return None if last.is_edit else last
        if removed_by and removed_by.session_id and removed_by.before is None:
            # The entry may have been gone before this Write: taken out by an Edit of part of a line, or by hand.
            edits = self._versions[last_index + 1 : self._versions.index(removed_by, last_index)]
            edits_are_understood = all(edit.before_set <= self._real_entries for edit in edits)
            if edits_are_understood and self._seen_before(removed_by).whole_read_at <= last.at:
                return removed_by
            return None
        # The last version to hold the entry is a call, or the version on disk that directly follows one.
        for index in (last_index, last_index - 1):
            if index >= 0 and self._versions[index].session_id:
                return self._racing_call(index, entry) if entry in self._versions[index].after_set else None
        return None

    def _racing_call(self, index: int, entry: int) -> FileVersion | None:
        """Return a call that raced with the one at `index` and lacks its entry.

        Both directions are searched, because either call may have been the later to reach its transcript.
        """
        call = self._versions[index]
        for is_later, indexes in ((True, range(index + 1, len(self._versions))), (False, reversed(range(index)))):
            for other in map(self._versions.__getitem__, indexes):
                is_removed_by_hand = is_later and not other.session_id and entry not in other.after_set
                if abs(other.at - call.at) > _RACE_SECONDS or is_removed_by_hand:
                    break
                if not other.session_id or not other.is_whole or entry in other.after_set or entry in other.before_set:
                    continue
                if (other.session_id, other.thread) == (call.session_id, call.thread):
                    continue
                if is_later and self._seen_before(other).whole_read_at <= call.at:
                    return other
                if not is_later and self._text_survived(other, index):
                    return other
        return None

    def _text_survived(self, earlier: FileVersion, index: int) -> bool:
        """Tell whether the file kept what an earlier call added, though the call at `index` knew nothing of it."""
        call = self._versions[index]
        later_contents = (
            version.after_set if version.before is None else version.before_set
            for version in self._versions[index + 1 :]
            if version.is_whole
        )
        unknown = earlier.added - call.before_set - call.after_set - self._seen_before(call).entries
        return bool(unknown & next(later_contents, self._present))

    def _never_saw(self, call: FileVersion, entry: int, author: FileVersion | None) -> bool:
        """Tell whether a call's session certainly had not seen an entry."""
        seen = self._seen_before(call)
        if entry in seen.entries:
            return False
        if not seen.possible_read_at:
            return True
        # A possible read showed the entry, unless the entry is known to have been written afterwards.
        first = self._first[entry]
        appeared_between_scans = (
            first > 0 and not self._versions[first - 1].session_id and not self._versions[first].session_id
        )
        return (author is not None or appeared_between_scans) and self._versions[first].at > seen.possible_read_at
