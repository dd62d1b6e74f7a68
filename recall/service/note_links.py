"""Works out which notes a new one corrects, and in which folder of its project it belongs."""

from logs.db import corrections, shared_notes
from logs.errors import BadInput, StoreDamaged, StoreUnavailable
from logs.inbox.requests import Create
from logs.memory import USER_FOLDER, USER_SCOPE, Memory
from logs.view import ReadView
from recall.service.caller import Caller


def link_corrections(caller: Caller, request: Create, keys: list[str]) -> list[str]:
    """Put the full ids of the corrected notes in the request, and return what the leader will warn of."""
    with caller.view() as view:
        try:
            request.supersedes = [view.find(key).id for key in keys]
        except BadInput as error:
            raise BadInput(f"supersedes: {error}") from error
        lookup = view.queued.lookup
        _place_correction(view, request.note, [view.find(key) for key in request.supersedes])
        targets = [corrections.target_of(lookup, named_id, request.note) for named_id in request.supersedes]
        for target in targets:
            view.check_project(None if target.note.project == USER_FOLDER else target.note.project)
    if len({target.note.topic for target in targets if target.is_addition}) > 1:
        raise BadInput("supersedes names earlier versions of different topics: correct each in its own topic")
    return [target.warning for target in targets if target.warning]


def _place_correction(view: ReadView, correction: Memory, corrected: list[Memory]) -> None:
    """Keep a correction with what it corrects, if that applies to the user or is a topic in another of its folders."""
    folders = view.folders(correction.project) or []
    for note in corrected:
        # Otherwise a correction that names no scope would leave the other projects, and could be shared.
        if note.project == USER_FOLDER and correction.applies_to == "global":
            correction.project, correction.applies_to = USER_FOLDER, USER_SCOPE
            return
        if note.topic and correction.topic in (None, note.topic) and note.project in folders:
            correction.project = note.project
            return


def folders_with_common_topics(caller: Caller) -> list[str]:
    """Return the project's other folders whose topics the caller continues. A folder that shares keeps its own."""
    try:
        with caller.view() as view:
            private = [f for f in view.folders(caller.project) or [] if not shared_notes.is_sharing(view.db, f)]
    except (StoreUnavailable, StoreDamaged):
        # A database that cannot be read is no reason to refuse a save.
        return []
    return private[1:] if caller.project in private else []
