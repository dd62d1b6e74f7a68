"""Registers local-recall with the clients and the service manager, and removes it again.

Each installer reads its client's files and returns the changes that they need. Nothing is applied until all of a
client's files have been read, so one that cannot be parsed leaves that client as it was. `registry.py` lists the
installers.
"""
