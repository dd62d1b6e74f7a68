"""Elects one leader among the processes that use a store, and replaces it when it dies or stalls.

Guaranteed: a kernel lock on a local disk has one holder, and is released when the holder dies.
Not guaranteed: if the lock file is deleted, a second process can lock a new one. Whatever a leader writes must
therefore also be fenced, which means refused once a later leader has begun.

A leader is alive while the lock is held, is recognised by its nonce, and is healthy while its heartbeat changes and
reports progress. PIDs and start times only describe processes, and nobody signals a PID that was read from a file.
"""
