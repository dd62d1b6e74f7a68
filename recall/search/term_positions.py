"""Finds where a term may be in a text, by its first letters. Analysing every word would cost ten times more."""

from indexer.index.irregular import BASE_FORM

_MAX_OFFSETS = 500
_OTHER_FORMS: dict[str, list[str]] = {}
for _form, _base in BASE_FORM.items():
    _OTHER_FORMS.setdefault(_base, []).append(_form)


def spellings(term: str) -> tuple[str, ...]:
    """Return the letters that a word with this term starts with, in each of its forms."""
    # A stemmer changes at most the last letter of what it keeps: "retry" becomes "retri".
    start = term[:-1] if len(term) > 3 and term[-1] in "ie" else term
    return (start, *_OTHER_FORMS.get(term, ()))


def offsets_of(lowered: str, term: str) -> list[int]:
    """Return the offsets in a lower-case text at which some form of a term may start."""
    found: list[int] = []
    for letters in spellings(term):
        at = lowered.find(letters)
        while at >= 0 and len(found) < _MAX_OFFSETS:
            found.append(at)
            at = lowered.find(letters, at + len(letters))
    return found
