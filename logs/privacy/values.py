"""Judges a candidate by its own characters: a placeholder, a path, code, words, or something random."""

from logs.privacy.scanning import MARK, compiled, matches

JUDGED_CHARS = 200
"""A longer value is judged by its start."""

_PLACEHOLDER = r"""(?ix)
    \$[{(] | [#%]\{ | \{\{ | \{% | <% | \\\(                      # a template or a substitution
  | \$(?:env:)?(?-i:[A-Za-z_]+\d?|[A-Z][A-Z\d_]*|[a-z][a-z\d]*_\w+|\d)(?:$|[./:\[-])   # a variable
  | %\w+%$ | @\w+@$ | __\w+__$ | %[sqvd]\b | %\( | :[a-z_]+$      # other ways to fill in a value
  | <.*>$ | <[a-z_ -]+$ | \{.*\}$ | \{[\w.]+$ | \[[a-z_ ]*\]$
  | [\^~]\d+\.[\dx]+(?:\.[\dx]+)?$                                # a dependency's version range
  | --[a-z-]+$                                                    # a flag
  | [\W_]+$ | .{0,12}(?:\*{3}|x{4}(?![^x_.-])|•{3}|\.{3}|…)                  # masked or cut short
  | (?:your|insert|enter|replace|put)(?:[_ -]|(?-i:[A-Z][a-z]))[a-z_ -]*$ | .*[_ -]here$
  | (?:change[_-]?(?:me|it|this)|placeholder|redacted|example|dummy|x+)$
  | (?:true|false|null|none|nil|undefined)\W*$
"""
_LOCATION = r"""(?x)
    (?:~|\.\.?)[/\\] | [A-Za-z]:\\ | (?:[a-z][a-z\d+]*:)?// | (?:arn|urn|vault|env|file|classpath|op):
  | /(?:[a-z]+|Users|Library|Volumes)/ | /[a-z_.-]+$ | @?[a-z_.-]+(?:/[a-z_.-]+\d{0,4})+/?$
  | .*\.(?:pem|key|crt|cer|der|pub|p8|p12|pfx|jks|gpg|asc|enc|env|txt|jsonl?|ya?ml|toml|ini|conf|xml|html|md|log|sql
         |py|go|rs|[jt]sx?|java|rb|php|sh)(?:[:#]L?[\d:-]+)?$
"""
_EXPRESSION = r"""(?x)
    [&*!@$:]*[A-Za-z_][\w.]*(?:!?[(\[{<|]|->|\?\.|::)           # a call, an index, a generic type
  | [&*!@$]*[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+[!?:.]?$             # an attribute
  | [(\[{<] | /.*/[a-z]*$ | ![A-Z][a-z]+$
"""
_NO_PASSWORD = r"""(?x)
    [A-Za-z][a-z_-]{0,14}$                                      # a word
  | v?[\d.:,_/TZ-]+(?:[a-z]{1,2}|bit|char)?s?$ | \d+-[a-z]+$    # a number, a version, a date, a quantity
  | [\w.+-]+@[a-z-]+\.[a-z.]+$ | [a-z]+:\d[\d.]*$  # a mail address, an image's tag
  | \d+:[a-z] | [a-z_]+=\d+$                                    # a line that grep printed, a count
  | .*(?:&&|\|\||=>|==[^=]|\)\)|\]\.|\]\(|>/)                   # operators
"""
_LONG_NAME = r"(?=[\w/-]{24,}+$)(?>.*?[A-Za-z][a-z]{2,}+){4}"
# Digits that belong to a technical term, and so are no sign of a password.
_TECHNICAL_TERM = (
    r"(?i)(?:ed|x|curve|cv)(?:25519|448)|(?:sha|aes|rsa|[hre]s|p|secp|blake)-?(?:128|224|256|384|512|2048|4096)"
    r"(?:[kr]1)?|sha[123]|md5|base(?:32|58|64)|b64|u?int(?:8|16|32|64)|float(?:32|64)|bytes32|utf-?(?:8|16)|x509|pkcs\d\d?"
    r"|oauth[12]|auth0|argon2|pbkdf2|http[23]|ipv[46]|k8s|i18n|e2e|ec2|2fa|\b[uif](?:8|16|32|64)\b"
    r"|(?-i:(?:(?<![A-Za-z\d])(?:s3|v\d)|S3|V\d)(?=[A-Z][a-z]{2}|[\W_]|$))"
)
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_UNPRONOUNCEABLE = (
    r"(?i)[a-f]+$|[^aeiouy]+$|.*(?:[^aeiouy]{5}|q[^ul]|j[^aeiouws]|[^aeioubdn]j|[^aeiou]x|[vz][^aeiouyz])"
)
_UUID = r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$"
_ORDINARY_WORDS = """
    a again an and any are argument as at auth authentication authorization basic be bearer blank bool boolean by
    bytes can cannot change char confirm credentials default different disabled do does empty enabled encrypted enter
    error expired failed false field flag for forgot from has hash hashed have header hidden hide in include incorrect
    inherit input instead integer invalid is it literal long mismatch missing must no not nothing null number object
    of omit on only option optional options or parameter plain plaintext please private prompt public required
    requires reset same-origin sensitive short should show something stdin str string strong text that the there this
    to too true undefined unknown unset valid value varchar was weak when will with wrong yes you your
"""
ORDINARY_WORDS = frozenset(_ORDINARY_WORDS.split())
"""Words of messages, help texts and type declarations."""


def is_placeholder(value: str) -> bool:
    """Tell whether the value only stands for a secret, as `$TOKEN`, `<your key>` and `****` do."""
    return MARK[:-1] in value or matches(_PLACEHOLDER, value[:JUDGED_CHARS])


def is_location(value: str) -> bool:
    """Tell whether the value is a path or an address."""
    return matches(_LOCATION, value[:JUDGED_CHARS])


def is_expression(value: str) -> bool:
    return matches(_EXPRESSION, value[:JUDGED_CHARS])


def is_uuid(value: str) -> bool:
    return matches(_UUID, value)


def words_of(name: str) -> list[str]:
    """Return the lower-case words and numbers of a name in any naming style."""
    return [piece.lower() for piece in compiled(_PIECE).findall(name)]


def has_digit(value: str) -> bool:
    """Tell whether the value has a digit outside terms such as `sha256` and `Uint8Array`."""
    value = value[:JUDGED_CHARS]
    return matches(r"\D*+\d", value) and matches(r"\D*+\d", compiled(_TECHNICAL_TERM).sub("", value))


def is_random(value: str, shortest: int = 16) -> bool:
    """Tell whether the value looks generated: it changes between cases and digits too often to be words."""
    value = value[:JUDGED_CHARS]
    if len(value) < shortest or not matches(r"(?=[^A-Za-z]*+[A-Za-z])[!-~]++$", value):
        return False
    pieces = compiled(_PIECE).findall(compiled(_TECHNICAL_TERM).sub("Term", value))
    length = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if len(piece) > 2 and not matches(_UNPRONOUNCEABLE, piece))
    if in_words < 0.5 * length or matches(r"(?:[A-Za-z]*+\d++){4}[A-Za-z\d]*+$", value):
        return True
    # Letters alone form longer pieces by chance.
    return length < (3.6 if value.isalpha() else 3.2) * len(pieces) and in_words < 0.8 * length


def is_sentence(value: str) -> bool:
    """Tell whether the value reads as a label or a message, rather than as a passphrase."""
    words = value[:JUDGED_CHARS].split()
    if not any(map(str.isascii, words)) and value.replace(" ", "").isalpha():
        return True
    if len(words) < 2:
        return False
    if any(word.lower().strip(".,:!?") in ORDINARY_WORDS for word in words):
        return len(words) < 12 or not value.replace(" ", "").isalpha() or not value.islower()
    return value[-1] in ".?:" or (value[0].isupper() and not has_digit(value))


def is_given(value: str) -> bool:
    """Tell whether a value is real, in a place where only a credential can stand."""
    if len(value) < 3 or value.lower() in ORDINARY_WORDS or is_placeholder(value):
        return False
    return not matches(r"(?i)(?:my_?)?(?:pass(?:w(?:or)?d)?|pwd|secret|token)$", value)


def looks_like_password(value: str) -> bool:
    """Tell whether a value is a password or a token, in a place where a word or code could also stand."""
    value = value[:JUDGED_CHARS]
    if len(value) < 6 or " " in value or matches(_NO_PASSWORD, value) or is_placeholder(value) or is_location(value):
        return False
    if is_expression(value):
        return is_random(value, 14) and has_digit(value) and not matches(r"\W*[A-Za-z_]+[.(\[<:-]|[(\[{<]", value)
    if matches(_LONG_NAME, value) and not is_random(value):
        return False
    return has_digit(value) or is_random(value) or matches(r"[A-Za-z]+[!@#$%^&*]+[A-Za-z]", value)
