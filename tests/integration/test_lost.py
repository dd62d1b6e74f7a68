import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.claude_cli import ClaudeCli
from tests.support.memory_sessions import MemoryFile
from tests.support.mock_anthropic import MockAnthropic, Reply, text, tool_use


def lose(home, lost, kept="- pears\n"):
    file = MemoryFile(home)
    late = file.session("second")
    file.session("first").write(lost)
    late.write(kept)
    home.run("index")
    return file


def test_lost_names_both_sessions_and_the_entry_stays_searchable(home):
    lose(home, "- apples \x1b[2J\n")
    listing = home.run("lost").stdout
    assert all(part in listing for part in ("- apples \\x1b[2J", "by session first", "by session second"))
    assert home.search("apples", "--kind", "note")
    assert home.json("lost", cwd=home.root) == {"lost": []}


def test_lost_creates_no_store(home):
    assert home.run("lost").stdout == "No entries are lost.\n"
    assert not home.store.exists()


def test_restore_appends_under_the_heading_in_the_file_s_own_line_ends(home):
    file = lose(home, "## Fruit\n- apples\n  and cider\nPlain fact\n## Code\n```\nmake\n```\n", "## Code\r\n- pears")
    diff = home.run("lost", "--restore", "--dry-run").stdout
    assert file.path.read_bytes() == b"## Code\r\n- pears"
    assert home.run("lost", "--restore").stdout == diff.replace("Would restore", "Restored")
    assert "+- apples\n+  and cider\n" in diff
    restored = "## Code\n- pears\n\n## Fruit\n- apples\n  and cider\n\nPlain fact\n\n## Code\n\n```\nmake\n```\n"
    assert file.path.read_bytes() == restored.replace("\n", "\r\n").encode()
    assert home.json("lost") == {"lost": []}


def test_restore_marks_what_was_redacted(home):
    token = "ghp_" + "a1" * 18
    file = lose(home, f"- CI uses {token}\n- Ask Bo <private>walrus</private>\n- figs\n", f"- {token}x is new\n")
    shown = home.run("lost", "--restore").stdout
    assert [line.rpartition(": ")[2] for line in shown.splitlines() if line.startswith("redacted")] == [
        "- CI uses [REDACTED]",
        "- Ask Bo",
    ]
    assert file.text() == f"- {token}x is new\n- CI uses [REDACTED]\n- Ask Bo\n- figs\n"
    assert token not in shown
    assert home.files_holding(token) == home.files_holding("walrus") == home.json("lost")["lost"] == []


def test_one_entry_is_restored_or_dropped_and_once_removed_by_hand_is_not_lost_again(home):
    file = lose(home, "- apples\n- figs\n")
    apples, figs = (note["id"] for note in home.json("lost")["lost"])
    home.run("lost", "--restore", apples[:8])
    assert file.text() == "- pears\n- apples\n"
    assert "not a lost entry" in home.run("lost", "--restore", apples, check=False).stderr
    file.path.write_text("- pears\n")
    home.run("forget", figs)
    assert home.json("lost", "--restore")["restored"] == []


def test_restore_refuses_to_add_entries_where_they_would_be_hidden(home):
    file = lose(home, "- apples\n", kept := "- pears\n<private>\n")
    done = home.run("lost", "--restore", check=False)
    assert (done.returncode, file.text()) == (1, kept)
    assert "<private>" in done.stderr


def test_restore_warns_of_lines_that_the_client_does_not_load(home):
    lose(home, "- apples\n", "".join(f"- fact {number}\n" for number in range(200)))
    assert "loads only 200" in home.run("lost", "--restore").stderr


def test_restore_warns_of_bytes_that_the_client_does_not_load(home):
    lose(home, "- apples\n", "".join(f"- {number} {'語' * 900}\n" for number in range(10)))
    warned = home.run("lost", "--restore").stderr
    assert "bytes, and Claude Code loads only 25,000" in warned and "lines" not in warned


def test_restores_keep_a_concurrent_writer_s_lines_and_add_each_entry_once(home):
    file, stop = lose(home, "- apples\n"), threading.Event()

    def append():
        number = 0
        while number < 5000 and not stop.wait(0.005):
            with file.path.open("a") as appending:
                appending.write(f"- line {number}\n")
            number += 1
        return number

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(append)
        try:
            list(pool.map(lambda _: home.run("lost", "--restore"), range(2)))
        finally:
            stop.set()
    expected = ["- pears", "- apples", *(f"- line {number}" for number in range(writer.result()))]
    assert sorted(file.text().splitlines()) == sorted(expected)


@pytest.mark.external
def test_two_real_sessions_overwrite_each_other(home):
    """The client refuses a stale Write, but an Edit lifts that guard without showing the model the file."""
    file = MemoryFile(home)
    file.put("- figs\n- plums\n")

    def edit(new):
        return Reply(tool_use("Edit", file_path=str(file.path), old_string="- figs", new_string=f"- figs\n{new}"))

    def run(name, api):
        ClaudeCli(home, api).run("-p", "--allowedTools", "Edit,Write", "--session-id", name, input="Remember this.")

    def let_the_other_go_first(request):
        if other.script:
            run(first, other)

    first, second = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12")
    overwrite = Reply(tool_use("Write", file_path=str(file.path), content="- figs\n- pears\n"))
    with (
        MockAnthropic([edit("- apples"), Reply(text("Done."))]) as other,
        MockAnthropic([edit("- pears"), overwrite, Reply(text("Done."))], route=let_the_other_go_first) as api,
    ):
        run(second, api)
    assert file.text() == "- figs\n- pears\n"
    home.run("index")
    lost = [(note["content"], note["written_by"], note["overwritten_by"]) for note in home.json("lost")["lost"]]
    assert lost == [("- apples", first, second)]
    home.run("lost", "--restore")
    assert file.text() == "- figs\n- pears\n- apples\n"
