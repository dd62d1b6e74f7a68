"""Tells from a name, such as `DB_PASSWORD_PROD` or `--api-token`, what kind of secret its value may be."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from logs.privacy.values import is_location, words_of


class SecretKind(Enum):
    PASSWORD = "chosen by a person, so it may be any text"
    TOKEN = "issued by a service, so it is no plain word"
    KEY = "often no secret at all, so it must look random"
    LOGIN = "no name of a secret, but one may follow among its arguments"


class Name(NamedTuple):
    kind: SecretKind
    words: frozenset[str]
    is_constant: bool
    """Whether it is written in capitals, as environment variables are."""
    is_exact: bool
    """False if more words follow the telling one, as in `passwordForAlice`, and may change its meaning."""


WHOLE_WORD_TRIGGERS = ("pat", "pin", "seed", "sid", "sig")
TRIGGERS = frozenset((
    "pass", "pw", "secret", "token", "key", "auth", "cred", "psk", "salt", "cookie", "session", "sessid",
    "signature", "mnemonic", "login", "bcrypt", "senha", "signing", "jwt", "hmac", "licen", *WHOLE_WORD_TRIGGERS,
))  # fmt: skip
"""Every name that `parse` knows holds one of these."""

_KINDS = {
    SecretKind.PASSWORD: r"\w*(?:password|passwd|passphrase|passcode|passwort|secret|pwd)|secrets|passwords"
    r"|psk|mnemonic"
    r"|(?:db|pg|ssh|require|store|key|admin|user|root|smtp|mail|ftp|sql|mysql|redis|bind)?(?:pass|pw)|masterauth|senha",
    SecretKind.TOKEN: r"\w*token|(?:api|access|secret|private|app|auth|license|master)key|creds?|credentials?|auth|jwt",
    SecretKind.KEY: r"\w*key|keys|tokens|salt|cookie|sig|signature|hmac|licen[cs]e|session|\w*sess(?:ion)?id"
    r"|sid|pin|pat|seed|signing",
    SecretKind.LOGIN: r"login|bcrypt|authenticate|authentication",
}
_KIND_OF_WORD = "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _KINDS.items())
_SECRET_KEYS = "api access account private signing encryption master license auth app client shared subscription"
_PUBLIC_KEYS = (
    "public pub publishable site host cache primary foreign sort partition object row idempotency storage lookup map "
    "dedup dedupe routing s gpg recv"
)
_PUBLIC_TOKENS = "page next continuation pagination cancellation design max eos bos pad unk sync"
# After the telling word, these leave its meaning as it is ...
_QUALIFIERS = (
    "prod production dev development staging stage test qa live local ci old new current primary secondary admin root "
    "value val string str text plain raw base b hex data v wo ro rw confirmation"
)
# ... and these make it the name of something else.
_OTHER_THINGS = (
    "file path dir name names id ids url uri endpoint host user username email type kind count length len size limit "
    "min max ttl expiry expires timeout label hint prompt placeholder message msg error field input header prefix "
    "regex pattern policy ref arn env var stdin method mode algorithm version fingerprint usage provider domain at"
)
_SECRET_KEY_WORDS, _PUBLIC_KEY_WORDS, _PUBLIC_TOKEN_WORDS, _QUALIFIER_WORDS, _OTHER_THING_WORDS = (
    frozenset(words.split()) for words in (_SECRET_KEYS, _PUBLIC_KEYS, _PUBLIC_TOKENS, _QUALIFIERS, _OTHER_THINGS)
)


@lru_cache(4096)
def parse(name: str) -> Name | None:
    """Return what a name says about its value, or None if it does not suggest a secret."""
    if is_location(name) and not name.endswith(".key"):
        return None
    words = [word for word in words_of(name) if not word.isdigit()]
    for number in reversed(range(len(words))):
        if found := re.fullmatch(_KIND_OF_WORD, words[number]):
            rest = set(words[number + 1 :]) - _QUALIFIER_WORDS
            kind = _in_context(SecretKind[found.lastgroup or ""], words[number], words[number - 1] if number else "")
            if kind is None or rest & _OTHER_THING_WORDS:
                return None
            return Name(kind, frozenset(words), is_constant=name.isupper(), is_exact=not rest)
    return None


def _in_context(kind: SecretKind, word: str, previous: str) -> SecretKind | None:
    """Return the kind once the word before is taken into account: `api_key` is a secret, and `cache_key` is none."""
    if word in ("key", "keys"):
        if previous == "secret":
            return SecretKind.PASSWORD
        if previous in _SECRET_KEY_WORDS:
            return SecretKind.TOKEN
        return None if previous in _PUBLIC_KEY_WORDS else kind
    if word == "token" and previous in _PUBLIC_TOKEN_WORDS:
        return None
    if word == "secret" and previous in ("existing", "pull", "tls"):
        return None
    if word == "pass" and previous in ("first", "second", "third", "last", "single", "render", "compiler"):
        return None
    return kind
