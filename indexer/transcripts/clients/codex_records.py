"""The kinds of record in a Codex rollout that are known to hold no conversation, or to repeat it."""

from indexer.transcripts.unknown_kinds import known_kinds

LINES = known_kinds(
    "inter_agent_communication inter_agent_communication_metadata session_meta token_usage_record turn_context "
    "world_state"
)
RESPONSE_ITEMS = known_kinds(
    "additional_tools agent_message compaction context_compaction ghost_snapshot image_generation_call "
    "tool_search_call tool_search_output"
)
EVENTS = known_kinds(
    "agent_message agent_reasoning agent_reasoning_raw_content collab_agent_interaction_end collab_agent_spawn_end "
    "collab_close_end collab_resume_end collab_waiting_end context_compacted dynamic_tool_call_request "
    "dynamic_tool_call_response entered_review_mode error exec_command_end exited_review_mode guardian_assessment "
    "image_generation_end mcp_tool_call_end patch_apply_end sub_agent_activity task_complete task_started "
    "thread_goal_updated thread_rolled_back thread_settings_applied token_count turn_aborted undo_completed "
    "user_message view_image_tool_call"
)
COMPLETED_ITEMS = known_kinds(
    "AgentMessage CollabAgentToolCall CommandExecution ContextCompaction DynamicToolCall EnteredReviewMode "
    "ExitedReviewMode Extension FileChange HookPrompt ImageGeneration ImageView McpToolCall Plan Reasoning "
    "SubAgentActivity UserMessage"
)
