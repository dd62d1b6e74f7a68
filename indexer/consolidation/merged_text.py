"""Writes the note that stands for several. It only copies: no word is changed, and only repeats are left out."""

from collections.abc import Sequence

from indexer.consolidation.english import EMPHASIS
from indexer.consolidation.sentences import Sentence, Wording
from logs import origins
from logs.memory import Memory, derived_id

_ADDED = "Also noted:"


def merged(originals: Sequence[Memory]) -> Memory:
    """The same originals give the same note, in whatever order they come."""
    newest_first = sorted(originals, key=lambda note: (note.occurred_at, note.id), reverse=True)
    wordings = {text: Wording(*text) for text in dict.fromkeys((note.subject, note.content) for note in newest_first)}
    subject, content = fullest = max(wordings, key=lambda text: len(wordings[text].substance))
    kept = list(wordings[fullest].sentences)
    already = len(kept)
    said = {sentence.words for sentence in kept}
    for wording in wordings.values():
        for sentence in wording.sentences:
            if sentence.words not in said and not any(_says(whole, sentence) for whole in kept):
                kept.append(sentence)
                said.add(sentence.words)
    known = wordings[fullest].title.substance.union(*(sentence.substance for sentence in kept))
    for wording in wordings.values():
        if wording.title.substance - known:
            kept.append(wording.title)
            known |= wording.title.substance
    if added := [s.text if s.text.startswith("```") else f"- {s.text}" for s in kept[already:]]:
        content = "\n".join((content.rstrip(), "", _ADDED, *added))
    newest, ids = newest_first[0], [note.id for note in newest_first]
    return Memory(
        id=derived_id(origins.MERGED, *sorted(ids)),
        kind="note",
        subject=subject,
        content=content,
        occurred_at=newest.occurred_at,
        project=newest.project,
        applies_to=newest.applies_to,
        origin=origins.MERGED,
        client=newest.client,
        session_id=newest.session_id,
        confidence=max((note.confidence for note in originals if note.confidence is not None), default=None),
        keywords=list(dict.fromkeys(word for note in newest_first for word in note.keywords)),
        files=list(dict.fromkeys(path for note in newest_first for path in note.files)),
        parents=ids,
        sources=list(ids),
    )


def _says(whole: Sentence, part: Sentence) -> bool:
    """Whether `whole` has every word of `part` in order, and nothing more that could make it a narrower claim."""
    remaining = iter(whole.words)
    return whole.substance - part.substance <= EMPHASIS and all(word in remaining for word in part.words)
