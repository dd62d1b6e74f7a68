"""Forgetting, expiry, and redacting the store again under new rules."""
