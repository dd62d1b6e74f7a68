"""Scores the replies that an agent would get, by calling the functions behind the tools."""

import json
import uuid
from itertools import accumulate

import msgspec

from bench.answers.data import squeezed
from recall.hooks.prompt import recall_for
from recall.service.answers.ask import ask
from recall.service.answers.results import AskArguments
from recall.service.search import search
from recall.service.search_arguments import SearchArguments

REPLY_BYTES, EARLY_BYTES = 8000, 2000


def marks_of(item):
    """Return the measures that apply to a query, each as true or false, or as a share."""
    if not item.is_question:
        return _retrieval_marks(item)
    marks = ask_marks(item) | search_marks(item) | hook_marks(item)
    return marks if item.data_set == "questions" else {f"{item.data_set} {name}": mark for name, mark in marks.items()}


def ask_marks(item):
    row = item.row
    answer = ask(item.caller(), AskArguments(row["query"], project="all"))
    reply, is_weak = answer.text, answer.match != "strong"
    assert len(reply.encode()) <= REPLY_BYTES
    if not row["answers"]:
        return {"weak_right": is_weak}
    is_answered = shows(reply, row["answers"])
    early = reply.encode()[:EARLY_BYTES].decode(errors="ignore")
    marks = {"answered": is_answered, f"answered: {row['type']}": is_answered, "early": shows(early, row["answers"])}
    if row.get("stale"):
        marks["misled"] = shows(reply, row["stale"]) and not is_answered
    return marks | ({"weak_wrong": is_weak} if is_answered else {})


def search_marks(item):
    if not item.spans:
        return {}
    results = msgspec.to_builtins(search(item.caller(), SearchArguments(item.row["query"], project="all")).results)
    sizes = accumulate(len(json.dumps(hit, ensure_ascii=False, separators=(",", ":")).encode()) for hit in results)
    fitting = [hit for hit, used in zip(results, sizes, strict=True) if used <= REPLY_BYTES]
    return {"search": any(shows(value, item.spans) for hit in fitting for value in hit.values() if type(value) is str)}


def hook_marks(item):
    recalled = recall_for(item.caller(), item.row["query"], str(uuid.uuid4()))
    # The lines are read without being delivered, which would write to the store's ledger.
    added = "\n".join(recalled.lines.values())
    is_shown = shows(added, item.spans)
    marks = {"hook_precise": is_shown} if added else {}
    if item.row.get("stale"):
        marks["hook_misled"] = shows(added, item.row["stale"]) and not is_shown
    return marks | ({"hook_answers": is_shown} if item.spans else {})


def _retrieval_marks(item):
    row = item.row
    arguments = SearchArguments(row["query"], project=row.get("project", "all"), limit=50 if item.spans else 10)
    results = msgspec.to_builtins(search(item.caller(), arguments).results)
    is_right = [hit["session_id"] in row["sessions"] for hit in results]
    marks = {"hit@1": any(is_right[:1]), "hit@10": any(is_right[:10])}
    if item.spans:
        shown = squeezed(" ".join(hit["content"] for hit in results))[:REPLY_BYTES]
        marks["evidence"] = sum(span in shown for span in item.spans) / len(item.spans)
    return {f"{item.data_set} {name}": mark for name, mark in marks.items()}


def shows(reply, spans):
    text = squeezed(reply.replace("&lt;", "<"))
    return any(squeezed(span) in text for span in spans)
