"""Turns a model's answer into notes. Nothing in it is trusted."""

from itertools import combinations
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from indexer.consolidation.duplicates import keeps_facts
from indexer.consolidation.sentences import Wording
from indexer.distillation import prompt
from indexer.distillation.backends.errors import CallFailed
from indexer.distillation.batches import Stretch
from logs import origins
from logs.memory import Memory, derived_id, subject_of
from logs.privacy.redaction import Redactor, redacted_memory


class _Proposal(Struct):
    subject: Annotated[str, Meta(max_length=prompt.SUBJECT_CHARS)]
    content: Annotated[str, Meta(max_length=prompt.CONTENT_CHARS)]
    cites: list[str]
    keywords: list[Annotated[str, Meta(max_length=prompt.KEYWORD_CHARS)]] = []
    supersedes: list[str] = []
    combines: list[str] = []


class Accepted(NamedTuple):
    notes: list[Memory]
    refusals: list[str]
    """Why each of the other notes was refused, in words of our own."""


class _Refused(Exception):
    pass


def accepted(output: Any, stretch: Stretch, redactor: Redactor) -> Accepted:
    """Raises unless the answer has a sound note, or rightly has none."""
    proposals = output.get("notes") if isinstance(output, dict) else None
    if not isinstance(proposals, list):
        raise CallFailed("output", "the model's answer is not a JSON object with a list of notes")
    result = Accepted([], [])
    for proposal in proposals:
        try:
            if len(result.notes) == prompt.MOST_NOTES:
                raise _Refused(f"is over the limit of {prompt.MOST_NOTES}")
            note = _note(msgspec.convert(redactor.deep(proposal), _Proposal), stretch)
            if any(set(note.parents) & set(earlier.parents) for earlier in result.notes):
                raise _Refused("replaces a note that another already replaces")
            result.notes.append(redacted_memory(note, redactor))
        except (msgspec.ValidationError, RecursionError):
            result.refusals.append("has a field that is missing, too long or of the wrong type")
        except _Refused as refusal:
            result.refusals.append(str(refusal))
    if result.refusals and not result.notes:
        raise CallFailed("output", f"the model's answer was rejected: a note {result.refusals[0]}")
    return result


def _note(proposal: _Proposal, stretch: Stretch) -> Memory:
    cited = _shown("m", proposal.cites, stretch.messages)
    combined = _shown("n", proposal.combines, stretch.notes)
    corrected = [note for note in _shown("n", proposal.supersedes, stretch.notes) if note not in combined]
    subject, content = " ".join(proposal.subject.split()), proposal.content.strip()
    if not content:
        raise _Refused("is empty")
    if not cited and (corrected or len(combined) < 2):
        raise _Refused("cites no message")
    # Sessions are not done in the order in which they happened.
    if any(note.occurred_at > stretch.messages[-1].occurred_at for note in corrected):
        raise _Refused("supersedes a note that is newer than the conversation")
    if len(scopes := {note.applies_to for note in combined or corrected}) > 1 and combined:
        raise _Refused("combines notes of different scopes")
    if any(stretch.undone[one.id] & stretch.undone[other.id] for one, other in combinations(combined, 2)):
        raise _Refused("combines notes whose merge was undone")
    wording = Wording(subject, content)
    if not all(keeps_facts(wording, Wording(note.subject, note.content)) for note in combined):
        raise _Refused("drops a fact of a note that it combines")
    sources = [*cited, *combined]
    keywords = [word.strip() for word in proposal.keywords[: prompt.KEYWORDS] if word.strip()]
    return Memory(
        id=derived_id(origins.DISTILLED, content, *(source.id for source in sources)),
        kind="note",
        subject=subject or subject_of(content),
        content=content,
        occurred_at=max(memory.occurred_at for memory in (*sources, *corrected)),
        project=stretch.project,
        applies_to=scopes.pop() if len(scopes) == 1 else "global",
        origin=origins.DISTILLED,
        client=stretch.messages[-1].client,
        session_id=stretch.session_id,
        branch=stretch.messages[-1].branch,
        keywords=list(dict.fromkeys([*keywords, *(word for note in combined for word in note.keywords)])),
        parents=[note.id for note in (*combined, *corrected)],
        sources=[source.id for source in sources],
    )


def _shown(letter: str, labels: list[str], memories: list[Memory]) -> list[Memory]:
    known = prompt.labelled(letter, memories)
    if not known.keys() >= set(labels):
        raise _Refused("names something that the model was not shown")
    return [known[label] for label in dict.fromkeys(labels)]
