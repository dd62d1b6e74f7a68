"""Finds secrets that only a file's layout reveals: YAML blocks, Kubernetes Secrets, `.pgpass`, Go's MySQL addresses."""

from collections.abc import Iterator

from logs.privacy import names
from logs.privacy.names import SecretKind
from logs.privacy.scanning import Span, compiled, positions
from logs.privacy.values import is_given, is_location, is_random, is_sentence

_LONGEST_LINE = 200
_BLOCK_HEADER = r"""(?P<indent>[ -]{0,80}+)["']?(?P<name>[\w.-]{1,80}+)["']?: [|>][+-]?[ \t\r]{0,40}+\n"""
_LINE = r"(?P<indent> {0,200}+)(?P<content>[^\r\n]*+)\r?\n?"
_SECRET_DATA = r"[ \t]{0,80}+(?:data|stringData):[ \t\r]{0,40}+$"
_ENTRY = r"""[\w.-]{1,100}+: {1,40}+["']?(?P<secret>[^\s"'|>][^"']{0,8000}?)["']?\Z"""
_LINES_TO_DATA = 30
# Each is searched for in the part of a line around its trigger.
_LINE_FORMATS = {
    ":5432:": r"(?<!\S)[\w.*-]{1,100}+:5432:[\w*-]{1,64}+:[\w.*@-]{1,64}+:(?P<secret>[^\s\"'`]++)",
    "tcp": r"(?<![\w.-])[\w.-]{1,64}+:(?P<secret>[^\s\"'`]{1,100}?)@tcp\(",
}
TRIGGERS = frozenset((": |", ": >", "secret", *_LINE_FORMATS))


def spans(text: str, lowered: str, triggers: set[str]) -> Iterator[Span]:
    for trigger in triggers:
        if trigger in _LINE_FORMATS:
            yield from _around(text, trigger, _LINE_FORMATS[trigger])
        elif trigger == "secret":
            yield from _kubernetes_secrets(text)
        else:
            yield from _block_scalars(text, trigger)


def _block_scalars(text: str, trigger: str) -> Iterator[Span]:
    """Yield each line of the block under a header such as `password: |`."""
    done = 0
    for position in positions(trigger, text):
        if position < done:
            continue
        reach = max(position - _LONGEST_LINE, 0)
        header = compiled(_BLOCK_HEADER).match(text, max(text.rfind("\n", reach, position) + 1, reach))
        if not header or not (name := names.parse(header["name"])) or not name.is_exact:
            continue
        for start, done in _indented_lines(text, header.end(), len(header["indent"])):
            line = text[start:done]
            is_named = name.kind in (SecretKind.PASSWORD, SecretKind.TOKEN)
            if is_given(line) and not is_location(line) and (is_random(line) or (is_named and not is_sentence(line))):
                yield start, done


def _kubernetes_secrets(text: str) -> Iterator[Span]:
    """Yield every value under the `data` or `stringData` that follows `kind: Secret`."""
    position = 0
    while (position := text.find("kind: Secret", position)) >= 0:
        for _ in range(_LINES_TO_DATA):
            line = compiled(_LINE).match(text, position)
            assert line
            position = line.end()
            if compiled(_SECRET_DATA).match(line["content"]):
                for start, end in _indented_lines(text, position, len(line["indent"])):
                    position = end
                    if (entry := compiled(_ENTRY).match(text, start, end)) and is_given(entry["secret"]):
                        yield entry.span("secret")
            elif line["content"].startswith("---") or position == len(text):
                break


def _indented_lines(text: str, position: int, depth: int) -> Iterator[Span]:
    """Yield the content of each line from the position on, for as long as it is indented by more than `depth`."""
    while (line := compiled(_LINE).match(text, position)) and len(line["indent"]) > depth:
        yield line.span("content")
        position = line.end()


def _around(text: str, trigger: str, pattern: str) -> Iterator[Span]:
    for position in positions(trigger, text):
        reach = max(position - _LONGEST_LINE // 2, 0)
        start = max(text.rfind("\n", reach, position) + 1, text.rfind(trigger, reach, position) + 1, reach)
        end = text.find(trigger, position + 1, position + _LONGEST_LINE)
        match = compiled(pattern).search(text, start, end if end >= 0 else position + _LONGEST_LINE)
        if match and is_given(match["secret"]):
            yield match.span("secret")
