"""What becomes a memory, and how changing files are followed."""

import json
import os
import shutil
import subprocess
import uuid

from tests.support.conversations.codex import CodexConversation
from tests.support.transcript import Transcript


def test_a_second_index_opens_no_transcript(home):
    home.transcript().prompt("one")
    assert home.json("index")["added"] == 1
    assert home.json("index", env=home.fault("indexer.transcripts.ingest:TranscriptSlice.read"))["added"] == 0
    assert home.faults_fired() == 0


def test_the_original_owns_what_a_newer_fork_shares_and_both_read_whole(home):
    original = home.transcript().prompt("shared start").reply("shared answer")
    fork = home.transcript()
    for line in original.path.read_text().splitlines():
        fork.append(json.loads(line) | {"sessionId": fork.session_id, "forkedFrom": {"sessionId": original.session_id}})
    fork.prompt("only in the fork")
    os.utime(original.path, (1, 1))
    home.run("index")
    assert [hit["session_id"] for hit in home.search("shared")] == [original.session_id] * 2
    assert [turn["content"] for turn in home.json("show", fork.session_id)["messages"]] == home.contents()


def test_the_newest_main_sessions_come_first_and_a_pipe_is_left_alone(home):
    for age, text in [(3000, "old"), (1000, "new"), (2000, "middle")]:
        t = home.transcript().prompt(text)
        os.utime(t.path, (10**9 - age,) * 2)
    agent = Transcript(t.path.with_suffix("") / "subagents", home.project, t.session_id, isSidechain=True, agentId="a1")
    agent.prompt("instructions").reply("report").path.rename(agent.path.with_name("agent-a1.jsonl"))
    os.mkfifo(t.path.with_name("pipe.jsonl"))
    (t.path.parent / "loop").symlink_to(t.path.parent)
    home.run("index")
    assert home.contents() == ["new", "middle", "old", "report"]


def test_worktrees_and_subfolders_are_one_project_and_namesakes_are_two(home):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "start"], ["worktree", "add", "../tree"]):
        subprocess.run([*git, *arguments], cwd=home.project, check=True, capture_output=True)
    namesake = home.root / "gone" / home.project.name
    for cwd in (home.project / "deleted" / "sub", home.root / "tree", namesake):
        home.transcript(cwd).prompt(f"walnut {uuid.uuid4()}")
    home.run("index")
    assert len(home.search("walnut", cwd=home.root / "tree")) == 2
    assert [hit["project"] for hit in home.search("walnut", "--project", namesake)] == [str(namesake)]


def test_a_non_utf8_locale_loses_nothing(home):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    (project := home.root / "café 店").mkdir()
    home.transcript(project).prompt("日本語のメモ")
    home.run("add", "crème brûlée", env=env, cwd=project)
    home.run("index", env=env)
    assert home.search("brûlée", env=env, cwd=project)[0]["content"] == "crème brûlée"
    assert home.window(env=env, cwd=project).search("メモ")[0]["content"] == "日本語のメモ"


def test_the_clients_own_samples(home, samples):
    shutil.copytree(samples / "claude", home.claude)
    shutil.copytree(samples / "codex", home.codex)
    assert home.json("index")["problems"] == []
    said = home.rows("SELECT content, substr(session_id, 1, 8) FROM memories WHERE kind != 'note'")
    for once in [
        ("Also, never add citrus peel.", "01d552e0"),
        ("notes.md says basil is sown in April.", "9874287d"),
        ("Add the peppers too.", "c38a18c9"),
        ("And thyme?", "01a2acb9"),
    ]:
        assert [row for row in said if row[0] == once[0]] == [once]
    for boilerplate in ("<system", "<command", "pasted_content", "AGENTS.md", "API Error", "1 hit:", "being continued"):
        assert not [text for text, _ in said if boilerplate in text]


def test_real_sessions_index_without_a_bad_line(home, corpora):
    env = {
        "CLAUDE_CONFIG_DIR": str(corpora / "coding-sessions/claude"),
        "CODEX_HOME": str(corpora / "coding-sessions/codex"),
    }
    report = home.json("index", env=env)
    assert report["problems"] == [] and report["added"] > 10_000
    assert not {"not JSON", "of an unknown shape"} & home.json("log", "--processed")["skipped"].keys()


def test_doctor_names_a_changed_field_and_a_file_of_which_no_line_is_json(home):
    transcript = home.transcript().prompt("Before the change.")
    with transcript.path.open("a") as file:
        file.write('{"type": "user", "version": "9.0", "msg": {"content": "After it."}}\n')
    (damaged := transcript.path.with_name("damaged.jsonl")).write_bytes(b"\xff\xfe garbage\n7\n")
    home.run("index")
    report = json.loads(home.run("doctor", "--json", check=False).stdout)
    assert report["unknown_records"] == [
        {"client": "claude-code", "version": "9.0", "kinds": {"user/unknown-shape": 1}}
    ]
    problem = f"{damaged} is set aside: it is damaged, or of an unknown format"
    assert [(found["check"], found["problem"]) for found in report["problems"]] == [("sources", problem)]


def test_doctor_counts_unknown_records_by_client_and_version(home):
    for version in ("9.0.0", "9.0.0", "9.1.0"):
        t = home.transcript(version=version).prompt("hello").append({"type": "hologram"}, {"type": "mode"})
    t.append(t.record("attachment", None, attachment={"type": "novel"}), {"type": "hologram"})
    CodexConversation(home).unknown()
    home.run("index")
    report = home.json("doctor")
    assert report["ok"] and report["unknown_records"] == [
        {"client": "claude-code", "version": "9.1.0", "kinds": {"hologram": 2, "attachment/novel": 1}},
        {"client": "claude-code", "version": "9.0.0", "kinds": {"hologram": 2}},
        {"client": "codex", "version": "0.100.0", "kinds": {"hologram": 1}},
    ]
    assert "claude-code 9.1.0: hologram (2), attachment/novel (1)" in home.run("doctor").stdout
