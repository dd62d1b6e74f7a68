"""Invented sessions in which a question is often repeated, and answered once."""

from datetime import UTC, datetime

QUESTION = "why did we drop the spool?"
REASON = "We dropped the spool because it filled the disk whenever two uploads overlapped."
PADDING = "The lint job passes, and the changelog has its entry. "


def write_spool_sessions(home):
    """Sessions that keep mentioning the spool, and one that says in a long reply why it went."""
    for number in range(12):
        began = datetime(2026, 3, 1 + number, tzinfo=UTC)
        mention = home.transcript(began=began).prompt(f"did we drop the spool in service s{number}?")
        mention.reply(f"Let me look for the spool in s{number}.").bash(f"grep -r spool s{number}")
    told = home.transcript(began=datetime(2026, 3, 14, 12, tzinfo=UTC))
    told.prompt("sum up the upload work").edit("upload.py", "a", "b")
    return told.reply(f"{PADDING * 9}\n\n{REASON}\n\n{PADDING * 16}")
