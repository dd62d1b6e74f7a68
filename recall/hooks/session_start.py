"""What a session is told when it starts, resumes or has been compacted."""

import logging

from leader.stamp import holder
from logs import clock
from logs.db.connection import snapshot
from logs.errors import RecallError, describe
from recall.hooks.already_shown import COMPACTED, FORKED
from recall.hooks.brief import Brief, Section, fill
from recall.hooks.render import clipped, fenced, room_in, size_of
from recall.hooks.shown_log import Ledger
from recall.service.caller import Caller
from recall.service.confinement import visible_part
from recall.service.shared_folder import folder_notice
from recall.service.status import leader_problems

_BRIEF_TOKENS = 1000

log = logging.getLogger(__name__)


def session_brief(caller: Caller, session_id: str, source: str) -> str:
    try:
        return _brief(caller, session_id, source)
    except RecallError as error:
        log.warning("no brief: %s", error)
        return fenced([_stall_notice(caller, str(error))])


def _brief(caller: Caller, session_id: str, source: str) -> str:
    settings = caller.settings()
    if caller.why_not_recorded():
        return ""
    problems = leader_problems(caller.store, holder(caller.store.home))
    notices = [_stall_notice(caller, problem.problem) for problem in problems[:1]]
    ledger = Ledger(caller.store, session_id)
    sections: list[Section] = []
    if settings.episodic_enabled and settings.max_context:
        pending = caller.inbox.look()
        with snapshot(caller.store) as db:
            notices += filter(None, [folder_notice(caller, db)])
            brief = Brief(db, pending, caller.project, session_id)
            history = brief.before_compaction() if source == "compact" else [brief.last_sessions()]
            sections = [brief.lost(), brief.notes(), *history]
    if source == "resume":
        given = ledger.keys()
        for section in sections:
            section.entries = [entry for entry in section.entries if given.isdisjoint(entry.keys[:1])]
    fill(sections, room_in(_BRIEF_TOKENS) - sum(map(size_of, notices)))
    marks = {"fork": [FORKED], "compact": [COMPACTED + clock.now()]}.get(source, [])
    if caller.store.home.is_dir():
        try:
            ledger.claim([*marks, *(key for section in sections for entry in section.shown for key in entry.keys)])
            ledger.drop_old_sessions()
        except OSError as error:
            log.warning("the brief was not noted as given: %s", describe(error))
    return fenced([*notices, *(line for section in sections for line in section.lines())])


def _stall_notice(caller: Caller, cause: str) -> str:
    cause = visible_part(caller, cause)
    return f"Recording has stalled ({clipped(cause, 300)}). The user can run `local-recall doctor`."
