"""The English word lists that the comparison of notes uses. A word that is not listed is taken to matter."""

from indexer.index.analysis import terms


def _stems(words: str) -> frozenset[str]:
    return frozenset(terms(words))


FILLERS = frozenset(terms("a an the is are be that which it its this these please just simply very really also"))
"""Two sentences that differ only in these say the same."""

FUNCTION_WORDS = _stems(
    "and or but so as at by for from in into of on onto to via with within than over then when where while if "
    "because since there here was were been being has have had do does did will would we you they our your their "
    "them those both such like about through during"
)
"""Words that say nothing of what a note is about. All others are content words."""

NEGATIONS = _stems(
    "not no never none nor neither nothing nobody nowhere forbid forbidden prohibited disallow rarely seldom hardly "
    "barely unable impossible unsafe unsupported deprecated obsolete outdated wrong untrue"
)

QUALIFIERS = _stems(
    "only except unless until without before after least most more less fewer maybe might probably sometimes "
    "formerly previously avoid stop skip deny refuse reject fail instead rather false off"
)
"""Each of these can limit or reverse a claim, but is also common in a rewording that does not."""

DIRECTIONS = _stems("and or to from was were will")
"""Function words that may be added, but that reverse a claim when one stands in for another."""

PLACE_PREPOSITIONS = _stems("in on for at during")
TENSE_AND_VOICE = _stems("was were will by")
EMPHASIS = _stems("always actually now still all")

NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
    )
} | {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "hundred": "100", "twice": "2"}

_SYNONYMS = (
    "use utilize employ using",
    "must need require should",
    "allow permit let",
    "prevent avoid",
    "ensure guarantee",
    "include contain",
    "show display",
    "remove delete eliminate",
    "create make generate",
    "change update modify",
    "fix resolve solve",
    "issue problem",
    "store save keep kept maintain",
    "run execute ran",
    "start begin launch",
    "call invoke",
    "check verify validate",
    "happen occur",
    "get fetch retrieve",
    "give provide",
    "live locate reside",
    "folder directory dir",
    "config configuration configure",
    "repo repository",
    "database db",
    "doc documentation",
    "option setting",
    "function method",
    "field property",
    "main primary",
    "current latest",
    "several multiple various",
    "each every",
    "correctly properly",
    "quick fast",
    "big large",
    "second sec s",
    "millisecond ms",
    "hour hr h",
    "note reminder rule tip lesson remark remember",
)
CANONICAL_WORDS = {stem: terms(group)[0] for group in _SYNONYMS for stem in terms(group)}
"""Maps each synonym to the first of its group. A merge still keeps a sentence that uses another of them."""

OPPOSITES = [
    (_stems(one), _stems(other))
    for one, other in (
        ("enable active", "disable inactive off"),
        ("add added", "remove delete drop"),
        ("include", "exclude omit skip ignore"),
        ("allow accept", "block reject"),
        ("pass succeed work", "fail break broken"),
        ("increase raise higher", "decrease reduce lower"),
        ("required mandatory", "optional"),
        ("synchronous", "asynchronous async"),
        ("parallel concurrent", "sequential serial"),
        ("fast faster", "slow slower"),
        ("ascending oldest", "descending newest"),
        ("public", "private"),
        ("true", "false"),
        ("before", "after"),
    )
]
