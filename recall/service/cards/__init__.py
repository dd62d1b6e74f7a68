"""Session cards as front ends get them: lists, a file's history, outlines, and the sessions of a brief."""
