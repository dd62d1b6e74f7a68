"""Whether two notes say the same. In doubt they do not: a missed duplicate costs only a line in the results.

One change in a sentence that is otherwise the same was made on purpose. Many changes, in a long note that still
shares most of its words, are someone saying it again. So only the second kind is forgiven anything.
"""

from collections.abc import Iterator, Set
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate, combinations, groupby

from indexer.consolidation.english import DIRECTIONS, GRAMMAR, LIMITS, NEGATIONS, OPPOSITES, PLACES, TURNS
from indexer.consolidation.sentences import Sentence, Wording

_ALIKE = 0.5
_COUNTERPARTS = 0.4
_KEPT = 0.7
_LONGEST_COMPARED = 1000
# Aligning two sentences that repeat their words takes cubic time.
_LONGEST_ALIGNED = 150
_LONG_NOTE = 14
_NEGATING_PREFIXES = ("un", "non", "dis", "in", "im", "de")


def are_duplicates(one: Wording, other: Wording) -> bool:
    if one.numbers != other.numbers or _titles_disagree(one, other):
        return False
    names_of_one, names_of_other = one.names_missing_from(other), other.names_missing_from(one)
    is_too_long = max(len(one.words), len(other.words)) > _LONGEST_COMPARED
    if one.words == other.words:
        # A merge compares each sentence that only one note has with all the others.
        if is_too_long and [s.words for s in one.sentences] != [s.words for s in other.sentences]:
            return False
        return bool(one.words) and not (names_of_one or names_of_other)
    if one.negations != other.negations or _overlap(mine := one.substance, theirs := other.substance) < _ALIKE:
        return False
    # In another language, any added word could be the negation.
    if not (one.is_english or other.is_english) or is_too_long:
        return False
    only_one, only_other = mine - theirs, theirs - mine
    if (names_of_one and names_of_other) or _are_opposed(only_one, only_other) or _is_rearranged(one, other):
        return False
    if any(_lean_differently(one, other, *poles) for poles in OPPOSITES):
        return False
    names, is_long = names_of_one | names_of_other, len(mine & theirs) >= _LONG_NOTE
    # A name in lower case looks like any other word, and a short note has few words to spare.
    if not is_long and (names or (only_one and only_other) or (only_one | only_other) & LIMITS):
        return False
    pairs = {*_counterparts(one, other), *((mine, its) for its, mine in _counterparts(other, one))}
    return not any(_disagree(*pair, names, may_be_reworded=is_long) for pair in pairs)


def keeps_facts(whole: Wording, part: Wording) -> bool:
    """Whether a rewriting by someone else has a note's every number, name and negation, and most of its words."""
    senses = whole.substance | whole.title.substance
    return (
        not part.names_missing_from(whole)
        and bool(part.negations) <= bool(whole.negations)
        and all(len(s.substance & senses) >= _KEPT * len(s.substance) for s in part.sentences)
        and not _are_opposed(part.substance - senses, senses)
    )


def _overlap(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / max(len(one) + len(other) - shared, 1)


def _titles_disagree(one: Wording, other: Wording) -> bool:
    first, second = one.title, other.title
    if _are_opposed(first.substance, second.substance):
        return True
    # A word that the other note has anywhere is only another way to sum it up.
    only_first = first.substance - second.substance - other.substance
    only_second = second.substance - first.substance - one.substance
    is_one_change = len(first.substance ^ second.substance) == 2 and first.substance & second.substance
    return bool((only_first | only_second) & NEGATIONS or (only_first and only_second and is_one_change))


def _are_opposed(one: Set[str], other: Set[str]) -> bool:
    """Whether one side has a word that the other lacks, and the other has its opposite."""
    only_one, only_other = one - other, other - one
    return any(
        any(prefix + word in only_theirs for word in only_mine for prefix in _NEGATING_PREFIXES)
        or any(only_mine & a and theirs & b for pair in OPPOSITES for a, b in (pair, pair[::-1]))
        for only_mine, only_theirs, theirs in ((only_one, only_other, other), (only_other, only_one, one))
    )


def _lean_differently(one: Wording, other: Wording, pole: Set[str], opposite: Set[str]) -> bool:
    """Notes on a switch often name both of its states. They agree only if they name them in the same order."""
    mine, theirs = (
        [side for side, _ in groupby(word in pole for word in wording.words if word in pole or word in opposite)]
        for wording in (one, other)
    )
    return bool(mine and theirs) and mine != theirs


def _is_rearranged(one: Wording, other: Wording) -> bool:
    """In a list or under headings, the place of a line is part of what it says."""
    mine, theirs = ([sentence.words for sentence in wording.sentences] for wording in (one, other))
    shared = set(mine) & set(theirs)
    is_in_order = [words for words in mine if words in shared] == [words for words in theirs if words in shared]
    return one.has_lines and other.has_lines and not is_in_order


def _counterparts(one: Wording, other: Wording) -> Iterator[tuple[Sentence, Sentence]]:
    """Each sentence that the other note does not repeat, with the closest one that it has instead."""
    repeated = {sentence.words for sentence in other.sentences}
    own = [sentence for sentence in one.sentences if sentence.words not in repeated]
    substances = [candidate.substance for candidate in other.sentences]
    for sentence in own:
        overlaps = list(map(partial(_overlap, sentence.substance), substances))
        closeness = max(overlaps)
        closest = other.sentences[overlaps.index(closeness)]
        is_the_only_change = len(own) == 1 and closeness > 0 and closest.words not in {s.words for s in one.sentences}
        if is_the_only_change or closeness >= min(_COUNTERPARTS, len(sentence.substance) / 10):
            yield sentence, closest


def _disagree(one: Sentence, other: Sentence, unshared_names: Set[str], *, may_be_reworded: bool) -> bool:
    if max(len(one.senses), len(other.senses)) > _LONGEST_ALIGNED or _are_opposed(one.substance, other.substance):
        return True
    named = {word for side in (one, other) if unshared_names & set(side.names) for word in side.name_words}
    opcodes = SequenceMatcher(None, one.senses, other.senses, autojunk=False).get_opcodes()
    changes = [(set(one.senses[a:b]), set(other.senses[c:d])) for kind, a, b, c, d in opcodes if kind != "equal"]
    is_reworded = may_be_reworded and sum(bool((old | new) - GRAMMAR) for old, new in changes) > 1
    for old, new in changes:
        lost, gained = old - GRAMMAR - other.substance, new - GRAMMAR - one.substance
        is_pointed = not is_reworded or len(old) == len(new) == 1
        # `uses redis` against `uses memcached`, or `to` against `from`.
        if lost and gained and (is_pointed or (lost | gained) & named):
            return True
        if old and new and old | new <= DIRECTIONS and is_pointed:
            return True
        if not is_reworded and _qualifies(old ^ new, lost | gained, named):
            return True
    return _negated(one, other) != _negated(other, one) or _has_exchange(one, other, is_reworded=is_reworded)


def _qualifies(changed: Set[str], fresh: Set[str], named: Set[str]) -> bool:
    """Whether a lone addition limits the claim, as `only` and `on windows` do, or turns its tense or voice."""
    return bool(fresh & (LIMITS | named) or (len(fresh) == 1 and changed & PLACES) or (changed and changed <= TURNS))


def _has_exchange(one: Sentence, other: Sentence, *, is_reworded: bool) -> bool:
    """`tabs over spaces` against `spaces over tabs`: two words change sides around a third."""
    once = [word for word in one.senses if one.senses.count(word) == other.senses.count(word) == 1]
    places = [other.senses.index(word) for word in once]
    if is_reworded:
        # Clauses move when a sentence is reworded, so only close neighbours and numbers count.
        numbers = [place for word, place in zip(once, places, strict=True) if word[0].isdigit()]
        return any(first > second for first, second in combinations(numbers, 2)) or any(
            high > middle > low >= high - 4 for high, middle, low in zip(places, places[1:], places[2:], strict=False)
        )
    highest_before, lowest_after = accumulate(places, max), reversed([*accumulate(reversed(places), min)])
    return any(high > place > low for high, place, low in zip(highest_before, places, lowest_after, strict=True))


def _negated(sentence: Sentence, other: Sentence) -> list[list[str]]:
    """Each negation, with the shared words that it bears on."""
    shared = [word for word in sentence.senses if word in other.substance or word in NEGATIONS]
    return [shared[place : place + 3] for place, word in enumerate(shared) if word in NEGATIONS]
