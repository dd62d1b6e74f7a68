"""What redaction costs, and how much it catches: python -m bench.redaction CORPUS [--show]

The baseline is the first version of the rules.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

from bench.harness import heading, row
from indexer.transcripts import excerpts
from indexer.transcripts.events import Edited, Ran, Said
from indexer.transcripts.sources import SOURCES
from logs import limits
from logs.db.processed_log import Progress
from logs.privacy import version_1
from logs.privacy.redaction import MARK, Redactor
from tests.support import secret_forms

redact = Redactor().text


def texts_of(corpus):
    """Returns the messages, and the parts of commands and edits, that a backfill redacts."""
    texts = []
    recorder = mock.Mock(text=lambda text: texts.append(text) or text)
    for client, source in SOURCES.items():
        for path in sorted((corpus / client).rglob("*.jsonl")):
            with source.open(source.transcript_at(str(path)), Progress()) as reader:
                for _, event in reader.events(1 << 40, lambda offset: True):
                    if isinstance(event, Said):
                        texts.append(event.text)
                    elif isinstance(event, Ran):
                        excerpts.of_command(event, recorder)
                    elif isinstance(event, Edited):
                        excerpts.of_edit(event, recorder)
    return texts


def cpu_seconds(rules, texts):
    began = time.process_time()
    for text in texts:
        rules(text)
    return time.process_time() - began


def report_corpus(corpus, *, show):
    texts = texts_of(corpus)
    runs = [(cpu_seconds(redact, texts), cpu_seconds(version_1.redacted, texts)) for _ in range(15)]
    ours, baseline = map(min, zip(*runs, strict=True))
    row(f"CPU time for {len(texts):,} texts, {sum(map(len, texts)) / 1e6:.1f} MB", f"{ours:.2f} s", f"{baseline:.2f} s")
    counts = [
        sum(rules(text).count(MARK) - text.count(MARK) for text in texts) for rules in (redact, version_1.redacted)
    ]
    row("Redactions in them", *counts)
    if show:
        for text in texts:
            kept = set(redact(text).splitlines())
            for line in text.splitlines():
                if line not in kept:
                    print(line)


def report_lists():
    for name in secret_forms.LISTS:
        forms, innocent = secret_forms.load(name)
        caught, changed = [], []
        for rules in (redact, version_1.redacted):
            caught.append(sum(secret_forms.is_caught(form, rules) for form in forms))
            changed.append(sum(rules(text) != text for text in innocent))
        row(f"`{name}`: caught, of {len(forms)} secrets", *caught)
        row(f"`{name}`: changed, of {len(innocent)} innocent texts", *changed)


def report_repetition():
    def microseconds_a_character(unit, size):
        return cpu_seconds(redact, [unit * (size // len(unit))]) / size * 1e6

    slowest = max(secret_forms.repeating_units(), key=lambda unit: microseconds_a_character(unit, 10_000))
    for unit in ("token=a,", slowest):
        small, large = (microseconds_a_character(unit, size) for size in (100_000, limits.CONTENT_CHARS))
        row(f"`{unit!r}` repeated, for each of 1,000,000 characters", f"{large:.1f} µs", f"of 100,000: {small:.1f} µs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--show", action="store_true", help="print each line of the corpus that is changed")
    arguments = parser.parse_args()
    heading()
    report_corpus(arguments.corpus, show=arguments.show)
    report_lists()
    report_repetition()
