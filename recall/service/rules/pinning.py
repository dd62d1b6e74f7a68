"""Pins a note or a proposal, and takes a pin away or dismisses a proposal."""

from msgspec import Struct

from indexer.rules.requests import DismissSentences, SetPin
from logs import origins
from logs.errors import BadInput, NotFound
from logs.memory import USER_SCOPE, Memory
from logs.view import SHORTEST_ID
from recall.service.caller import Caller
from recall.service.leader_client import leader_present
from recall.service.notes import Author, NoteArguments, submit_note
from recall.service.rules.proposals import Repetition, repetitions, sentence_id


class RuleChange(Struct):
    id: str
    """The id of the note, or of the proposal that was dismissed."""
    text: str
    message: str


def pin_rule(
    caller: Caller,
    key: str,
    author: Author,
    *,
    project: str | None = None,
    text: str | None = None,
    user: bool | None = None,
) -> RuleChange:
    """Pin the note or the proposal that has this id, or one that starts so. `project` is that of the list it was in.

    A proposal is saved as a note: with `text` for its wording if that is given, and for all projects if `user`.
    """
    found = _find(caller, key, project)
    if isinstance(found, Repetition):
        return _pin_proposal(caller, found, author, text, user)
    if text is not None or user:
        raise BadInput(f"{found.id} is a note already, so reword it or widen it with `add --pinned --supersedes`")
    if not origins.traits_of(found.origin).in_brief:
        raise BadInput(f"{found.id} is part of a knowledge graph: save its text with `add --pinned` instead")
    if found.state not in ("current", "superseded") or (found.state == "superseded" and not _is_rule(caller, found)):
        successor = f": pin {found.superseded_by}, which took its place" if found.superseded_by else ""
        raise BadInput(f"{found.id} is not a current note{successor}")
    with leader_present(caller.store) as leader:
        leader.ask(SetPin(found.id, pinned=True))
    return RuleChange(found.id, found.content, _pinned_message(found.applies_to))


def dismiss_rule(caller: Caller, key: str, *, project: str | None = None) -> RuleChange:
    """Take the pin from a note, which stays as a plain one, or stop proposing an instruction."""
    found = _find(caller, key, project)
    if isinstance(found, Memory) and not _is_rule(caller, found):
        raise BadInput(f"{found.id} is not pinned: `local-recall rules` lists the notes that are")
    with leader_present(caller.store) as leader:
        if isinstance(found, Memory):
            leader.ask(SetPin(found.id, pinned=False))
            return RuleChange(found.id, found.content, "Unpinned. The note stays, and searches still find it.")
        leader.ask(DismissSentences(found.sentences))
    return RuleChange(found.proposal.id, found.proposal.text, "Dismissed. It will not be proposed again.")


def _pin_proposal(caller: Caller, found: Repetition, author: Author, text: str | None, user: bool | None) -> RuleChange:
    proposal = found.proposal
    scope = proposal.applies_to if user is None else USER_SCOPE if user else "global"
    arguments = NoteArguments("", proposal.text if text is None else text, applies_to=scope, pinned=True)
    with leader_present(caller.store) as leader:
        saved = submit_note(Caller(caller.store, proposal.project), arguments, author).result()
        # A rule in other words would not keep the sentences from being proposed again.
        leader.ask(DismissSentences(found.sentences if text not in (None, proposal.text) else []))
    with caller.view() as view:
        return RuleChange(saved.id, view.find(saved.id).content, _pinned_message(scope))


def _pinned_message(applies_to: str) -> str:
    where = "any of your projects" if applies_to == USER_SCOPE else "its project"
    return f"Pinned. Agents get it at the start of every session in {where}."


def _is_rule(caller: Caller, note: Memory) -> bool:
    with caller.view() as view:
        return view.is_pinned(note)


def _find(caller: Caller, key: str, project: str | None) -> Memory | Repetition:
    key, scope = key.strip(), caller.resolve_project(project)
    with caller.view() as view:
        try:
            memory = view.find(key)
        except NotFound as error:
            if len(key) < SHORTEST_ID:
                raise
            for within in dict.fromkeys([scope, None]):
                matches = [found for found in repetitions(view, within) if _has_id(found, key.lower())]
                if len(matches) > 1:
                    choices = "; ".join(f"{found.proposal.id} ({found.proposal.text[:40]!r})" for found in matches)
                    raise BadInput(f"several proposals have an id that starts with {key}: {choices}") from error
                if matches:
                    return matches[0]
            raise NotFound(f"{error}, nor does any proposal: `local-recall rules` lists the choices") from error
    if memory.kind != "note":
        raise BadInput(f"{memory.id} is a {memory.kind}, and only a note can be pinned: save one with `add --pinned`")
    return memory


def _has_id(found: Repetition, start: str) -> bool:
    return any(sentence_id(*sentence).startswith(start) for sentence in found.sentences)
