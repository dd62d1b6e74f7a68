"""Turns a model's answer into notes. Nothing in it is trusted."""

from itertools import combinations
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from indexer.consolidation.duplicates import keeps_facts
from indexer.consolidation.sentences import ParsedNote
from indexer.distillation import prompt
from indexer.distillation.backends.errors import CallFailed
from indexer.distillation.batches import Batch
from logs import origins
from logs.memory import Memory, derived_id, subject_of
from logs.privacy.redaction import Redactor, redacted_memory


class _ProposedNote(Struct):
    subject: Annotated[str, Meta(max_length=prompt.MAX_SUBJECT_CHARS)]
    content: Annotated[str, Meta(max_length=prompt.MAX_CONTENT_CHARS)]
    cites: list[str]
    keywords: list[Annotated[str, Meta(max_length=prompt.MAX_KEYWORD_CHARS)]] = []
    supersedes: list[str] = []
    combines: list[str] = []


class ValidatedAnswer(NamedTuple):
    notes: list[Memory]
    rejections: list[str]
    """Why each of the other notes was rejected. These never quote the model."""


class _NoteRejected(Exception):
    """Its message completes the sentence "a note ..."."""


def validate(output: Any, batch: Batch, redactor: Redactor) -> ValidatedAnswer:
    """Return the valid notes in a model's output. Raises `CallFailed` if it is malformed, or all its notes are."""
    proposals = output.get("notes") if isinstance(output, dict) else None
    if not isinstance(proposals, list):
        raise CallFailed("output", "the model's answer is not a JSON object with a list of notes")
    answer = ValidatedAnswer([], [])
    for proposal in proposals:
        try:
            if len(answer.notes) == prompt.MAX_NOTES:
                raise _NoteRejected(f"is over the limit of {prompt.MAX_NOTES}")
            note = _note(msgspec.convert(redactor.deep(proposal), _ProposedNote), batch)
            if any(set(note.parents) & set(earlier.parents) for earlier in answer.notes):
                raise _NoteRejected("replaces a note that another already replaces")
            answer.notes.append(redacted_memory(note, redactor))
        except (msgspec.ValidationError, RecursionError):
            answer.rejections.append("has a field that is missing, too long or of the wrong type")
        except _NoteRejected as rejection:
            answer.rejections.append(str(rejection))
    if answer.rejections and not answer.notes:
        raise CallFailed("output", f"the model's answer was rejected: a note {answer.rejections[0]}")
    return answer


def _note(proposal: _ProposedNote, batch: Batch) -> Memory:
    cited = _resolve_labels("m", proposal.cites, batch.messages)
    combined = _resolve_labels("n", proposal.combines, batch.notes)
    corrected = [note for note in _resolve_labels("n", proposal.supersedes, batch.notes) if note not in combined]
    subject, content = " ".join(proposal.subject.split()), proposal.content.strip()
    if not content:
        raise _NoteRejected("is empty")
    if not cited and (corrected or len(combined) < 2):
        raise _NoteRejected("cites no message")
    # Sessions are not done in the order in which they happened.
    if any(note.occurred_at > batch.messages[-1].occurred_at for note in corrected):
        raise _NoteRejected("supersedes a note that is newer than the conversation")
    scopes = {note.applies_to for note in combined or corrected}
    if combined and len(scopes) > 1:
        raise _NoteRejected("combines notes of different scopes")
    if any(batch.undone_merges[one.id] & batch.undone_merges[other.id] for one, other in combinations(combined, 2)):
        raise _NoteRejected("combines notes whose merge was undone")
    parsed = ParsedNote(subject, content)
    if not all(keeps_facts(parsed, ParsedNote(note.subject, note.content)) for note in combined):
        raise _NoteRejected("drops a fact of a note that it combines")
    sources = [*cited, *combined]
    keywords = [word.strip() for word in proposal.keywords[: prompt.MAX_KEYWORDS] if word.strip()]
    return Memory(
        id=derived_id(origins.DISTILLED, content, *(source.id for source in sources)),
        kind="note",
        subject=subject or subject_of(content),
        content=content,
        occurred_at=max(memory.occurred_at for memory in (*sources, *corrected)),
        project=batch.project,
        applies_to=scopes.pop() if len(scopes) == 1 else "global",
        origin=origins.DISTILLED,
        client=batch.messages[-1].client,
        session_id=batch.session_id,
        branch=batch.messages[-1].branch,
        keywords=list(dict.fromkeys([*keywords, *(word for note in combined for word in note.keywords)])),
        parents=[note.id for note in (*combined, *corrected)],
        sources=[source.id for source in sources],
    )


def _resolve_labels(letter: str, labels: list[str], memories: list[Memory]) -> list[Memory]:
    known = prompt.by_label(letter, memories)
    if not known.keys() >= set(labels):
        raise _NoteRejected("names something that the model was not shown")
    return [known[label] for label in dict.fromkeys(labels)]
