"""Tells whether two notes say the same. In doubt they do not: a missed duplicate costs only a line in the results.

A single change in a sentence that is otherwise the same was probably made on purpose, and keeps the notes apart.
Many changes in a long note that still shares most of its words are probably a paraphrase, and are tolerated.
"""

from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate, combinations, groupby

from indexer.consolidation.english import (
    DIRECTIONS,
    FUNCTION_WORDS,
    NEGATIONS,
    OPPOSITES,
    PLACE_PREPOSITIONS,
    QUALIFIERS,
    TENSE_AND_VOICE,
)
from indexer.consolidation.sentences import ParsedNote, Sentence
from logs.similarity import jaccard

_MIN_NOTE_SIMILARITY = 0.5
_MIN_SENTENCE_SIMILARITY = 0.4
_MIN_SHARE_OF_WORDS_KEPT = 0.7
_MAX_NOTE_WORDS = 1000
# Aligning two sentences that repeat their words takes cubic time.
_MAX_SENTENCE_WORDS = 150
_LONG_NOTE_SHARED_WORDS = 14
_NEGATING_PREFIXES = ("un", "non", "dis", "in", "im", "de")


def are_duplicates(one: ParsedNote, other: ParsedNote) -> bool:
    if one.numbers != other.numbers or _titles_disagree(one, other):
        return False
    names_of_one, names_of_other = one.names_missing_from(other), other.names_missing_from(one)
    is_too_long = max(len(one.words), len(other.words)) > _MAX_NOTE_WORDS
    if one.words == other.words:
        # A merge compares each sentence that only one note has with all the others.
        if is_too_long and [s.words for s in one.sentences] != [s.words for s in other.sentences]:
            return False
        return bool(one.words) and not (names_of_one or names_of_other)
    if one.negations != other.negations:
        return False
    mine, theirs = one.content_words, other.content_words
    if jaccard(mine, theirs) < _MIN_NOTE_SIMILARITY:
        return False
    # In another language, any added word could be the negation.
    if not (one.is_english or other.is_english) or is_too_long:
        return False
    only_one, only_other = mine - theirs, theirs - mine
    if (names_of_one and names_of_other) or _are_opposed(only_one, only_other) or _is_rearranged(one, other):
        return False
    if any(_order_opposites_differently(one, other, *opposites) for opposites in OPPOSITES):
        return False
    names, is_long = names_of_one | names_of_other, len(mine & theirs) >= _LONG_NOTE_SHARED_WORDS
    # A name in lower case looks like any other word, and a short note has few words to spare.
    if not is_long and (names or (only_one and only_other) or (only_one | only_other) & QUALIFIERS):
        return False
    pairs = {*_closest_sentence_pairs(one, other), *((mine, its) for its, mine in _closest_sentence_pairs(other, one))}
    return not any(_sentences_disagree(*pair, names, may_be_reworded=is_long) for pair in pairs)


def keeps_facts(whole: ParsedNote, part: ParsedNote) -> bool:
    """Tell whether `whole`, which a model wrote, has every number, name and negation of `part`, and most words."""
    whole_words = whole.content_words | whole.title.content_words
    return (
        not part.names_missing_from(whole)
        and bool(part.negations) <= bool(whole.negations)
        and all(
            len(s.content_words & whole_words) >= _MIN_SHARE_OF_WORDS_KEPT * len(s.content_words)
            for s in part.sentences
        )
        and not _are_opposed(part.content_words - whole_words, whole_words)
    )


def _titles_disagree(one: ParsedNote, other: ParsedNote) -> bool:
    first, second = one.title, other.title
    if _are_opposed(first.content_words, second.content_words):
        return True
    # A word that the other note has anywhere is only another way to sum it up.
    only_first = first.content_words - second.content_words - other.content_words
    only_second = second.content_words - first.content_words - one.content_words
    is_one_change = len(first.content_words ^ second.content_words) == 2 and first.content_words & second.content_words
    return bool((only_first | only_second) & NEGATIONS or (only_first and only_second and is_one_change))


def _are_opposed(one: Set[str], other: Set[str]) -> bool:
    """Tell whether one side has a word that the other lacks, and the other has its opposite."""
    only_one, only_other = one - other, other - one
    return any(
        any(prefix + word in only_theirs for word in only_mine for prefix in _NEGATING_PREFIXES)
        or any(only_mine & a and theirs & b for pair in OPPOSITES for a, b in (pair, pair[::-1]))
        for only_mine, only_theirs, theirs in ((only_one, only_other, other), (only_other, only_one, one))
    )


def _order_opposites_differently(
    one: ParsedNote, other: ParsedNote, words_for: Set[str], words_against: Set[str]
) -> bool:
    """Tell whether two notes name a pair of opposites in different orders.

    Notes on a setting often name both of its states, so it is the order that shows whether they agree.
    """

    def sides_named(note: ParsedNote) -> list[bool]:
        sides = (word in words_for for word in note.words if word in words_for or word in words_against)
        return [side for side, _ in groupby(sides)]

    mine, theirs = sides_named(one), sides_named(other)
    return bool(mine and theirs) and mine != theirs


def _is_rearranged(one: ParsedNote, other: ParsedNote) -> bool:
    """Tell whether two notes have their shared lines in different orders. In a list, the order carries meaning."""
    mine, theirs = ([sentence.words for sentence in note.sentences] for note in (one, other))
    shared = set(mine) & set(theirs)
    is_in_order = [words for words in mine if words in shared] == [words for words in theirs if words in shared]
    return one.is_multiline and other.is_multiline and not is_in_order


def _closest_sentence_pairs(one: ParsedNote, other: ParsedNote) -> Iterator[tuple[Sentence, Sentence]]:
    """Yield each sentence that the other note does not repeat, with the closest one that it has instead."""
    repeated = {sentence.words for sentence in other.sentences}
    own = [sentence for sentence in one.sentences if sentence.words not in repeated]
    word_sets = [candidate.content_words for candidate in other.sentences]
    for sentence in own:
        similarities = list(map(partial(jaccard, sentence.content_words), word_sets))
        similarity = max(similarities)
        closest = other.sentences[similarities.index(similarity)]
        is_the_only_change = len(own) == 1 and similarity > 0 and closest.words not in {s.words for s in one.sentences}
        if is_the_only_change or similarity >= min(_MIN_SENTENCE_SIMILARITY, len(sentence.content_words) / 10):
            yield sentence, closest


def _sentences_disagree(one: Sentence, other: Sentence, unshared_names: Set[str], *, may_be_reworded: bool) -> bool:
    """Tell whether two similar sentences differ in what they claim, or are too long to compare."""
    mine, theirs = one.canonical_words, other.canonical_words
    if max(len(mine), len(theirs)) > _MAX_SENTENCE_WORDS or _are_opposed(one.content_words, other.content_words):
        return True
    name_words = {word for side in (one, other) if unshared_names & set(side.names) for word in side.name_words}
    opcodes = SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes()
    changes = [(set(mine[a:b]), set(theirs[c:d])) for kind, a, b, c, d in opcodes if kind != "equal"]
    is_reworded = may_be_reworded and sum(bool((old | new) - FUNCTION_WORDS) for old, new in changes) > 1
    for old, new in changes:
        lost, gained = old - FUNCTION_WORDS - other.content_words, new - FUNCTION_WORDS - one.content_words
        is_deliberate = not is_reworded or len(old) == len(new) == 1
        # `uses redis` against `uses memcached`, or `to` against `from`.
        if lost and gained and (is_deliberate or (lost | gained) & name_words):
            return True
        if old and new and old | new <= DIRECTIONS and is_deliberate:
            return True
        if not is_reworded and _changes_claim(old ^ new, lost | gained, name_words):
            return True
    if _negation_scopes(one, other) != _negation_scopes(other, one):
        return True
    return _has_swap(mine, theirs, is_reworded=is_reworded)


def _changes_claim(changed: Set[str], unshared: Set[str], name_words: Set[str]) -> bool:
    """Tell whether a lone addition limits a claim, as `only` and `on windows` do, or changes its tense or voice."""
    return bool(
        unshared & (QUALIFIERS | name_words)
        or (len(unshared) == 1 and changed & PLACE_PREPOSITIONS)
        or (changed and changed <= TENSE_AND_VOICE)
    )


def _has_swap(one: Sequence[str], other: Sequence[str], *, is_reworded: bool) -> bool:
    """Tell whether two words change sides around a third, as in `tabs over spaces` and `spaces over tabs`."""
    once = [word for word in one if one.count(word) == other.count(word) == 1]
    positions = [other.index(word) for word in once]
    if is_reworded:
        # Clauses move when a sentence is reworded, so only close neighbours and numbers count.
        numbers = [position for word, position in zip(once, positions, strict=True) if word[0].isdigit()]
        if any(first > second for first, second in combinations(numbers, 2)):
            return True
        neighbours = zip(positions, positions[1:], positions[2:], strict=False)
        return any(high > middle > low >= high - 4 for high, middle, low in neighbours)
    highest_before, lowest_after = accumulate(positions, max), reversed([*accumulate(reversed(positions), min)])
    return any(high > middle > low for high, middle, low in zip(highest_before, positions, lowest_after, strict=True))


def _negation_scopes(sentence: Sentence, other: Sentence) -> list[list[str]]:
    """Return each negation in a sentence, with the next two words that the other sentence also has."""
    shared = [word for word in sentence.canonical_words if word in other.content_words or word in NEGATIONS]
    return [shared[position : position + 3] for position, word in enumerate(shared) if word in NEGATIONS]
