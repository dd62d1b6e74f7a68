"""Who leads.

Guaranteed: a kernel lock on a local disk admits one holder, and frees itself when the holder dies.
Not guaranteed: deleting the lock file admits a second, so whatever a leader writes must also be fenced.
The stamp, the heartbeat and the member list only describe processes. Nobody signals a PID read from them.
"""
