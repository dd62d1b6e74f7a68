"""The ways of calling a language model."""
