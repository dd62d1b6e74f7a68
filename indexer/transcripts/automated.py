"""Recognises the sessions that memory tools hold with a model, which only repeat other sessions."""

DISTILLATION_MARK = "[local-recall distillation]"
"""The start of our own prompt. A wrapper around the client can have the call recorded, though we ask it not to be."""

# claude-mem shows every step of a session to a second model.
_OBSERVED = "</observed_from_primary_session>"


def is_automated(first_prompt: str) -> bool:
    """Tell, by its first prompt, whether a session that a program started is one of these."""
    return first_prompt.lstrip().startswith(DISTILLATION_MARK) or _OBSERVED in first_prompt
