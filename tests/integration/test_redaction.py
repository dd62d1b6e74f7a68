"""No secret reaches a file of the store, under old rules or new."""

from logs.privacy.redaction import MARK
from tests.support.home import wait_until

NOISE = "q7Zt4Lm9Xv2Rb8Nc5Kd1Wf6Hg3Jp0SyAeUiO7Tn4Bk2"


def test_no_secret_reaches_any_file(home):
    key = "ghp_" + NOISE
    home.run("add", f"the key is {key} <private>my diagnosis</private>", "--subject", key, "-k", key)
    assert home.files_holding("the key is") and not home.files_holding(NOISE[:12])
    t = (
        home.transcript()
        .prompt(f"{'x' * 70} {key}")
        .title(key)
        .bash(f"{'y' * 585} {key}", f"{key} {'z' * 480}", failed=True)
    )
    t.bash("show", f"<private>{'my diagnosis ' * 900}</private>", failed=True)
    t.append(t.record("assistant", [{"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": key}}]))
    home.run("index")
    assert len(home.contents()) == 4
    assert [home.files_holding(part) for part in (NOISE[:8], NOISE[-8:], "diagnosis")] == [[], [], []]


def test_new_rules_scrub_what_is_already_stored(home):
    home.transcript().prompt("ticket ACME-48213 is urgent").title("About ACME-48213")
    window = home.window()
    window.save("see ACME-48213", topic="tickets", wait=True)
    window.save("and another thing", topic="tickets", wait=True)
    wait_until(lambda: len(window.search("48213")) == 2)
    home.configure("redact = ['ACME-\\d+']")
    home.run("index")
    assert home.files_holding("48213") == []
    assert window.search("urgent")[0]["content"] == f"ticket {MARK} is urgent"
