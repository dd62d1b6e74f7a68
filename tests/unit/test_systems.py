"""What differs on macOS, under WSL and where a library is missing or old, as far as it can be simulated."""

import errno
import os
import sqlite3
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from indexer.index import runtime
from indexer.index.stemming import stem
from logs import durable, shell, spelling
from logs.errors import SqliteTooOld
from logs.projects import project_of
from logs.settings import Settings, why_excluded
from recall.service.search import search
from recall.service.search_arguments import SearchArguments
from recall.service.status import get_status

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="simulates the other systems on Linux")


@pytest.mark.parametrize(
    ("written", "on_linux"),
    [
        (r"C:\Users\dev\payroll", "/mnt/c/Users/dev/payroll"),
        ("d:/Work/shop/", "/mnt/d/Work/shop"),
        (r"\\?\C:\Work\shop\.claude\worktrees\fix", "/mnt/c/Work/shop"),
        (r"\\wsl.localhost\Ubuntu-24.04\home\dev\shop", "/home/dev/shop"),
        (r"\\wsl$\Debian\home\dev\shop", "/home/dev/shop"),
        (r"\\files\team\shop", "/files/team/shop"),
        (r"/home/dev/back\slash", r"/home/dev/back\slash"),
    ],
)
def test_a_windows_path_is_read_as_wsl_mounts_it(written, on_linux):
    assert project_of(written) == on_linux


def test_a_windows_drive_is_one_project_in_any_spelling(home, local):
    talk = home.transcript(r"C:\Work\Shop").prompt("vouchers expire")
    talk.tool("Edit", {"file_path": r"c:\work\shop\src\vouchers.py", "old_string": "a", "new_string": "b"})
    home.transcript("/mnt/c/work/shop").prompt("vouchers are refunded")
    home.transcript("/home/dev/Shop").prompt("vouchers in upper case")
    home.transcript("/home/dev/shop").prompt("vouchers in lower case")
    local.leader.catch_up()

    def found(project):
        return search(local.caller, SearchArguments("vouchers", project=project)).results

    assert {hit.project.lower() for hit in found("all")} == {"/mnt/c/work/shop", "/home/dev/shop"}
    assert len({hit.project for hit in found("all")}) == 3
    assert {hit.content for hit in found(r"c:\WORK\shop")} == {
        "vouchers expire",
        "vouchers are refunded",
        "Edited src/vouchers.py\nb",
    }


@pytest.mark.parametrize("pattern", [r"C:\work\private", "/mnt/c/WORK/priv*", "private"])
def test_exclude_ignores_case_on_a_windows_drive(pattern):
    assert why_excluded(Settings(exclude=(pattern,)), "/mnt/c/Work/Private/api")
    assert not why_excluded(Settings(exclude=(pattern,)), "/home/dev/Work/Private/api")


@pytest.fixture
def mac_volume(home, monkeypatch):
    """Makes this look like macOS, and has the calls that look up a path ignore case below the home folder."""
    listdir = os.listdir

    def on_disk(path):
        if isinstance(path, int) or not Path(os.fsdecode(path)).is_relative_to(home.root):
            return path
        found = str(home.root)
        for name in Path(os.fsdecode(path)).relative_to(home.root).parts:
            try:
                name = next((n for n in listdir(found) if spelling.folded(n) == spelling.folded(name)), name)  # noqa: PLW2901
            except OSError:
                return path
            found = os.path.join(found, name)
        return found

    for name in ("stat", "lstat", "listdir"):
        call = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, call=call, **options: call(on_disk(path), **options))
    monkeypatch.setattr(sys, "platform", "darwin")


def test_on_macos_a_project_has_the_spelling_that_it_has_on_disk(home, mac_volume):
    (shop := home.root / "Work" / "Caf\u00e9").joinpath(".git").mkdir(parents=True)
    assert project_of(f"{home.root}/work/CAFE\u0301/src") == str(shop)
    assert spelling.path_key(f"{shop}/Deleted") == spelling.path_key(f"{shop}/deleted")


def test_on_macos_exclude_and_include_ignore_case(home, mac_volume):
    (private := home.root / "Work" / "Private").mkdir(parents=True)
    for folder in (private, private / "Deleted"):
        assert why_excluded(Settings(exclude=("~/work/private",)), str(folder))
        assert not why_excluded(Settings(include=("~/WORK",), exclude=("~/work/priv",)), str(folder))


def test_a_mac_volume_that_tells_case_apart_is_treated_so(home, monkeypatch):
    (private := home.root / "Work" / "Private").mkdir(parents=True)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not why_excluded(Settings(exclude=("~/work/private",)), str(private))


@pytest.mark.parametrize(("refusal", "expected"), [(None, ["full"] * 2), (errno.ENOTSUP, ["full", "plain"] * 2)])
def test_on_macos_a_durable_write_flushes_the_drive(tmp_path, monkeypatch, refusal, expected):
    calls = []

    def full_sync(descriptor, command):
        calls.append("full" if command == 51 else command)
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("plain"))
    durable.write_durably(tmp_path / "note", b"kept")
    assert calls == expected
    refusal = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        durable.write_durably(tmp_path / "note", b"lost")
    assert (tmp_path / "note").read_bytes() == b"kept"


def test_the_database_flushes_the_drive_too(local):
    with local.leader.context.db.transaction() as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_an_old_sqlite_is_named_with_its_repair(home, local, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    for action in (local.restart_leader, lambda: get_status(local.caller), lambda: local.queue("a note")):
        with pytest.raises(SqliteTooOld, match=r"SQLite 3\.34\.1, and local-recall needs 3\.35 or later: install"):
            action()


def test_without_onnxruntime_keywords_are_searched_and_status_says_why(home, local, monkeypatch):
    monkeypatch.setenv("LOCAL_RECALL_EMBEDDER", "on")
    monkeypatch.setattr(runtime, "find_spec", lambda name: None)
    home.transcript().prompt("the retries were doubled")
    local.leader.catch_up()
    assert search(local.caller, SearchArguments("retry")).results
    status = get_status(local.caller)
    assert status.embedding.state == "unavailable" and "onnxruntime is not installed" in status.embedding.reason
    assert (status.backlog.total, status.problems) == (0, [])


@pytest.mark.parametrize(
    ("python", "machine", "darwin", "is_installed"),
    [
        ("3.13", "x86_64", 22, True),
        ("3.14", "x86_64", 24, False),
        ("3.14", "arm64", 22, False),
        ("3.14", "arm64", 23, True),
        ("3.14", "arm64", 25, True),
        ("3.15", "arm64", 25, False),
    ],
)
def test_a_mac_gets_onnxruntime_where_it_has_a_wheel(python, machine, darwin, is_installed):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    mac = {"sys_platform": "darwin", "platform_machine": machine, "python_version": python}
    mac["platform_version"] = f"Darwin Kernel Version {darwin}.1.0: Thu Oct 10 21:03:15 PDT 2024"
    markers = [each.marker for each in map(Requirement, project["dependencies"]) if each.name == "onnxruntime"]
    assert any(marker.evaluate(mac) for marker in markers) == is_installed


@pytest.mark.parametrize(
    ("word", "language", "expected"),
    [("retries", "english", "retri"), ("organization", "english", "organiz"), ("ошибками", "russian", "ошибк")],
)
def test_the_stemmers_of_every_python_agree(word, language, expected):
    assert stem(word, language) == expected


def test_a_resume_command_for_powershell_keeps_its_folder_as_text(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = shell.in_folder(r"C:\Zoë's $(shop) [1]", "claude")
    assert line == r"cd -LiteralPath 'C:\Zoë''s $(shop) [1]'; if ($?) { claude }"
