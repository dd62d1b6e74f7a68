"""Secrets go, and ordinary text stays. The keys here are invented, and assembled so that no scanner flags them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logs.privacy.redaction import MARK, Redactor

NOISE = "q7Zt4Lm9Xv2Rb8Nc5Kd1Wf6Hg3Jp0SyAeUiO7Tn4Bk2"
KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
redact = Redactor().text


@pytest.mark.parametrize(
    "prefix",
    "sk-ant-api03- sk-proj- sk- ghp_ github_pat_ glpat- xoxb- AIza sk_live_ hf_ npm_ pypi-Ag whsec_ ya29.".split(),  # noqa: SIM905
)
def test_provider_keys(prefix):
    assert redact(f"use {prefix}{NOISE}, then go") == f"use {MARK}, then go"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("id {}", "AKIA" + "Q7ZT4LM9XV2RB8NC"),
        ("jwt {} end", f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}"),
        ("curl -H 'Authorization: Bearer {}' x", "abcdefghijklmnop"),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("send bearer {}", NOISE),
        ("postgres://app:{}@db.internal/shop", "p@ss!word"),
        ("redis://:{}@localhost", "hunter"),
        ("DB_PASSWORD={}", "correcthorse"),
        ("export AWS_SECRET_ACCESS_KEY={}", "wJal/K7MDENG+bPxRfiCY"),
        ('password = "{}"', "open sesame"),
        ('{{"api_key": "{}", "n": 1}}', NOISE),
        ('{{\\"password\\": \\"{}\\"}}', "hunter2"),
        ("password: {}", "hunter2"),
        ('password           = "{}"', "Xk29fjw0q"),
        ("DB_PASSWORD={}", "Summer.Rain2024"),
        ("DB_PASSWORD={} next", "P4ss(w0rd),x"),
        ("API_TOKEN={}", "abc123def456.ghi789jkl012"),
        ("aws_secret_access_key = {}", "/Jalr" + NOISE),
        ("**Password:** {}", "Xk29fjw0q"),
        ('apiKey =\n    "{}";', NOISE),
        ("postgres://u:{}@host", "ab/c9Xk2"),
        ("STRIPE_KEY={}", NOISE),
        ("PASS={}", "swordfish"),
        ("mysql -u root -p{} shop", "S3cr3tPw9"),
        ("login(password={})", "hunter2"),
        ("password: {}", "Tr0ub4dor&3"),
        ('password: str = "{}"', "hunter2"),
        ("clientSecret := `{}`", NOISE),
        ("Server=db;Pwd={};", "s3cret!x"),
        ("mysql --password={} shop", "swordfish"),
        ("curl -u admin:{} x", "swordfish"),
        ("a\n{}\nb", f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}\n-----END RSA PRIVATE KEY-----"),
        (
            "a\n{}\nb",
            f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{KEY_BODY}\n-----END RSA PRIVATE KEY-----",
        ),
        ("cut off: {} and on", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY_BODY}\n{KEY_BODY}"),
    ],
)
def test_secrets_in_context(template, secret):
    assert redact(template.format(secret)) == template.format(MARK)


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 by 3f1c0c69-dbdd-4591-a177-47da6c2b6a2c",
        "token = lexer.next_token()",
        "password = os.environ['DB_PASSWORD']",
        "login(user=user, password=password)",
        "Auth{Password: cfg.Password, Token: token}",
        "password: string;",
        "login(password=new_pw)",
        "password: Option<String>, accessToken: Promise<string>, secretKey: Uint8Array",
        "token = lexer->next_token; token: user?.token, password: formData.password!",
        "http://localhost:3000?email=a@b.com and http://localhost:4873/@scope/pkg",
        "cache_key = 3f1c0c69-dbdd-4591-a177-47da6c2b6a2c",
        "second pass: rename_all2 and bypass=something",
        "max_tokens=2000 and token_count: 123456789",
        "export TOKEN=$GITHUB_TOKEN API_KEY=${KEY} SECRET=<your-secret>",
        "if password == other1234:",
        "postgres://app:${PASSWORD}@db and https://host:8080/a@b",
        "the task-runner-configuration-file-2024-version is sk-learn-compatible",
        "Bearer authentication is used",
        "--- PASS: TestSync (0.06s)",
        "PWD=/home/dev/shop",
        'input("Password: ") + "x"',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a<private>b</private>c", "ac"),
        ("a<PRIVATE>b\n<private>c</private>d</private>e", "ae"),
        ("a<private>b", "a"),
        ("a <Private>b</private>c", "a c"),
        ("a<private>b</Private>c", "ac"),
        ("a<private>List<Private> b</private>c", "ac"),
        ("a<private> <Private>b</Private> c</private>d", "ad"),
        ("List<Private> a <private>b</private>c", "List<Private> a c"),
        ("a<private>b</private><private>c</private>d", "ad"),
    ],
)
def test_private_text(text, kept):
    assert redact(text) == kept


@given(
    st.lists(st.sampled_from(["password", "=", ": ", '"', " ", "x9y8z7w6", "://", "a:", "@h", "Bearer ", NOISE, "\n"]))
)
def test_redacting_twice_changes_nothing_more(pieces):
    assert redact(once := redact("".join(pieces))) == once
