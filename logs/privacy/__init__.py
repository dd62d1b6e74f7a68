"""What may be stored: redaction of secrets, projects that are left out, and leftover copies of forgotten text."""
