import json

import pytest

from planlang_proto.secrets import redact

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5" * 4
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    "secret",
    [
        *(prefix + BODY for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "glpat-", "sk_live_")),
        "AIza" + BODY[:35],
        "AKIA" + BODY[:16].upper(),
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    ],
)
def test_a_token_goes_and_its_surroundings_stay(secret):
    assert redact(f'KEY="{secret}", or\\n{secret}.') == 'KEY="[secret]", or\\n[secret].'


def test_secrets_known_by_what_is_around_them():
    assert redact(f"Authorization: Bearer {BODY}") == "Authorization: Bearer [secret]"
    assert redact("postgres://app:hunter2@db/x") == "postgres://app:[secret]@db/x"
    key = f"{BEGIN}\n{BODY}\n{BODY}\nAb==\n{END}\nnext"
    assert redact(key) == f"{BEGIN}\n[secret]\n[secret]\n[secret]\n{END}\nnext"
    assert json.loads(redact(json.dumps(key))) == f"{BEGIN}[secret]\n{END}\nnext"


@pytest.mark.parametrize(
    "text",
    [
        "task-queue-worker-number-12345678 and sk-learn-compatible-estimators",
        f"commit {'ab12' * 10}",
        'f"https://{user}:{password}@host" or http://localhost:8080/a@b',
        "Bearer authentication_is_required_here",
        f'if line == "{BEGIN}":\n    return',
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text
