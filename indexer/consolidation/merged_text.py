"""Writes the note that stands for several. It only copies: no word is changed, and only repeats are left out."""

from collections.abc import Sequence

from indexer.consolidation.english import EMPHASIS
from indexer.consolidation.sentences import ParsedNote, Sentence
from logs import origins
from logs.memory import Memory, derived_id
from logs.teammates import AUTHOR, AUTHOR_SEPARATOR, author_of

_ADDITIONS_HEADING = "Also noted:"


def merged_note(originals: Sequence[Memory]) -> Memory:
    """Return the fullest original with what the others add. The order in which they are given does not matter."""
    newest_first = sorted(originals, key=lambda note: (note.occurred_at, note.id), reverse=True)
    texts = {text: ParsedNote(*text) for text in dict.fromkeys((note.subject, note.content) for note in newest_first)}
    subject, content = fullest = max(texts, key=lambda text: len(texts[text].content_words))
    kept = list(texts[fullest].sentences)
    own_count = len(kept)
    kept_words = {sentence.words for sentence in kept}
    for parsed in texts.values():
        for sentence in parsed.sentences:
            if sentence.words not in kept_words and not any(_implies(whole, sentence) for whole in kept):
                kept.append(sentence)
                kept_words.add(sentence.words)
    known = texts[fullest].title.content_words.union(*(sentence.content_words for sentence in kept))
    for parsed in texts.values():
        if parsed.title.content_words - known:
            kept.append(parsed.title)
            known |= parsed.title.content_words
    if added := [s.text if s.text.startswith("```") else f"- {s.text}" for s in kept[own_count:]]:
        content = "\n".join((content.rstrip(), "", _ADDITIONS_HEADING, *added))
    newest, ids = newest_first[0], [note.id for note in newest_first]
    teammates = AUTHOR_SEPARATOR.join(sorted({author for note in originals if (author := author_of(note))}))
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
        details={AUTHOR: teammates} if teammates else {},
    )


def _implies(whole: Sentence, part: Sentence) -> bool:
    """Tell whether `whole` has every word of `part` in order, and nothing more that could narrow the claim."""
    remaining = iter(whole.words)
    return whole.content_words - part.content_words <= EMPHASIS and all(word in remaining for word in part.words)
