"""Has a language model turn finished sessions into notes."""
