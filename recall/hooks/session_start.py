"""The hook that briefs a session when it starts, resumes or has been compacted."""

import logging

from logs.errors import RecallError
from recall.hooks.brief import fill_sections, sections_of
from recall.hooks.render import bytes_for_lines, line_bytes, wrap_recalled
from recall.hooks.rules import rules_section
from recall.quoting import clip
from recall.service.brief import read_brief, record_brief
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects

_BRIEF_TOKENS = 1000
_RULES_SHARE = 0.8
_STRANDED_NOTICE = (
    "Claude Code has left this project's MEMORY.md under the folder's old name, and no longer loads it. "
    "Tell the user that `local-recall projects restore` brings it back."
)

log = logging.getLogger(__name__)


def session_brief(caller: Caller, session_id: str, source: str) -> str:
    """Return the text for the model. `source` is the client's word for the start: startup, resume, fork or compact."""
    try:
        return _brief(caller, session_id, source)
    except RecallError as error:
        log.warning("no brief: %s", error)
        return wrap_recalled([_stall_notice(caller, str(error))])


def _brief(caller: Caller, session_id: str, source: str) -> str:
    if (content := read_brief(caller, session_id, source)) is None:
        return ""
    notices = []
    if content.stall:
        notices.append(_stall_notice(caller, content.stall))
    if content.folder_notice:
        notices.append(content.folder_notice)
    if content.upgrade_notice:
        notices.append(content.upgrade_notice)
    if content.has_stranded_memory:
        notices.append(_STRANDED_NOTICE)
    room = bytes_for_lines(_BRIEF_TOKENS) - sum(map(line_bytes, notices))
    rules, sections = rules_section(content.rules, int(room * _RULES_SHARE)), sections_of(content)
    fill_sections(sections, room - rules.size())
    sections.insert(0, rules)
    shown = [key for section in sections for line in section.shown for key in line.keys]
    record_brief(caller, session_id, source, shown)
    return wrap_recalled([*notices, *(line for section in sections for line in section.lines())])


def _stall_notice(caller: Caller, cause: str) -> str:
    cause = without_other_projects(caller, cause)
    return f"Recording has stalled ({clip(cause, 300)}). The user can run `local-recall doctor`."
