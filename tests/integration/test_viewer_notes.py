"""Adding, correcting and forgetting, through a plain HTTP client."""

import re

from tests.support.home import wait_until
from tests.support.memory_sessions import MemoryFile
from tests.support.viewer import start_viewer


def id_in(page):
    return page.links("/forget?id=")[0].partition("=")[2][:36]


def test_a_note_is_redacted_and_shows_at_once_without_a_leader(home):
    viewer = start_viewer(home)
    typed = "Größe first\r\nthen <private>hunter2</private> staging"
    page = viewer.post("/notes", content=typed, keywords="release, ops,", applies_to="", topic="")
    [note] = home.search("staging")
    assert (note["id"], note["subject"], note["keywords"]) == (id_in(page), "Größe first", ["release", "ops"])
    assert "\r" not in note["content"]
    assert viewer.get("/notes").rows() == [f"/memories/{note['id']}"]
    assert home.files_holding("hunter2") == []


def test_a_refused_note_comes_back_as_it_was_typed(home):
    page = start_viewer(home).post("/notes", 400, content="A long <thought>", applies_to="everywhere")
    assert "applies_to must be global" in page.text
    assert "A long <thought>" in page.text
    assert page.field("applies_to") == "everywhere"


def test_a_correction_stays_in_its_project_and_keeps_the_history(home):
    (other := home.root / "billing").mkdir()
    first = home.json("add", "Invoices go out on Monday", cwd=other)["id"]
    viewer = start_viewer(home)
    assert viewer.get(f"/correct/{first}").field("subject") == "", "the old first line must not stay as the subject"
    second = id_in(viewer.post(f"/correct/{first}", content="Invoices go out on Tuesday"))
    page = viewer.post(f"/correct/{second}", content="Invoices go out on Friday")
    assert re.search("Friday.*History.*Tuesday.*Monday", page.text)
    assert [note["content"] for note in home.search("invoices", cwd=other)] == ["Invoices go out on Friday"]
    assert f"/memories/{second}" in viewer.get(f"/memories/{first}").links()
    assert "Forget 3 memories?" in viewer.get(page.links("/forget")[0]).text
    home.run("forget", second, "--yes")
    shown = viewer.get(f"/memories/{id_in(page)}").text
    assert re.search("Friday.*History.*Monday", shown) and "Tuesday" not in shown


def test_a_form_is_read_as_utf8_or_refused(home):
    viewer = start_viewer(home)
    for body in (b"content=caf%E9", b"content=caf\xe9", b"content=x" + b"&a=b" * 10_000):
        refusal = viewer.send(viewer.signed("/notes"), body)
        assert (refusal.status, "must be URL-encoded UTF-8" in refusal.text) == (400, True)
    assert viewer.send(viewer.signed("/notes"), "content=café+au+lait".encode()).status == 303
    assert [note["content"] for note in home.search("lait")] == ["café au lait"]


def test_a_correction_never_overwrites_what_a_window_added_meanwhile(home):
    window, viewer = home.window(), start_viewer(home)
    seen = window.save("Port 80", topic="ports", wait=True)["id"]
    added = window.save("And port 443", topic="ports", wait=True)["id"]
    conflict = viewer.post(f"/correct/{seen}", 409, content="Port 8080")
    assert "And port 443" in conflict.text
    assert "Port 8080" in conflict.text
    assert f'action="/correct/{added}"' in conflict.html
    page = viewer.post(f"/correct/{added}", content="Ports 8080 and 443")
    assert re.search("History Version 2 .*And port 443 Version 1 .*Port 80", page.text)
    assert [(note["content"], note["version"]) for note in window.search("ports")] == [("Ports 8080 and 443", 3)]


def test_forgetting_takes_only_what_was_confirmed_and_erases_it(home):
    talk = home.transcript().prompt("Ask Zebulon about it")
    home.transcript().prompt("Something else")
    home.run("index")
    viewer = start_viewer(home)
    confirmed = viewer.get("/forget", session=talk.session_id).field("confirm")
    talk.reply("Zebulon has left")
    home.run("index")
    viewer.post("/forget", 409, session=talk.session_id)
    again = viewer.post("/forget", 409, session=talk.session_id, confirm=confirmed)
    assert "Forget 2 memories?" in again.text
    assert len(home.contents()) == 3
    assert "2 memories" in viewer.post("/forget", session=talk.session_id, confirm=again.field("confirm")).text
    assert viewer.get("/", q="Zebulon").rows() == []
    wait_until(lambda: not home.files_holding("zebulon"))
    assert home.contents() == ["Something else"]


def test_a_merge_shows_its_sources(home):
    texts = ("Run the migrations before deploying.", "Please run the migrations before deploying")
    sources = [home.json("add", text, "--subject", "deploys")["id"] for text in texts]
    home.run("consolidate")
    viewer = start_viewer(home)
    [merge] = viewer.get("/notes").rows()
    page = viewer.get(merge)
    assert all(text in page.text.partition("Merged from")[2] for text in texts)
    assert set(page.links("/memories/")) - set(page.links_named("Source")) == {
        f"/memories/{source}" for source in sources
    }
    assert "Forget 3 memories?" in viewer.get(page.links("/forget")[0]).text


def test_a_lost_line_is_listed_with_both_sessions(home):
    file = MemoryFile(home)
    file.put("- Use pnpm\n")
    writer, overwriter = file.session("writer"), file.session("overwriter")
    writer.write("- Use pnpm\n- Ana reviews <billing>\n")
    overwriter.write("- Use pnpm\n- Bo is on call\n")
    home.run("index")
    viewer = start_viewer(home)
    page = viewer.get("/lost")
    assert "- Ana reviews <billing>" in page.text
    assert "Bo is on call" not in page.text
    assert "local-recall lost --restore" in page.text
    assert page.links("/sessions/") == ["/sessions/writer", "/sessions/overwriter"]
    assert "Ana reviews" in viewer.get(page.links("/memories/")[0]).text
    elsewhere = viewer.get("/lost", project=home.root / "elsewhere").text
    assert "No lines were lost" in elsewhere and f"The choices are {home.project}" in elsewhere
