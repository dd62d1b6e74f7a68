"""Keeps a project's deploy rule as a topic, finds it, replaces it, and forgets it.

Run it with `python examples/remember.py`. It uses a temporary store, so your own is not touched.
"""

import tempfile

from recall import Conflict, Recall

with tempfile.TemporaryDirectory() as home, Recall(project="/home/dev/shop", home=home) as memory:
    first = memory.save("Deploys go through staging first", topic="deploys")
    for hit in memory.search("how do we deploy").results:
        print(f"found: {hit.content}")

    # With `expected_version`, a write replaces the topic's text, unless someone else has written to it since.
    second = memory.save("Deploys go through staging, then a canary", topic="deploys", expected_version=first.version)
    print(f"version {second.version}: {memory.get(second.id).content}")
    try:
        memory.save("Deploys go straight to production", topic="deploys", expected_version=first.version)
    except Conflict:
        print("a stale write was refused")

    memory.forget(second.id)
    print(f"left: {memory.search('canary').total}")
