"""Has the leader distill sessions into notes, or lists the model calls that this would take."""

import uuid
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from indexer.distillation import budget
from indexer.distillation.budget import Spending
from indexer.distillation.requests import OFF_MESSAGE, DistillNext, RetryBatches
from logs.errors import BadInput, NotFound
from logs.privacy.policy import Policy
from logs.settings import load_settings
from recall.service import leader_client
from recall.service.caller import Caller


class DistilledNote(Struct):
    id: str
    project: str
    subject: str
    content: str
    sources: list[str]
    parents: list[str]


class Distillation(Struct, omit_defaults=True):
    calls: int
    """How many calls gave an answer that was used. `tokens` is their cost."""
    tokens: int
    notes: list[DistilledNote]
    rejected: int
    """How many more notes the model proposed in those calls."""
    outcome: Literal["finished", "capped", "paused", "failed"]
    """Why the run ended."""
    until: str | None = None
    """When a pause ends."""
    cause: str | None = None
    """Why the last call failed."""


class PlannedCall(Struct):
    session_id: str
    project: str
    messages: int
    notes_shown: int
    tokens: int
    """An estimate of the input."""
    fits_today: bool


class DistillationPlan(Struct, rename={"calls": "stretches"}):
    dry_run: bool
    backend: str
    calls: list[PlannedCall]
    tokens: int
    spent_today: Spending
    daily_cap: Spending

    @property
    def warning(self) -> str | None:
        return OFF_MESSAGE if self.backend == "off" else None


def distill_sessions(
    caller: Caller,
    project: str | None,
    session: str | None = None,
    *,
    retry: bool = False,
    on_call: Callable[[int, int], None] | None = None,
) -> Distillation:
    """Distill the finished sessions of a project, or of all projects for None, until none is left or a call fails.

    `session` names a single session, which need not be finished. `retry` includes the batches that were given up.
    After each call, `on_call` is given its number and how many notes it made.
    """
    if load_settings(caller.store).distill.backend == "off":
        raise BadInput(OFF_MESSAGE)
    answered = []
    with leader_client.leader_present(caller.store) as leader:
        leader.read_sources()
        session_id = _full_session_id(caller, session)
        if retry:
            leader.ask(RetryBatches())
        while True:
            result = leader.ask(DistillNext(str(uuid.uuid4()), project, session_id))
            if result["outcome"] == "distilled":
                answered.append(result)
                if on_call:
                    on_call(len(answered), len(result["notes"]))
            elif result["outcome"] != "overtaken":
                break
    with caller.view() as view:
        notes = [note for call in answered for key in call["notes"] if (note := view.get(key))]
    return Distillation(
        calls=len(answered),
        tokens=sum(call["tokens"] for call in answered),
        notes=[DistilledNote(n.id, n.project, n.subject, n.content, n.sources, n.parents) for n in notes],
        rejected=sum(call["rejected"] for call in answered),
        outcome=result["outcome"],
        until=result.get("until"),
        cause=result.get("cause"),
    )


def plan_distillation(caller: Caller, project: str | None, session: str | None = None) -> DistillationPlan:
    """Return the calls that `distill_sessions` would make. This works while distillation is off."""
    # Choosing related notes loads Whoosh's stemmer, which `distill_sessions` leaves to the leader.
    from indexer.distillation import batches

    settings = load_settings(caller.store)
    with leader_client.leader_present(caller.store) as leader:
        leader.read_sources()
    session_id = _full_session_id(caller, session)
    calls = []
    with caller.view() as view:
        spent = planned = budget.spent_today(view.db)
        fits_today = True
        for batch in batches.waiting(view, Policy(caller.store, settings), project, session_id):
            fits_today = fits_today and planned.allows_call(settings.distill, batch.max_tokens)
            planned = Spending(planned.calls + 1, planned.tokens + batch.max_tokens)
            calls.append(
                PlannedCall(
                    batch.session_id,
                    batch.project,
                    len(batch.messages),
                    len(batch.notes),
                    batch.input_tokens,
                    fits_today,
                )
            )
    return DistillationPlan(
        dry_run=True,
        backend=settings.distill.backend,
        calls=calls,
        tokens=sum(call.tokens for call in calls),
        spent_today=spent,
        daily_cap=Spending(settings.distill.daily_calls, settings.distill.daily_tokens),
    )


def _full_session_id(caller: Caller, key: str | None) -> str | None:
    if key is None:
        return None
    with caller.view() as view:
        try:
            return view.find_session(key).id
        except NotFound as error:
            raise NotFound(f"{error}: `local-recall sessions` lists them") from error
