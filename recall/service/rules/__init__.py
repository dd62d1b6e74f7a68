"""Rules: the pinned notes, and the repeated instructions that are proposed as rules."""
