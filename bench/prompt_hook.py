"""How often the prompt hook speaks when it should, and when it should not; and what both hooks cost.

    python -m bench.prompt_hook CORPORA [--store DIR] [--embed]

CORPORA holds `coding-sessions/` and `locomo/`. Every prompt goes through `recall_context`, in a new session.
The corpus's own queries are asked in the project of their session, and the unrelated ones in its largest project.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
import uuid
from collections import Counter, defaultdict
from pathlib import Path

from tests.support.home import Home

_SHOWN_ID = re.compile(r"^- \[[^\]]*\bid ([0-9a-f]{8})\]", re.MULTILINE)


def queries(corpus):
    return [json.loads(line) for line in (corpus / "queries.jsonl").read_text(encoding="utf-8").splitlines()]


def ask(window, prompt, seconds):
    began = time.perf_counter()
    text = window.text("recall_context", prompt=prompt, session_id=str(uuid.uuid4()))
    seconds.append(time.perf_counter() - began)
    return text


def warm_window(home, project):
    window = home.window(env={"CLAUDE_PROJECT_DIR": project})
    window.search("warm up")
    return window


def median_ms(run, times=11):
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - began)
    return round(1000 * statistics.median(seconds))


def measure(home, corpora, every, verbose):
    project_of = dict(home.rows("SELECT id, project FROM sessions"))
    sizes = Counter(dict(home.rows("SELECT project, count(*) FROM memories GROUP BY project")))
    sessions_of = defaultdict(set)
    for key, session in home.rows("SELECT substr(id, 1, 8), t.session_id FROM memories JOIN turns t USING (seq)"):
        sessions_of[key].add(session)
    by_project = defaultdict(list)
    for row in queries(corpora / "coding-sessions"):
        by_project[max((project_of.get(key, "") for key in row["sessions"]), key=sizes.__getitem__)].append(row)

    right, answered, seconds = [], [], []
    for project, rows in by_project.items():
        window = warm_window(home, project)
        for row in rows:
            shown = _SHOWN_ID.findall(ask(window, row["query"], seconds))
            answered += [row["query"]] * bool(shown)
            right.append(any(sessions_of[key].intersection(row["sessions"]) for key in shown))
        window.close()
    figures = {"own queries": len(right), "own: got anything": len(answered) / len(right)}
    figures["own: got the right session"] = statistics.mean(right)

    largest = sizes.most_common(1)[0][0]
    unrelated = tomllib.loads(Path(__file__).with_name("unrelated_prompts.toml").read_text(encoding="utf-8"))
    unrelated["locomo"] = [row["query"] for row in queries(corpora / "locomo")[::every]]
    window = warm_window(home, largest)
    for name, prompts in unrelated.items():
        spoken = [prompt for prompt in prompts if ask(window, prompt, [])]
        figures[f"{name} ({len(prompts)}): got anything"] = len(spoken) / len(prompts)
        if verbose:
            print(name, spoken, file=sys.stderr)
    window.close()

    def hook(event, **given):
        given = {"cwd": largest, "session_id": str(uuid.uuid4()), **given}
        assert home.run("hook", event, input=json.dumps(given)).stdout, f"{event} printed nothing"

    prompt = next(row["query"] for row in by_project[largest] if row["query"] in answered)
    return figures | {
        "recall_context p50 ms": 1000 * statistics.median(seconds),
        "recall_context p95 ms": 1000 * statistics.quantiles(seconds, n=20)[-1],
        "hook session-start ms": median_ms(lambda: hook("session-start")),
        "hook user-prompt-submit ms": median_ms(lambda: hook("user-prompt-submit", prompt=prompt)),
        "baseline: python that imports json and sqlite3 ms": median_ms(
            lambda: subprocess.run([sys.executable, "-c", "import json, sqlite3"], check=True)
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--store", type=Path, help="keep the store here between runs")
    parser.add_argument("--embed", action="store_true", help="with embeddings, which take minutes to make")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth LoCoMo question")
    parser.add_argument("--verbose", action="store_true", help="list the unrelated prompts that got something")
    arguments = parser.parse_args()
    corpus = arguments.corpora.resolve() / "coding-sessions"
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder).resolve())
        home.store = (arguments.store or home.store).resolve()
        home.env |= {
            "LOCAL_RECALL_HOME": str(home.store),
            "CLAUDE_CONFIG_DIR": str(corpus / "claude"),
            "CODEX_HOME": str(corpus / "codex"),
            "LOCAL_RECALL_EMBEDDER": "on" if arguments.embed else "off",
        }
        try:
            home.run("index", *["--embed"] * arguments.embed)
            figures = measure(home, arguments.corpora, arguments.every, arguments.verbose)
        finally:
            home.close()
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
