"""Finds the lines that a rewind left behind, in transcripts that keep them."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from indexer.transcripts.events import Abandoned, JsonObject, ReadingContext, Where

_ROOT = -1


class _Tree:
    """A file's entries, numbered in the order of their lines. A parent's number is below its child's."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.offsets: list[int] = []
        self.parents: list[int] = []

    def add(self, entry_id: str, parent_id: object, offset: int) -> None:
        if entry_id not in self.numbers:
            self.parents.append(self.parent(parent_id))
            self.numbers[entry_id] = len(self.offsets)
            self.offsets.append(offset)

    def parent(self, parent_id: object) -> int:
        """Return the number of a new entry's parent. One that is missing, as after damage, counts as no rewind."""
        return _ROOT if parent_id is None else self.numbers.get(str(parent_id), len(self.offsets) - 1)


class Branches:
    """The entries of one client's transcripts. A source gives every record to `add`, after any rewind in it.

    The earlier lines are read again only when a slice has a rewind, and then once.
    """

    def __init__(self, id_field: str, parent_field: str = "") -> None:
        self._id_field, self._parent_field = id_field, parent_field
        self._trees: WeakKeyDictionary[ReadingContext, _Tree] = WeakKeyDictionary()

    def add(self, record: JsonObject, context: ReadingContext) -> None:
        if tree := self._trees.get(context):
            self._add(tree, record, context.offset)

    def switch(self, record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Abandoned]:
        """Mark the branch that a record leaves, and unmark the one that it continues."""
        tree = self._tree(context)
        old, new = len(tree.offsets) - 1, tree.parent(record[self._parent_field])
        while old != new:
            offset = tree.offsets[max(old, new)]
            yield Abandoned(where, positions=range(offset, offset + 1), abandoned=old > new)
            old, new = (tree.parents[old], new) if old > new else (old, tree.parents[new])

    def cut_at(self, entry_id: str, where: Where, context: ReadingContext) -> Iterator[Abandoned]:
        """Mark an entry and all that follows it."""
        tree = self._tree(context)
        if entry_id in tree.numbers:
            yield Abandoned(where, positions=range(tree.offsets[tree.numbers[entry_id]], context.offset))

    def _tree(self, context: ReadingContext) -> _Tree:
        if context not in self._trees:
            tree = self._trees[context] = _Tree()
            for offset, record in context.earlier_records():
                self._add(tree, record, offset)
        return self._trees[context]

    def _add(self, tree: _Tree, record: JsonObject, offset: int) -> None:
        if self._id_field in record:
            tree.add(str(record[self._id_field]), record.get(self._parent_field, ""), offset)
