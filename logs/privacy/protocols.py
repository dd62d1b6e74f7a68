"""Finds credentials in URLs, HTTP headers, SQL, and calls that take a user and a password."""

from logs.privacy.scanning import Rule, Rules, matches
from logs.privacy.values import has_digit, is_expression, is_given, is_random, looks_like_password

_HEADER_LINK = r"""\\?["']?\]?(?:[ \t]{0,4}+(?:=>|[:=,])|[ \t])[ \t]{0,4}+\\?["'`]?(?!authorization)"""
_HEADER_VALUE = r"""(?P<secret>[^\s"'`,;\\)\]]{6,8000}+)"""
_QUOTED = r"""["'](?P<secret>[^"'\n]{3,200}+)["']"""
# "Identified by" is also English.
_IN_SQL = r"""(?:(?=IDENT)|(?<=['"`] )|(?=.{1,200}['"];))"""
_USER_ARGUMENT = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w.$]{1,60}+),\s{0,40}+"""


def _is_header_credential(value: str) -> bool:
    if is_expression(value) and not has_digit(value):
        return False
    return is_given(value) and not matches(r"[A-Z_]+$|[a-z]+(?:[A-Z_][a-z]{2,})*\.?$(?<![a-z]{16})", value)


def _is_issued(value: str) -> bool:
    return is_random(value) and looks_like_password(value)


def _is_password_argument(value: str) -> bool:
    is_name = matches(r"(?i)(?:user|[a-z]+_password)$", value)
    return is_given(value) and not is_name and " " not in value and (has_digit(value) or not is_expression(value))


RULES = Rules(
    # https://user:x@host. The user may be a mail address, and the password may hold an unescaped @ or /.
    Rule(
        "://",
        r"""://[^\s/:"'`]{0,200}+:(?=[^\s@]{0,400}+@)(?!\d{1,5}+[/?#])"""
        r"""(?P<secret>[^\s/"'`]{1,400}|[^\s@"'`]{1,100})(?=@[\w\[$<{/])""",
        is_given,
    ),
    # https://x@host
    Rule(
        "://",
        r"(?<!ssh)://(?P<secret>[\w.~%+=-]{12,400}+)(?::(?:x-oauth-basic)?)?@",
        lambda value: is_random(value, 12),
    ),
    Rule("oracle", r"oracle:thin:\w{1,40}/(?P<secret>[^\s@]{1,100}+)@", is_given),
    Rule(
        "authorization",
        rf"(?i)authorization{_HEADER_LINK}(?:bearer|basic|token|api-?key|bot|key) {_HEADER_VALUE}",
        _is_header_credential,
    ),
    Rule("authorization", rf"(?i)authorization{_HEADER_LINK}(?:[\w-]{{2,30}}+ )?{_HEADER_VALUE}", _is_issued),
    Rule("bearer", rf"(?i)\bbearer {_HEADER_VALUE}", lambda value: len(value) >= 16 and looks_like_password(value)),
    Rule("basic", r"Basic (?P<secret>[A-Za-z\d+/]{14,400}+={0,2})", _is_issued),
    Rule("identified", rf"{_IN_SQL}(?i:identified (?:with \w{{1,40}} )?by (?:password )?){_QUOTED}", is_given),
    Rule("identified", r"(?i)identified by (?P<secret>[\w#$!@]{6,100}+)", looks_like_password),
    Rule("password", rf"(?i)password for \S{{1,100}}+ ?= ?(?:password\()?{_QUOTED}", is_given),
    # auth=("user", "x"), BasicAuth("user", "x"), login("user", "x")
    Rule(
        "auth login credential",
        rf"(?i)(?:auth(?:entication)?|login|credentials?)(?: ?[=:] ?)?[(\[]"
        rf"\s{{0,40}}+(?=[\"']){_USER_ARGUMENT}{_QUOTED}",
        _is_password_argument,
    ),
    # getConnection(url, "user", "x"), mysqli_connect("host", "user", "x"), new PDO(dsn, "user", "x")
    Rule(
        "connect mysqli pdo",
        rf"(?i)(?:connect(?:ion)?|mysqli|pdo)\(\s{{0,40}}+(?:{_USER_ARGUMENT}){{2}}{_QUOTED}",
        _is_password_argument,
    ),
)
