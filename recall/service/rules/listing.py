"""Lists the rules in force, and those that are proposed."""

from msgspec import Struct

from logs import teammates
from logs.memory import USER_FOLDER, Memory
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.rules.proposals import ProposedRule, repetitions

_TOPIC_BYTES = 4000
_PROPOSALS_LISTED = 30


class PinnedRule(Struct):
    id: str
    subject: str
    content: str
    applies_to: str
    project: str | None
    """None if it applies to the user."""
    occurred_at: str
    topic: str | None
    source: str
    """Where its text came from."""
    changed_by: str | None
    """The id of a later version that someone else wrote. It is no part of the rule unless it is pinned too."""


class RuleList(Struct):
    rules: list[PinnedRule]
    proposed: list[ProposedRule]
    more_proposed: int
    """How many more proposals there are. They are listed once others are pinned or dismissed."""


def list_rules(caller: Caller, project: str | None) -> RuleList:
    """Return the rules of a project, or of `all`, oldest first, with the instructions that the user keeps repeating."""
    scope = caller.resolve_project(project)
    with caller.view() as view:
        rules = [as_rule(view, note) for note in view.pinned_notes(scope, _TOPIC_BYTES)]
        proposed = [found.proposal for found in repetitions(view, scope)]
    return RuleList(rules, proposed[:_PROPOSALS_LISTED], max(len(proposed) - _PROPOSALS_LISTED, 0))


def as_rule(view: ReadView, note: Memory) -> PinnedRule:
    return PinnedRule(
        id=note.id,
        subject=note.subject,
        content=note.content,
        applies_to=note.applies_to,
        project=None if note.project == USER_FOLDER else view.project_path(note.project),
        occurred_at=note.occurred_at,
        topic=note.topic,
        source=teammates.label_of(note),
        changed_by=note.superseded_by,
    )
