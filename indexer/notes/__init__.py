"""Commits saved notes: plain ones, topics, corrections and buffers."""
