"""The passage ranker's weights. A passage's score is the sum of its features, each times its weight.

`python -m bench.answers fit` fits them, and with `--write` rewrites the numbers here.
"""

WEIGHTS = {
    # The first stage's score: of the memory, of the best memory in its exchange, and two of its parts.
    "retrieval": 0.98,
    "exchange": 1.49,
    "session": 1.68,
    "own_words": -2.24,
    # It comes soon after a prompt or a failure that matches; and the same again if the query is an error.
    "follows_match": 1.08,
    "follows_error": 1.78,
    # The query is an error, and the user next said that this reply worked (1) or did not (-1).
    "outcome": 4.0,
    # It is later than the other matches.
    "later": 0.66,
    # It is the reply that ends some work, or a note; a remark between actions; a command or an edit.
    "report": 0.72,
    "interim": -0.6,
    "action": -1.64,
    # Short prompts are decisions, and long ones are mostly pasted. `wish`: the query asks what the user wants.
    "short_prompt": 0.75,
    "long_prompt": -1.43,
    "wish": 3.22,
    # The share of the query's terms, by IDF, in the passage; and in it with the passages on each side.
    "coverage": 1.46,
    "nearby_coverage": 1.2,
    # The query is an error, and the passage is only another place where it occurred.
    "repeats_error": -1.0,
    # It is only the user asking much the same question.
    "repeats_question": -1.51,
    # How far into its memory it starts; it is sentences and not code; it ends in a question mark.
    "offset": -0.91,
    "prose": 0.52,
    "question": -0.5,
    # It has what the query asks for: a command, a reason or a fix.
    "command": 0.89,
    "cause": 1.44,
    "fix": 1.21,
    # It says that something changed, or rules something out.
    "change": 0.56,
    "contrast": 0.27,
}

FOLLOW_UP_WEIGHTS = {
    # For the half of an answer that goes to what came after its best passages. First, the score above.
    "as_answer": 0.75,
    # It is later than one of the best passages, in the same session.
    "same_session": 0.64,
    # The share of the query's terms that it has, and of the rare terms of an earlier best passage.
    "query_terms": 0.45,
    "same_subject": 2.35,
    # Those rare terms again, each counting by how near this passage is to its last use.
    "last_use": 2.13,
    # It says that something was withdrawn or replaced.
    "withdrawal": 0.62,
}
