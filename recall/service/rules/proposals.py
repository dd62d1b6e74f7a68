"""Proposes as rules the instructions that the user has given in several sessions. No model is called."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from indexer.rules import tables
from logs import teammates
from logs.memory import USER_SCOPE, Memory, derived_id
from logs.similarity import jaccard
from logs.view import ReadView
from recall.service.rules.instructions import Instruction, instructions_in, terms_of

PROMPTS_READ = 20_000
_SESSIONS, _SESSIONS_IF_STANDING = 3, 2
_MOST_IN_A_PROMPT = 6
"""A prompt with more instructions is a plan or a template, and not something that the user had to say again."""
_ALIKE, _ALIKE_IF_CONTAINED = 0.6, 0.5
_GROUPS_COMPARED = 200
_QUOTATIONS = 10

Terms = frozenset[str]


class Quotation(Struct):
    id: str
    """The id of the prompt."""
    session_id: str | None
    project: str
    occurred_at: str
    text: str


class ProposedRule(Struct):
    id: str
    text: str
    """The wording that was used most often."""
    sessions: int
    project: str
    applies_to: str
    """`user` if it was said in several projects, and `global` otherwise."""
    quotations: list[Quotation]
    """One from each of the latest sessions, newest first."""


class Repetition(NamedTuple):
    proposal: ProposedRule
    sentences: list[tuple[str, int]]
    """Every sentence that says it, as the id of its prompt and its number there."""


class _Saying(NamedTuple):
    prompt: Memory
    instruction: Instruction


def repetitions(view: ReadView, project: str | None) -> list[Repetition]:
    """Return what was repeated in a project, or in all, and is neither a rule nor dismissed, commonest first."""
    view.check_project(project)
    dismissed = tables.dismissed(view.db)
    rules = view.pinned_notes(project)
    settled = [terms_of(text) for rule in rules for text in (rule.content, *(i.text for i in _sentences(rule)))]
    # A dismissal holds for the same words in any project, and however old the prompt is.
    for prompt in view.by_ids({key for key, _ in dismissed}):
        settled += [found.terms for found in _sentences(prompt) if (prompt.id, found.number) in dismissed]
    found = []
    for group in _groups(list(_sayings(view, project))):
        needed = _SESSIONS_IF_STANDING if any(saying.instruction.is_standing for saying in group) else _SESSIONS
        if len({saying.prompt.session_id for saying in group}) >= needed:
            wordings = {saying.instruction.terms for saying in group}
            if not any(_say_the_same(terms, other) for terms in wordings for other in settled):
                found.append(_repetition(view, group))
    found.sort(key=lambda each: (each.proposal.sessions, each.proposal.quotations[0].occurred_at), reverse=True)
    return found


def _sentences(memory: Memory) -> list[Instruction]:
    return list(instructions_in(memory.content))


def _sayings(view: ReadView, project: str | None) -> Iterator[_Saying]:
    for prompt in view.by_seq(tables.latest_prompts(view.db, view.folders(project), PROMPTS_READ)).values():
        # A subagent's prompt is the assistant's own words, and so is a plan. A message in chunks was mostly pasted.
        is_typed = not (prompt.thread or prompt.abandoned or prompt.details.keys() & {"chunk", "handoff", "report"})
        if is_typed and not teammates.author_of(prompt) and len(found := _sentences(prompt)) <= _MOST_IN_A_PROMPT:
            yield from (_Saying(prompt, instruction) for instruction in found)


def _groups(sayings: list[_Saying]) -> list[list[_Saying]]:
    """Group the sayings around the commonest wordings. Each is compared with a group's first, so no group drifts."""
    by_terms: dict[Terms, list[_Saying]] = {}
    for saying in sayings:
        by_terms.setdefault(saying.instruction.terms, []).append(saying)
    frequency = Counter(term for terms in by_terms for term in terms)
    groups: dict[Terms, list[_Saying]] = {}
    with_term: dict[str, list[Terms]] = {}
    for terms in sorted(by_terms, key=lambda terms: (-len(by_terms[terms]), len(terms), sorted(terms))):
        # Two sets that share half their terms share one from the rarer half of each.
        rarest = sorted(terms, key=lambda term: (frequency[term], term))[: len(terms) // 2 + 1]
        others = (other for term in rarest for other in with_term.get(term, ())[:_GROUPS_COMPARED])
        first = next((other for other in others if _say_the_same(terms, other)), terms)
        groups.setdefault(first, []).extend(by_terms[terms])
        for term in rarest if first is terms else ():
            with_term.setdefault(term, []).append(terms)
    return list(groups.values())


def _say_the_same(one: Terms, other: Terms) -> bool:
    is_contained = one <= other or other <= one
    return jaccard(one, other) >= (_ALIKE_IF_CONTAINED if is_contained else _ALIKE)


def _repetition(view: ReadView, group: list[_Saying]) -> Repetition:
    group.sort(key=lambda saying: (saying.prompt.occurred_at, saying.prompt.id), reverse=True)
    quotations: dict[str | None, Quotation] = {}
    for prompt, instruction in group:
        project = view.project_path(prompt.project)
        quotation = Quotation(prompt.id, prompt.session_id, project, prompt.occurred_at, instruction.text)
        quotations.setdefault(prompt.session_id, quotation)
    counts = Counter(quotation.text for quotation in quotations.values())
    standing = {instruction.text for _, instruction in group if instruction.is_standing}
    text = max(counts, key=lambda text: (counts[text], text in standing, len(terms_of(text))))
    latest, sentences = list(quotations.values()), [(prompt.id, instruction.number) for prompt, instruction in group]
    proposal = ProposedRule(
        id=sentence_id(*sentences[-1]),
        text=text[0].upper() + text[1:] if text.split()[0].replace("'", "").isalpha() else text,
        sessions=len(quotations),
        project=latest[0].project,
        applies_to=USER_SCOPE if len({quotation.project for quotation in latest}) > 1 else "global",
        quotations=latest[:_QUOTATIONS],
    )
    return Repetition(proposal, sentences)


def sentence_id(prompt_id: str, number: int) -> str:
    """Return the id of a sentence. A proposal goes by that of its earliest, and is found by that of any."""
    return derived_id("sentence", prompt_id, number)
