"""Lists of ways to write a secret, and of innocent text. They are model-written, and kept in `tests/redaction_lists`.

A list has one text on a line, with `⏎` for a line break. Those below the line `INNOCENT` must stay as they are.
In those above, `«kind»` stands for an invented secret, which is made here so that no scanner flags the repository.
`«ghp_+alnum36»` puts a prefix before it, and `«=swordfish»` is that very text.
"""

import random
import re
import string
from pathlib import Path
from typing import NamedTuple

from logs.privacy import commands, names, protocols

FOLDER = Path(__file__).parent.parent / "redaction_lists"
LISTS = sorted(path.stem for path in FOLDER.glob("*.txt"))

_ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + "234567",
    "lower": string.ascii_lowercase + string.digits,
    "base": string.ascii_letters + string.digits + "+/",
    "digits": string.digits,
}
_PASSWORDS = ["Tr0ub4dor&3", "Maple!River42", "s3cr3tPw9", "Winter2031!", "Xk29fjw0qL", "p@ssW0rd99", "Blue#Otter77x"]


class Form(NamedTuple):
    text: str
    secrets: list[str]


def load(name, seed=0):
    """Returns a list's forms, with secrets filled in, and its innocent texts."""
    chance = random.Random(seed)
    forms, innocent = (
        [line.replace("⏎", "\n") for line in part.splitlines() if line]
        for part in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").split("\nINNOCENT\n")
    )
    return [_filled(form, chance) for form in forms], innocent


def is_caught(form, redact):
    """Returns whether no six consecutive characters of any of its secrets are left."""
    clean, around = redact(form.text), re.sub("|".join(map(re.escape, form.secrets)), " ", form.text)
    parts = [secret[start : start + 6] for secret in form.secrets for start in range(max(len(secret) - 5, 1))]
    return not any(part in clean and part not in around for part in parts)


def fragments():
    """Returns the rules' own triggers, and the syntax that the rules look for around them."""
    return [
        *sorted(names.TRIGGERS | commands.RULES.triggers | protocols.RULES.triggers),
        *["password", "DB_PASSWORD", "--token", "api_key", "name: ", "value: ", "kind: Secret\n", "data:\n", ": |\n"],
        *["<private>", "</private>", "<Private>", "</Private>", "-----BEGIN " + "PRIVATE KEY-----", "-----END X-----"],
        *["sk-", "ghp_", "eyJ", "hf_", "@tcp(", ":5432:", " -p", " -u ", " is ", "[REDACTED]", "x9y8z7w6", "Qz7!", "a"],
        *"=:,;\"'` \n\\.-_/@()<>{}$&|é",
    ]


def repeating_units():
    """Returns short texts whose repetition keeps the rules as busy as can be."""
    endings = ["", " ", "=", "=a,", '="', ": x9y8z7w6 ", " is Ab1", "(", "-", ":", "\n "]
    return [fragment + ending for fragment in fragments() for ending in endings]


def _filled(template, chance):
    secrets = []

    def invent(match):
        secrets.append(_invented(match[1], chance))
        return secrets[-1]

    return Form(re.sub("«(.+?)»", invent, template), secrets)


def _invented(kind, chance):
    if kind.startswith("="):
        return kind[1:]
    if kind == "password":
        return chance.choice(_PASSWORDS)
    if kind == "uuid":
        return "-".join(_invented(f"hex{length}", chance) for length in (8, 4, 4, 4, 12))
    prefix, _, body = kind.rpartition("+")
    alphabet = body.rstrip(string.digits)
    return prefix + "".join(chance.choices(_ALPHABETS[alphabet], k=int(body.removeprefix(alphabet))))
