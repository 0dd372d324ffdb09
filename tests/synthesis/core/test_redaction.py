import base64
import random

import pytest

from synthesis.context.evidence.privacy import without_suspects
from synthesis.core.secrets import MARK, Redactor

BODY = base64.b64encode(random.Random(0).randbytes(48)).decode()
KEY = random.Random(0).randbytes(16).hex()
HEADER = "-----BEGIN RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("TOKENIZER_NAME", "meta-llama/Llama-3.1-8B-Instruct", False),
        ("TOKENIZER", "sentence-transformers/all-MiniLM-L6-v2", False),
        ("KEYCLOAK_URL", "https://login.example.com/realms/acme2024", False),
        ("OAUTH_TOKEN_URL", "https://login.example.com/oauth2/token", False),
        ("SSH_KEY", "/home/someone/.ssh/id_rsa", False),
        ("KEYWORDS", "refunds, returns, shipping", False),
        ("OPENAI_API_KEY", KEY, True),
        ("apiKeyProd", "correct-horse-battery", True),
        ("PGPASSWORD", "/correct/horse/battery", True),
        ("SECRET_KEY_BASE", KEY, True),
        ("AWS_SECRET_ACCESS_KEY", "/" + BODY, True),
        ("KEYCLOAK_CREDENTIAL", KEY, True),
        ("SECRET_URL", f"https://example.com/hook/{KEY}", True),
        ("KEYCLOAK_URL", f"https://admin:{KEY}@example.com", True),
    ],
)
def test_only_a_secrets_value_leaves_an_answer(monkeypatch, name, value, is_secret):
    monkeypatch.setenv(name, value)
    assert MARK.sub("#", Redactor().data(f"Use {value}.")) == f"Use {'#' if is_secret else value}."
    assert MARK.fullmatch(Redactor([name]).data(value))


@pytest.mark.parametrize(
    "text",
    [
        f"The file starts with `{HEADER}`.\n\nThe rest of the guide follows.",
        "The token is base64-encoded, and the password is SHA-256-hashed.",
        "Get a token: https://example.com/v2/tokens",
        "input_cost_per_token: 0.000002",
        'api_key = "your-api-key"',
        "See numpy/_core/src/npysort/x86-simd-sort/LICENSE and sk-learn-compatible-Estimators.",
    ],
)
def test_prose_about_secrets_stays(text):
    assert without_suspects(text) == text


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("A secret: password = '{}' # not a secret", "secret"),
        ('{{"db_pass": "{}"}}', "correct horse"),
        ('if "{}" == user_password:', "swordfish"),
        ('private_key "{}";', "swordfish"),
        ("x" * 3000 + " pwd: '{}'", "swordfish"),
        ("The password is {} today.", "hunter2hunter2"),
        ("//example.com/:_authToken={}", "npm_" + KEY),
        ("Use {} here.", "sk-" + KEY),
        ("Before.\n{}\nAfter.", f"{HEADER}\n{BODY}\n{BODY}\nAbc=\n-----END RSA PRIVATE KEY-----"),
        ("Before.\n{}\nAfter.", f"{HEADER}\n{BODY}\n{BODY}"),
    ],
    ids=lambda text: text[-20:],
)
def test_the_secret_goes_and_nothing_else(form, secret):
    assert without_suspects(form.format(secret)) == form.format("[secret]")
