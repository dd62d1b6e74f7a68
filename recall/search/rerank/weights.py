"""The passage ranker's weights. A passage's score is the sum of its features, each times its weight.

`python -m bench.answers fit` fits them, and with `--write` rewrites the numbers here.
"""

WEIGHTS = {
    # The first stage's score: of the memory, of the best memory in its exchange, and two of its parts.
    "retrieval": 0.96,
    "exchange": 1.49,
    "session": 1.41,
    "own_words": -2.05,
    # It comes soon after a prompt or a failure that matches; and the same again if the query is an error.
    "follows_match": 1.07,
    "follows_error": 1.8,
    # The query is an error, and the user next said that this reply worked (1) or did not (-1).
    "outcome": 4.0,
    # It is later than the other matches.
    "later": 0.6,
    # It is the reply that ends some work, or a note; a remark between actions; a command or an edit.
    "report": 0.74,
    "interim": -0.56,
    "action": -1.58,
    # Short prompts are decisions, and long ones are mostly pasted. `wish`: the query asks what the user wants.
    "short_prompt": 0.72,
    "long_prompt": -1.45,
    "wish": 3.23,
    # The share of the query's terms, by IDF, in the passage; and in it with the passages on each side.
    "coverage": 1.47,
    "nearby_coverage": 1.18,
    # The query is an error, and the passage is only another place where it occurred.
    "repeats_error": -0.99,
    # It is only the user asking much the same question.
    "repeats_question": -1.5,
    # How far into its memory it starts; it is sentences and not code; it ends in a question mark.
    "offset": -0.94,
    "prose": 0.56,
    "question": -0.52,
    # It has what the query asks for: a command, a reason or a fix.
    "command": 0.92,
    "cause": 1.44,
    "fix": 1.26,
    # It says that something changed, or rules something out.
    "change": 0.56,
    "contrast": 0.28,
}

FOLLOW_UP_WEIGHTS = {
    # For the half of an answer that goes to what came after its best passages. First, the score above.
    "as_answer": 0.75,
    # It is later than one of the best passages, in the same session.
    "same_session": 0.57,
    # The share of the query's terms that it has, and of the rare terms of an earlier best passage.
    "query_terms": 1.05,
    "same_subject": 2.23,
    # Those rare terms again, each counting by how near this passage is to its last use.
    "last_use": 2.17,
    # It says that something was withdrawn or replaced.
    "withdrawal": 0.62,
    # Prompts decide, and closing replies report. A summary only retells earlier work, under a later date.
    "prompt": 0.98,
    "closing": 0.41,
    "summary": -1.38,
}
