"""Lists, merges and splits projects."""
