"""Who wrote each entry of one file and how it left, as a function of the evidence alone.

Nothing here depends on the order in which the evidence arrived. Entries are numbers.
"""

from collections.abc import Callable
from typing import NamedTuple

from indexer.claude_memory.timeline import Version, timeline

# Two calls this close can both have read the file before either wrote it.
_RACE_SECONDS = 2


class Sight(NamedTuple):
    """What the maker of a version had been shown by then."""

    entries: frozenset[int]
    read_at: float
    """When it last saw the whole file."""
    glanced_at: float
    """When it last may have seen anything, with no record of what."""


class Fate(NamedTuple):
    author: Version | None
    since: float
    is_present: bool
    remover: Version | None = None
    is_lost: bool = False
    place: int = 0
    """Where it last stood in the file."""


class History:
    def __init__(
        self, versions: list[Version], on_disk: list[int] | None, sight_of: Callable[[Version], Sight]
    ) -> None:
        """`on_disk` has the last word on what is present, unless it is None: the file is out of reach."""
        self._sight_of = sight_of
        self._present, self._is_out_of_reach = frozenset(on_disk or ()), on_disk is None
        self._line = timeline(versions)
        self._first: dict[int, int] = {}
        self._first_call: dict[int, int] = {}
        self._last: dict[int, int] = {}
        self._held: set[int] = set()
        for number, version in enumerate(self._line):
            named = version.holds | version.found
            self._first.update(dict.fromkeys(named.difference(self._first), number))
            self._last.update(dict.fromkeys(named, number))
            self._held |= named if version.is_whole else version.holds
            if version.session_id:
                self._first_call.update(dict.fromkeys(named.difference(self._first_call), number))

    def fates(self) -> dict[int, Fate]:
        fates = {}
        for entry, last in self._last.items():
            author = self._author(entry)
            since = (author or self._line[self._first[entry]]).at
            remover = None if entry in self._present else self._remover(entry)
            if entry in self._present or (self._is_out_of_reach and remover is None):
                fates[entry] = Fate(author, since, is_present=True)
                continue
            overwriter = self._overwriter(entry, remover)
            is_lost = overwriter is not None and self._never_saw(overwriter, entry, author)
            holder = self._line[last]
            order = holder.after if entry in holder.holds else holder.before or []
            remover = overwriter if is_lost else remover
            fates[entry] = Fate(author, since, False, remover, is_lost, order.index(entry) if is_lost else 0)
        return fates

    def newcomers(self, entry: int, remover: Version) -> list[int]:
        """What came in as this entry went out."""
        earlier = self._line[self._last[entry]].holds if remover.before is None else remover.found
        return [other for other in remover.after if other not in earlier]

    def _author(self, entry: int) -> Version | None:
        if (number := self._first_call.get(entry)) is None or entry in (call := self._line[number]).found:
            return None
        # A Write that does not tell what it replaced may only have kept the entry.
        if call.before is None and (self._first[entry] < number or entry in self._sight_of(call).entries):
            return None
        return call

    def _remover(self, entry: int) -> Version | None:
        last = self._last[entry]
        if entry not in self._line[last].holds:
            return self._line[last]
        return next((self._line[n] for n in range(last + 1, len(self._line)) if self._line[n].is_whole), None)

    def _overwriter(self, entry: int, remover: Version | None) -> Version | None:
        """The call that took the entry away without naming it, if the evidence shows one."""
        last = self._last[entry]
        holder = self._line[last]
        if entry not in holder.holds:
            return None if holder.is_edit else holder
        if remover and remover.session_id and remover.before is None:
            # Unless the entry was gone already: taken out by hand, or by an Edit of part of a line.
            between = self._line[last + 1 : self._line.index(remover, last)]
            is_clear = all(edit.found <= self._held for edit in between)
            return remover if is_clear and self._sight_of(remover).read_at <= holder.at else None
        calls = (number for number in range(last, max(last - 2, -1), -1) if self._line[number].session_id)
        number = next(calls, None)
        return self._rival(number, entry) if number is not None and entry in self._line[number].holds else None

    def _rival(self, number: int, entry: int) -> Version | None:
        """A call that raced with this one. Either may have been the later to reach the transcript."""
        call = self._line[number]
        for is_later, numbers in ((True, range(number + 1, len(self._line))), (False, reversed(range(number)))):
            for other in map(self._line.__getitem__, numbers):
                is_by_hand = is_later and not other.session_id and entry not in other.holds
                if abs(other.at - call.at) > _RACE_SECONDS or is_by_hand:
                    break
                if not other.session_id or not other.is_whole or entry in other.holds or entry in other.found:
                    continue
                if (other.session_id, other.thread) == (call.session_id, call.thread):
                    continue
                if self._sight_of(other).read_at <= call.at if is_later else self._outlasted(other, number):
                    return other
        return None

    def _outlasted(self, earlier: Version, number: int) -> bool:
        """Whether the file went on with what an earlier call wrote, though this call knew nothing of it."""
        call = self._line[number]
        later = (v.holds if v.before is None else v.found for v in self._line[number + 1 :] if v.is_whole)
        unknown = earlier.added - call.found - call.holds - self._sight_of(call).entries
        return bool(unknown & next(later, self._present))

    def _never_saw(self, call: Version, entry: int, author: Version | None) -> bool:
        sight = self._sight_of(call)
        if entry in sight.entries:
            return False
        if not sight.glanced_at:
            return True
        first = self._first[entry]
        was_absent = first > 0 and not self._line[first - 1].session_id and not self._line[first].session_id
        return (author is not None or was_absent) and self._line[first].at > sight.glanced_at
