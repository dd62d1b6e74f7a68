"""The English words that improve cards. In another language, every word counts as specific and no cue is found."""

import re

_PLEASANT_WORDS = "hi hello hey thanks thank thx ty you cheers bye exit quit great good nice cool perfect ok okay"
_PLEASANTRIES = frozenset(_PLEASANT_WORDS.split())
_FUNCTION_WORDS = (
    "a an the this that these those it its i we me my us our your he they them and or but so then if as of to in on at "
    "for from with by about into up out is are was were be been am do does did have has had can could would should "
    "will shall may not no all any some both there here what which how now again also just still too very more please "
    "pls yes yeah yep sure fine right well s t d m re ll ve let lets want need like"
)
_STEERING_WORDS = (
    "go ahead continue proceed resume keep going next try retry take look see check review read make get start done "
    "finish implement execute apply follow following below above plan task work thing everything help fix address "
    "change changes current latest last staged uncommitted code diff branch commit commits committed push pushed ship "
    "pr open create repo project session conversation chat clean tree working welcome sounds looks lgtm "
    "primary request intent summary context background overview goal objective problem instructions description"
)
_UNSPECIFIC = _PLEASANTRIES.union(_FUNCTION_WORDS.split(), _STEERING_WORDS.split())
# Scripts that are written without spaces count a word for every two characters.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W_\u0e00-\u0eff\u3040-\u9fff]+")
_CHARS_JUDGED = 300
_MAX_NARRATION_CHARS = 600

COURTESY = re.compile(
    r"(?:(?:hi|hello|hey|ok|okay|so|now|yes|yeah|please|(?:can|could|would) (?:you|we)|let['’]?s"
    r"|i(?: want| need| would like|['’]d like)(?: you)? to)\b[,!. ]+)+",
    re.IGNORECASE,
)
"""What a request opens with before it says what is wanted."""
AGREEMENT = re.compile(r"(?:yes|yeah|yep|sure|ok|okay|go ahead|do it|both|let['’]?s do)\b", re.IGNORECASE)
STOCK_TITLE = re.compile(r"(?:new (?:session|chat|conversation)|untitled)\b(?! *[^\W\d])", re.IGNORECASE)
PLAN_LABEL = re.compile(r"(?:\w+ )?plan *[:—–-] +", re.IGNORECASE)
OFFER = re.compile(r"if you(?:['’]d)? (?:want|like|prefer)|let me know|say the word|happy to", re.IGNORECASE)
FILLER = re.compile(
    r"(?:here(?:['’]s| is| are) (?:the|a|my|what|where|how)|(?:now i|i now|i) have (?:a|the) (?:\w+ )?picture"
    r"|(?:now i|i now|i) have (?:enough|everything)|(?:sure\W+)?let me(?! know))\b[^`\d:—]{0,60}[.:]",
    re.IGNORECASE,
)
"""A sentence that only announces what follows it."""
NEXT_STEP = re.compile(r"next(?: step| action)?\b", re.IGNORECASE)
OPEN_HEADING = re.compile(
    r"(?:\w+ )?(?:next steps?|remaining(?: \w+)?|(?:still |left )?to[ -]?do|not (?:yet )?done(?: yet)?|outstanding"
    r"|unfinished|(?:still )?(?:open|pending)(?: (?:items|questions|issues|work))?|follow[ -]?ups?"
    r"|what['’]s (?:left|next)|what remains)(?: \([^)]*\))?:",
    re.IGNORECASE,
)
"""A heading or label that introduces work which is not done."""
OPEN_STATEMENT = re.compile(
    r"\b(?:(?:not|n['’]t) (?:\w+ ){0,4}yet\b|\w+n['’]t (?:\w+ ){1,5}yet\b|yet to\b|left to do\b"
    r"|still (?:needs?|to do|fail|open\b|missing|pending|broken|ha(?:s|ve) to)|remains? (?:open|to be)\b"
    r"|next (?:step )?is\b|(?:i|we) (?:did ?n[o'’]t|have ?n[o'’]t|could ?n[o'’]t) "
    r"(?:run|get|test|verif|finish|commit|push|implement|fix|updat))",
    re.IGNORECASE,
)
"""Words by which a sentence says that something is not done."""
_ANNOUNCEMENT = re.compile(
    r"(?:^|[.!,—:;] |\n)(?:(?:now|next|first|then|so),? )?"
    r"(?:let me(?! know)|let['’]s|i need to|i(?:['’]ll| will)(?! wait| leave| keep| remember| hold)"
    r"|i['’]m (?:going to|now|[a-z]+ing)|waiting for (?!you))"
    r"\b(?:[^.!?\n]|\.(?=\S))*[.!]?$",
    re.IGNORECASE,
)
_UNDER_WAY = re.compile(
    r"(?:(?:ok|okay|good|great|now|first|next)[,.!]? )*(?:now (?:for|the|to|i)|(?:check|look|read|runn|rerunn|search"
    r"|investigat|explor|start|launch|delegat|ask|wait|try|test|verify|fix|updat|add|work|build|writ|inspect)ing)\b"
    r"(?:(?!\b(?:is|are|was|were|has|did|does|\w+ed (?:it|that|the|no)|shows|works|fixes|passes|pass)\b)"
    r"(?:[^.!?\n]|\.(?=\S)))*[.!]?",
    re.IGNORECASE,
)
"""One sentence without a main verb, such as "Checking the logs now."."""


def specific_words(text: str) -> list[str]:
    """Return the words at the start of a text that tell one piece of work from another."""
    return [word for word in _words(text) if word not in _UNSPECIFIC]


def says_what(text: str) -> bool:
    """Tell whether a text says what it is about, as "yes", "commit and push" and "review the changes" do not."""
    specific = len(specific_words(text))
    return specific > 1 or (specific == 1 and len(_words(text)) > 2)


def is_pleasantry(text: str) -> bool:
    return _PLEASANTRIES.issuperset(_words(text))


def is_assent(text: str) -> bool:
    """Tell whether a prompt is so short and unspecific that it can only be understood with the one before it."""
    return not says_what(text) and len(_words(COURTESY.sub("", text[:_CHARS_JUDGED], 1))) < 3


def announces_work(reply: str) -> bool:
    """Tell whether a reply is short, and says what the assistant is doing or is about to do."""
    if len(reply) > _MAX_NARRATION_CHARS:
        return False
    if found := _ANNOUNCEMENT.search(reply):
        return not OFFER.search(reply[max(found.start() - 60, 0) :])
    return _UNDER_WAY.fullmatch(reply) is not None


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:_CHARS_JUDGED].casefold())
