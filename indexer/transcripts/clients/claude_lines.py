"""What every line of a Claude Code transcript has, and the kinds of line that are known to hold no conversation."""

from collections.abc import Iterable, Iterator

from indexer.transcripts.events import (
    Abandoned,
    Acted,
    Edited,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    Where,
)
from indexer.transcripts.unknown_kinds import known_kinds

BOOKKEEPING_TYPES = known_kinds(
    "agent-color agent-name agent-setting api-request api-request-blob api-request-route api-request-shape "
    "atis-latch attribution-snapshot bridge-session call-started content-replacement cost-state file-history-delta "
    "file-history-snapshot last-prompt mode permission-mode progress tag tools-used"
)
BOOKKEEPING_SUBTYPES = known_kinds(
    "agents_killed api_error bridge_status compact_boundary informational local_command microcompact_boundary "
    "scheduled_task_fire stop_hook_summary turn_duration"
)
INJECTED_ATTACHMENTS = known_kinds(
    "agent_listing_delta auto_mode auto_mode_exit command_permissions compact_file_reference date date_change "
    "deferred_tools_delta deferred_tools_record diagnostics directory environment goal_status "
    "hook_additional_context hook_blocking_error hook_cancelled hook_non_blocking_error hook_success "
    "hook_system_message invoked_skills max_turns_reached mcp_instructions_delta model opened_file_in_ide "
    "output_style plan_file_reference plan_mode plan_mode_exit plan_mode_reentry prompt_snapshot "
    "remote_session_change selected_lines_in_ide session_context silent_turn_reminder skill_listing task_reminder "
    "todo_reminder ultra_effort_enter"
)


def where_of(record: JsonObject, context: ReadingContext) -> Where:
    state = context.state
    if cwd := record.get("cwd"):
        context.set_label("cwd", str(cwd))
    if timestamp := record.get("timestamp"):
        state["timestamp"] = str(timestamp)
    thread = str(record.get("agentId") or "subagent") if record.get("isSidechain") else ""
    session_id = str(record.get("sessionId") or context.path.stem)
    branch = str(record["gitBranch"]) if record.get("gitBranch") else None
    return Where(session_id, thread, context.labels.get("cwd", ""), branch, state.get("timestamp", ""))


def key_of(record: JsonObject, where: Where, context: ReadingContext) -> str:
    return str(record.get("uuid") or f"{where.session_id} {where.thread} {context.offset}")


def blocks_of(record: JsonObject) -> list[JsonObject]:
    content = record["message"]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def shared_with_original(events: Iterable[Event], record: JsonObject) -> Iterable[Event]:
    """Give the events of a line the keys that they have in the original, if a fork copied it under a new id."""
    if "forkedFrom" not in record or not isinstance(record["forkedFrom"], dict):
        return events
    own, original = record.get("uuid"), record["forkedFrom"].get("messageUuid")
    return _with_shared_keys(events, str(own), str(original)) if own and original and own != original else events


def _with_shared_keys(events: Iterable[Event], own: str, original: str) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Said | Ran | Edited | Acted) and event.key.partition(" ")[0] == own:
            yield event._replace(shared_key=original + event.key.removeprefix(own))
        elif isinstance(event, Abandoned):
            yield event._replace(keys=[*event.keys, *(key.replace(own, original) for key in event.keys)])
        else:
            yield event
