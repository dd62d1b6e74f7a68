"""The machinery that runs the leader's work: lanes, the inbox, file events. It knows no feature."""
