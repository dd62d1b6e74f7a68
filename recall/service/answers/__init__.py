"""Answers to questions: the best passages of past sessions and notes, quoted exactly, and how each matter ended."""
