"""Finds tokens by the format that their issuer gives them, wherever they stand.

To add one, put its prefix in a list below, or its whole pattern in `_OTHER_FORMATS`.
"""

import re
import string
from collections.abc import Iterator
from itertools import groupby

from logs.privacy.scanning import Span, byte_table, compiled, follows
from logs.privacy.values import is_random

# Nothing else starts like these, so all that follows is taken, unless it is plain words such as `your-key-here`.
_DISTINCT_PREFIXES = """
    sk-ant- sk-proj- sk-or- sk-svcacct- sk-admin- sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_
    github_pat_ glpat- glrt- gldt- glptt- glcbt- glft- glimt- gloas- glsoat- glagent- glffct- GR1348941
    AIza ya29. GOCSPX- xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- pypi-Ag AGE-SECRET-KEY-1
    dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ lin_api_ dckr_pat_ dckr_oat_ pscale_tkn_ pscale_pw_
    pscale_oauth_ xkeysib- xsmtpsib- sq0atp- sq0csp- PMAK- NRAK- NRII- HRKU- ATATT3 sha256~ tskey- sb_secret_
"""
# A name in code could start like these, so what follows must look random.
_SHORT_PREFIXES = """
    sk- sk_ hf_ api_org_ npm_ gsk_ r8_ xai- pplx- sbp_ hvs. hvb. hvr. dp.pt. dp.st. dp.sa. dp.ct. dt0c01. dapi
    glsa_ glc_ sntrys_ sntryu_ ntn_ secret_ pul- pnu_ rubygems_ rdme_ sgp_ squ_ sqp_ sqa_ tfp_ figd_ nfp_ fo1_ fm2_
    ops_ bkua_ rnd_ re_ key- ico- fio-u- EZAK EZTK AKCp ABSK ATBB CCIPAT_ CLOJARS_ FLWSECK- FLWSECK_TEST- LTAI
    shippo_live_ shippo_test_ duffel_live_ duffel_test_ pat-na1- pat-eu1- lsv2_ pcsk_ tvly- nvapi- phx_ sl. 1//0
"""
_OTHER_FORMATS = {
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{20,}+",
    "AWS access key id": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "JSON Web Token": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+",
    "OpenAI, older keys": r"sk-(?=[\w-]{0,40}\d)[A-Za-z0-9]{20}[\w-]*+",
    "SendGrid": r"SG\.[\w-]{16,64}+\.[\w-]{16,}+",
    "Twilio": r"SK[0-9a-f]{32}\b",
    "Mailchimp": r"[0-9a-f]{32}-us\d\d?\b",
    "Airtable": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
    "Terraform Cloud": r"[A-Za-z0-9]{14}\.atlasv1\.[\w-]{40,}+",
    "Microsoft Entra client secret": r"[\w.~]{3}\dQ~[\w.~-]{30,}+",
    "Mapbox": r"sk\.eyJ[\w-]{20,}+\.[\w-]{16,}+",
    "Facebook and Square": r"EAA[ACM](?=[\w-]{0,40}\d)(?![\w-]{0,50}AAAA)[\w-]{56,400}+(?![\w+/=-])",
    "Telegram bot": r"(?:bot)?\d{8,12}:AA[\w-]{30,}+",
    "Discord bot": r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,38}\d)[\w-]{27,}+",
    "Slack webhook": r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}+",
    "Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d{1,30}+/[\w-]{30,}+",
    "Teams webhook": r"IncomingWebhook/[0-9a-f]{32}[\w/-]*+",
    "A private key in Base64": r"LS0tLS1CRUdJTi(?:BSU0EgUFJJVkFURS|BQUklWQVRF|BFQyBQUklWQVRF|BPUEVOU1NI)[\w+/=]*+",
}


def _any_of(prefixes: str) -> str:
    """Return a pattern for the prefixes, grouped by their first character so that few have to be tried."""
    groups = groupby(sorted(prefixes.split()), key=lambda prefix: prefix[0])
    return "|".join(f"{first}(?:{'|'.join(re.escape(prefix[1:]) for prefix in group)})" for first, group in groups)


_TOKEN = (
    r"(?a)(?<![A-Za-z0-9])(?=[!-~]{20})(?:"
    rf"(?:{_any_of(_DISTINCT_PREFIXES)})(?![a-z_-]{{1,40}}+(?![\w-]))[\w-]{{10,}}+(?:\.[\w-]{{8,}}+){{0,4}}+(?:=\w{{8}})?"
    rf"|{'|'.join(_OTHER_FORMATS.values())}"
    rf"|(?:{_any_of(_SHORT_PREFIXES)})(?=[\w.+/-]{{0,20}}?[A-Za-z0-9]{{16}})"
    r"(?P<body>[\w+-]++(?:[./][\w+-]{8,}+){0,40}+={0,2}))"
)
# Hexadecimal of a commit's or a SHA-256's length is left out.
_GENERATED = r"""(?<=[="'])(?!(?:[0-9a-f]{40}|[0-9a-f]{64})\b)[A-Za-z0-9+][A-Za-z0-9+/]{31,200}+={0,2}(?![\w.+/-])"""
# An environment variable, a query's parameter, and the argument of a client's constructor.
_PLACES_FOR_KEYS = (
    r"""(?-i:\b(?!\w*(?:ID|SHA|HASH|SUM|DIGEST|MD5|REV|PUB|PATH|DIR|ADDRESS))[A-Z][A-Z\d_]+)=["']?"""
    r"""|[?&](?:code|appid)=|(?-i:\b(?!UUID|\w*(?:Id|ID|Hash|Public))[A-Z][A-Za-z]+)\((?:"\w+", )?b?["']"""
)
_SHORTEST_BODY = 20
_LONGEST_SEARCH = 1 << 16
# `x` for what makes up a token's parts, `.` for what joins them, and a space for the rest.
_MASK = byte_table({string.ascii_letters + string.digits + "_-": "x", ".~+/=:": "."})
_LONG_PART = b"x" * _SHORTEST_BODY
# A token has many letters or digits in a row, and most long paths and names do not.
_ALPHANUMERIC = byte_table({string.ascii_letters + string.digits: "x"})
_UNBROKEN = b"x" * 7


def spans(text: str, encoded: bytes) -> list[Span]:
    """Return the tokens in a text, given also with one byte for each character.

    Trying every format at every position would cost more than all other rules together, so only long words are tried.
    """
    found: list[Span] = []
    mask, end = encoded.translate(_MASK), 0
    while (part := mask.find(_LONG_PART, end)) >= 0:
        start, end = mask.rfind(b" ", 0, part) + 1, mask.find(b" ", part)
        if end < 0:
            end = len(mask)
        if text.startswith(("\\n", "\\t"), max(start - 1, 0)):
            start += 1
        if _UNBROKEN in encoded[start:end].translate(_ALPHANUMERIC):
            if end - start >= 32 and (text[start - 1] in "\"'" or "=" in text[start:end]):
                found += _given_without_a_name(text, start, min(end, start + _LONGEST_SEARCH))
            # A very long word is searched in pieces that overlap.
            for piece in range(start, end, _LONGEST_SEARCH // 2):
                found += _tokens_in(text[piece : min(piece + _LONGEST_SEARCH, end)], piece)
    return found


def _given_without_a_name(text: str, start: int, end: int) -> list[Span]:
    """Return the word's value if it is long and random, and stands where keys are commonly put."""
    match = compiled(_GENERATED).search(text, start, end)
    if match and follows(_PLACES_FOR_KEYS, text, match.start(), 60) and is_random(match[0]):
        return [match.span()]
    return []


def _tokens_in(word: str, offset: int) -> Iterator[Span]:
    for token in compiled(_TOKEN).finditer(word):
        if token["body"] is None or is_random(token["body"], _SHORTEST_BODY):
            yield offset + token.start(), offset + token.end()
