"""A bad argument or setting gets one line that names it."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["search", "x", "--since", "a while back"], "since"),
        (["search", "x", "--since", "2026-02-01", "--until", "2026-01-01"], "until"),
        (["search", "x", "--kind", "poem"], "--kind"),
        (["search", "x", "--limit", "0"], "--limit"),
        (["search", "x", "--projct", "all"], "--projct"),
        (["search", "x" * 10_001], "query"),
        (["add", " "], "content"),
        (["add", "use <private> to hide text"], "</private>"),
        (["add", "x", "--applies-to", "everywhere"], "applies_to"),
        (["add", "x", "--expected-version", "1"], "topic"),
        (["add", "x", "--confidence", "nan"], "confidence"),
        (["show", "nothing"], "nothing"),
        (["forget"], "--matching"),
        (["forget", "--matching", ""], "--matching"),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_a_bad_argument_gets_one_line_that_names_it(home, arguments, named):
    refused = home.run(*arguments, check=False)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert named in refused.stderr and not home.store.exists()


@pytest.mark.parametrize(
    ("config", "env", "named"),
    [
        ("keep_days = 'soon'", {}, "keep_days"),
        ("exclud = []", {}, "exclud"),
        ("exclude = [", {}, "config.toml"),
        ("redact = ['(']", {}, "redact"),
        ("", {"LOCAL_RECALL_LOG_LEVEL": "loud"}, "LOCAL_RECALL_LOG_LEVEL"),
        ("", {"LOCAL_RECALL_MAX_CONTEXT": "many"}, "LOCAL_RECALL_MAX_CONTEXT"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(home, config, env, named):
    home.configure(config)
    for command in (["index"], ["search", "x"], ["serve"]):
        refused = home.run(*command, env=env, check=False)
        assert (refused.returncode, refused.stderr.count("\n")) == (2, 1) and named in refused.stderr
    assert named in home.run("status", env=env).stdout
