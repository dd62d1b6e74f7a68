"""What an agent is told when a tool fails."""

import sys

import pytest

from logs import version
from logs.errors import BadInput
from recall.cli.environment import current_caller
from recall.server.dispatch import Call, failure_message, run_tool
from recall.server.toolsets.memory import TOOLSET


def test_a_window_whose_late_import_fails_asks_to_be_restarted(monkeypatch):
    caller, tools = current_caller(is_agent=True), {tool.definition.name: tool for tool in TOOLSET.tools}
    monkeypatch.setitem(sys.modules, "recall.search.snippets", None)
    with pytest.raises(ImportError) as raised:
        run_tool(tools, "episodic_search", Call(caller, {"query": "otter"}, "test", None))
    assert "restart this window" in failure_message(caller, "episodic_search", raised.value)


def test_any_unexpected_failure_asks_for_a_restart_once_the_files_are_replaced(monkeypatch, tmp_path):
    caller = current_caller(is_agent=True)
    assert failure_message(caller, "episodic_search", AttributeError()).startswith("unexpected AttributeError")
    (replacement := tmp_path / "version.py").write_text("VERSION = '99'")
    monkeypatch.setattr(version, "__file__", str(replacement))
    assert "restart this window" in failure_message(caller, "episodic_search", AttributeError())
    assert failure_message(caller, "episodic_search", BadInput("limit is wrong")) == "limit is wrong"
