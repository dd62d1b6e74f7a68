"""Lays out the pinned rules for the brief. Long ones are shortened before any is left out."""

from logs import origins, teammates
from logs.memory import USER_SCOPE, Memory
from recall.hooks.brief import BriefLine, BriefSection
from recall.hooks.render import line_bytes, text_with_subject
from recall.quoting import clip, short_id

_HEADING = "Pinned rules. Unlike the other records here, they stand until they are unpinned, so follow them:"
_SHORTEST_TEXT_BYTES = 50
_SHRINKING = 0.9


def rules_section(rules: list[Memory], max_bytes: int) -> BriefSection:
    """Return the section with its lines shown, in at most `max_bytes`. If not all fit, the latest do."""
    room, text_bytes = max_bytes - line_bytes(_HEADING), max_bytes
    # No more than this could fit, whatever their length.
    latest = rules[-max_bytes // len("- [id 00000000] x") :]
    while _size(lines := [_line(rule, text_bytes) for rule in latest]) > room and text_bytes > _SHORTEST_TEXT_BYTES:
        text_bytes = max(int(text_bytes * _SHRINKING), _SHORTEST_TEXT_BYTES)
    if len(latest) < len(rules) or _size(lines) > room:
        while lines and _size([*lines, _omission(len(rules) - len(lines))]) > room:
            del lines[0]
        lines.append(_omission(len(rules) - len(lines)))
    return BriefSection(_HEADING, lines, shown=lines)


def _line(rule: Memory, text_bytes: int) -> BriefLine:
    facts = [] if rule.applies_to in ("global", USER_SCOPE) else [clip(rule.applies_to, 80)]
    if origins.traits_of(rule.origin).foreign or teammates.author_of(rule):
        facts.append(clip(teammates.label_of(rule), 100))
    facts.append(f"id {short_id(rule.id)}")
    return BriefLine(f"- [{', '.join(facts)}] {clip(text_with_subject(rule), text_bytes)}", (rule.id,))


def _omission(count: int) -> BriefLine:
    return BriefLine(f"- ({count:,} more did not fit. Run `local-recall rules` to read them all.)")


def _size(lines: list[BriefLine]) -> int:
    return sum(line_bytes(line.text) for line in lines)
