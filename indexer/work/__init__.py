"""Holds only `builder`, whose module name is fixed because running leaders of earlier releases start it."""
