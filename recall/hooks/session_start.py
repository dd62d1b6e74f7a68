"""The hook that briefs a session when it starts, resumes or has been compacted."""

import logging

from logs import clock
from logs.errors import RecallError, describe
from recall.hooks.brief import BriefSection, fill_sections, sections_of
from recall.hooks.render import bytes_for_lines, line_bytes, wrap_recalled
from recall.hooks.shown_log import COMPACTED, FORKED, ShownLog
from recall.quoting import clip
from recall.service.brief import find_stall, read_brief
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects

_BRIEF_TOKENS = 1000

log = logging.getLogger(__name__)


def session_brief(caller: Caller, session_id: str, source: str) -> str:
    """Return the text for the model. `source` is the client's word for the start: startup, resume, fork or compact."""
    try:
        return _brief(caller, session_id, source)
    except RecallError as error:
        log.warning("no brief: %s", error)
        return wrap_recalled([_stall_notice(caller, str(error))])


def _brief(caller: Caller, session_id: str, source: str) -> str:
    settings = caller.settings()
    if caller.why_not_recorded():
        return ""
    notices = []
    if cause := find_stall(caller):
        notices.append(_stall_notice(caller, cause))
    sections: list[BriefSection] = []
    if settings.episodic_enabled and settings.max_context:
        content = read_brief(caller, session_id, after_compaction=source == "compact")
        if content.folder_notice:
            notices.append(content.folder_notice)
        sections = sections_of(content)
    shown_log = ShownLog(caller.store, session_id)
    if source == "resume":
        already_shown = shown_log.keys()
        for section in sections:
            section.candidates = [line for line in section.candidates if already_shown.isdisjoint(line.keys[:1])]
    fill_sections(sections, bytes_for_lines(_BRIEF_TOKENS) - sum(map(line_bytes, notices)))
    # A hook does not create the store.
    if caller.store.home.is_dir():
        _record_as_shown(shown_log, sections, source)
    return wrap_recalled([*notices, *(line for section in sections for line in section.lines())])


def _record_as_shown(shown_log: ShownLog, sections: list[BriefSection], source: str) -> None:
    """Record what the brief shows, so that the prompt hook does not repeat it, and how the session started."""
    keys = [key for section in sections for line in section.shown for key in line.keys]
    if source == "fork":
        keys.append(FORKED)
    elif source == "compact":
        keys.append(COMPACTED + clock.now())
    try:
        shown_log.claim(keys)
        shown_log.drop_old_sessions()
    except OSError as error:
        log.warning("the brief was not recorded as shown: %s", describe(error))


def _stall_notice(caller: Caller, cause: str) -> str:
    cause = without_other_projects(caller, cause)
    return f"Recording has stalled ({clip(cause, 300)}). The user can run `local-recall doctor`."
