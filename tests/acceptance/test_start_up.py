"""What a search imports, since that is most of its time as a command. `bench.footprint` measures the time."""

import json
import re
import subprocess
import sys

import pytest

from tests.integration.test_hooks import PATIENT

QUESTION = "why does the celadon glaze craze in the kiln?"
LIBRARIES = {"click", "msgspec", "numpy", "whoosh", "Stemmer", "onnxruntime", "tokenizers", "typing_extensions"}
SLOW_MODULES = {"asyncio", "email", "http", "multiprocessing", "numpy.ma", "ssl", "subprocess", "urllib.request"}
MOST_OWN_MODULES = 210


def imported(home, *arguments, **options):
    """Returns what a command printed, the modules that it imported, and the installed packages among them."""
    command = [sys.executable, "-v", "-c", PATIENT, *arguments]
    done = subprocess.run(
        command, env=home.env, cwd=home.project, capture_output=True, text=True, check=True, **options
    )
    from_libraries = set(re.findall(r"site-packages[/\\](\w+)", done.stderr))
    modules = set(re.findall(r"^import '([\w.]+)' #", done.stderr, re.MULTILINE))
    return done.stdout, modules, {name for name in from_libraries & modules if not name.startswith("_")}


@pytest.mark.parametrize("embedder", ["off", pytest.param("on", marks=pytest.mark.external)])
def test_a_search_imports_only_what_it_needs(home, request, embedder):
    if embedder == "on":
        request.getfixturevalue("model")
    for subject in ("soup", "rebase", "battery"):
        home.transcript().prompt(f"Tell me of the {subject}.").reply("Later.")
    transcript = home.transcript()
    transcript.prompt(QUESTION)
    transcript.reply("The celadon glaze crazes because the kiln cools too quickly.")
    home.run("index", "--embed")
    given = json.dumps({"prompt": QUESTION, "session_id": "new", "cwd": str(home.project)})
    for arguments in (["search", QUESTION], ["ask", QUESTION], ["hook", "user-prompt-submit"]):
        printed, modules, libraries = imported(home, *arguments, input=given)
        own = {name for name in modules if name.partition(".")[0] in ("recall", "indexer", "leader", "logs")}
        assert "cools too quickly" in printed
        assert ("onnxruntime" in modules) == (embedder == "on")
        assert libraries - own <= LIBRARIES
        assert not modules & SLOW_MODULES
        assert "indexer.transcripts.clients.gemini" not in own
        assert len(own) <= MOST_OWN_MODULES, "import what a search does not need inside the function that uses it"


def test_a_window_imports_only_the_sdks_server(home):
    with (home.root / "imports").open("w+") as imports:
        window = home.window(env={"PYTHONPROFILEIMPORTTIME": "1"}, stderr=imports)
        assert window.save("The kiln is cold.")["id"] == window.search("kiln")[0]["id"]
        imports.seek(0)
        modules = set(re.findall(r"\| +(\S+)$", imports.read(), re.MULTILINE))
    assert "mcp.server.stdio" in modules
    assert not modules & {"mcp.client", "mcp.server.mcpserver", "httpx2", "cryptography"}
