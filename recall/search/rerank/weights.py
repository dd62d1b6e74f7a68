"""The passage ranker's weights. A passage's score is the sum of its features, each times its weight.

`python -m bench.answers fit` fits them, and with `--write` rewrites the numbers here.
"""

WEIGHTS = {
    # The first stage's score: of the memory, of the best memory in its exchange, and two of its parts.
    "retrieval": 0.91,
    "exchange": 1.62,
    "session": 1.37,
    "own_words": -1.74,
    # It comes soon after a prompt or a failure that matches; and the same again if the query is an error.
    "follows_match": 1.13,
    "follows_error": 1.62,
    # The query is an error, and the user next said that this reply worked (1) or did not (-1).
    "outcome": 4.0,
    # It is later than the other matches.
    "later": 0.28,
    # It is the reply that ends some work, or a note; a remark between actions; a command or an edit.
    "report": 0.8,
    "interim": -0.88,
    "action": -0.98,
    # Short prompts are decisions, and long ones are mostly pasted. `wish`: the query asks what the user wants.
    "short_prompt": 0.71,
    "long_prompt": -1.68,
    "wish": 3.32,
    # The share of the query's terms, by IDF, in the passage; and in it with the passages on each side.
    "coverage": 1.22,
    "nearby_coverage": 1.23,
    # The query is an error, and the passage is only another place where it occurred.
    "repeats_error": -1.01,
    # It is only the user asking much the same question.
    "repeats_question": -1.69,
    # How far into its memory it starts; it is sentences and not code; it ends in a question mark.
    "offset": -0.97,
    "prose": 1.1,
    "question": -0.52,
    # It has what the query asks for: a command, a reason or a fix.
    "command": 1.31,
    "cause": 1.42,
    "fix": 1.33,
    # It says that something changed, or rules something out.
    "change": 0.48,
    "contrast": 0.35,
}

FOLLOW_UP_WEIGHTS = {
    # For the half of an answer that goes to what came after its best passages. First, the score above.
    "as_answer": 0.69,
    # The share of the best passages that it is later than; it is later than one of them in the same session.
    "after_best": 0.0,
    "same_session": 0.27,
    # The share of the query's terms that it has, and of the rare terms of an earlier best passage.
    "query_terms": 1.13,
    "same_subject": 2.15,
    # Those rare terms again, each counting by how near this passage is to its last use.
    "last_use": 2.71,
    # It says that something was withdrawn or replaced.
    "withdrawal": 0.47,
}
