"""Whatever a conversation holds, its card and its views can be made, and stay within their limits."""

import random

from recall.service.sessions import PageArguments, read_session

PIECES = [
    *(
        "```",
        "\n",
        "\n\n",
        "# ",
        "- ",
        "- [ ] ",
        "**",
        "*",
        "|",
        ":",
        "?",
        ". ",
        "{",
        '{"a": [{}, [], 1]}',
        "<a>",
        "</a>",
    ),
    *(
        "yes",
        "/model",
        "can you ",
        "Plan: ",
        "Next steps:",
        "Let me ",
        "Committed ",
        "`1a2b3c4`",
        "To do\n",
        "Want me to?",
    ),
    *("。", "缓存", "\u202e", "\x00", "ß", "word " * 700, "x" * 3000, "git commit -m ", "https://example.com/a/pull/1"),
]


def test_random_conversations_have_cards_and_views(home, local, cards):
    chance = random.Random(7)
    for _ in range(60):
        talk = home.transcript()
        for _ in range(chance.randint(1, 7)):
            text = "".join(chance.choices(PIECES, k=chance.randint(1, 6)))
            match chance.randrange(6):
                case 0 | 1:
                    talk.prompt(text)
                case 2 | 3:
                    talk.reply(text)
                case 4:
                    talk.bash(text, text, failed=chance.random() < 0.5)
                case 5:
                    talk.edit("a.py", "a", text)
    listed = cards(limit=100)
    assert len(listed) > 50 and home.rows("SELECT * FROM cards WHERE NOT version") == []
    for card in listed:
        texts = [card.title, card.goal, card.outcome, card.unfinished]
        assert card.title and all(text is None or (0 < len(text) <= 420 and "\n" not in text) for text in texts)
        outline = read_session(local.caller, PageArguments(card.session_id, view="outline")).messages
        assert all(len(turn.content) <= 300 for turn in outline)
    changes = [change for card in cards(file="a.py", limit=100) for change in card.changes]
    assert changes and all(len(f"{change.asked}{change.said}") <= 560 for change in changes)
