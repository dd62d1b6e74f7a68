"""Answers a question with quotations."""

import msgspec

from logs.errors import BadInput
from logs.limits import BYTES_PER_TOKEN
from recall.service.answers import render
from recall.service.answers.results import FEWEST_TOKENS, Answer, AskArguments
from recall.service.caller import Caller
from recall.service.search import EPISODIC
from recall.service.search_arguments import SearchArguments


def ask(caller: Caller, arguments: AskArguments) -> Answer:
    """Return the passages that best answer a question. Rendered as text, they fit in `max_tokens`."""
    # NumPy and Whoosh cost a window nothing until it asks.
    from recall.search.rerank.match import match_of
    from recall.service.answers.packing import Packer
    from recall.service.answers.quotes import choose_quotes
    from recall.service.retrieval import first_stage, request_for, searchable_view

    if arguments.max_tokens < FEWEST_TOKENS:
        raise BadInput(f"max_tokens must be at least {FEWEST_TOKENS}, not {arguments.max_tokens}")
    budget = arguments.max_tokens * BYTES_PER_TOKEN
    request = request_for(caller, SearchArguments(**msgspec.structs.asdict(arguments)), EPISODIC)
    if not request.query.terms:
        warning = "The question has no words to search for."
        return _with_text(Answer(match="none", project=caller.project, warnings=[warning]), budget)
    with searchable_view(caller) as view:
        retrieval, warnings = first_stage(caller, view, request)
        answer = Answer(match=match_of(retrieval), project=caller.project, warnings=warnings)
        if retrieval and answer.match != "none":
            room = budget - render.size_of(*render.opening_lines(answer), render.PREAMBLE)
            answer.sources = choose_quotes(retrieval, Packer(room, caller.project, view.project_path))
            if not answer.sources:
                answer.warnings.append("No passage fits in max_tokens.")
        elif retrieval or not answer.warnings:
            where = "" if arguments.project or view.confined_to else ' in this project. Try project "all"'
            if request.filters.is_narrowed:
                where = " among the memories that pass the filters"
            answer.warnings.append(f"Nothing bears on the question{where}.")
    return _with_text(answer, budget)


def _with_text(answer: Answer, budget: int) -> Answer:
    """Render the answer into its `text`, without the warnings that a very small budget has no room for."""
    answer.text = render.render(answer)
    while answer.warnings and len(answer.text.encode(errors="replace")) > budget:
        answer.warnings.pop()
        answer.text = render.render(answer)
    return answer
