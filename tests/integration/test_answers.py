"""Answers through MCP, the command line, the Python API and the viewer."""

import json
import re

import pytest

from recall import Recall
from tests.support.spool_sessions import QUESTION, REASON, write_spool_sessions
from tests.support.viewer import start_viewer
from tests.support.window import ToolFailed


@pytest.fixture
def spool(home):
    return write_spool_sessions(home)


def test_the_ids_in_a_reply_work_in_the_other_tools(home, spool):
    home.run("index")
    window = home.window()
    text = window.text("recall_ask", query=QUESTION)
    assert text.startswith("match: strong\n")
    session, memory = re.search(
        r"^session (\w+)\n2026-03-14 12:00:\d\d assistant, id (\w+)$", text, re.MULTILINE
    ).groups()
    assert REASON in window.call("episodic_get", id=memory)["content"]
    assert window.call("session_read", around=memory)["session_id"] == spool.session_id
    assert REASON in window.text("recall_ask", query=QUESTION, session_id=session)
    with pytest.raises(ToolFailed, match="max_tokens"):
        window.text("recall_ask", query=QUESTION, max_tokens=1)

    tools = window.receive(window.send("tools/list"))["tools"]
    assert "recall_ask" in [tool["name"] for tool in tools] and "recall_ask first" in window.greeting["instructions"]
    assert len(json.dumps(tools, separators=(",", ":"))) < 8000


def test_the_command_prints_the_answer_and_nothing_that_acts_on_the_terminal(home, spool):
    spool.reply("The spool \x1b]0;title\x07 was dropped for good, because of the disk.")
    home.run("index")
    printed = home.run("ask", *QUESTION.split()).stdout
    assert printed.startswith("match: strong\n") and REASON in printed and "for good" in printed
    assert "\x1b" not in printed and "\x07" not in printed
    assert home.json("ask", QUESTION)["sources"][0]["session_id"] == spool.session_id
    assert "No such option" in home.run("ask", "spool", "--projcet", check=False).stderr


def test_the_python_api_gives_the_tools_reply_and_its_parts(home, spool):
    with Recall(home.project) as memory:
        memory.index()
        answer = memory.ask(QUESTION, max_tokens=300)
    assert answer.match == "strong" and REASON in "".join(answer.sources[0].quotes[0].excerpts)
    assert str(answer) == home.window().text("recall_ask", query=QUESTION, max_tokens=300)


def test_the_viewer_quotes_an_answer_as_text_and_links_to_its_conversation(home, spool):
    spool.reply("The spool <img src=x onerror=alert(1)> was dropped for good, because of the disk.")
    home.run("index")
    viewer = start_viewer(home)
    page = viewer.get("/ask", q=QUESTION)
    assert "Strong match" in page.text and "whenever two uploads overlapped" in page.text
    assert "&lt;img src=x" in page.html and "<img src=x" not in page.html
    assert "whenever two uploads overlapped" in viewer.get(page.rows()[0].removesuffix("#hit")).text
    assert "Weak match" in viewer.get("/ask", q="why did we drop the Kerberos spool for Solaris?").text
    assert "No match" in viewer.get("/ask", q="?!").text
    assert "Ask your past sessions" in viewer.get("/ask").text
