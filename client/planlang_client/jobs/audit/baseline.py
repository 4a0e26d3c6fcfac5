"""Reads the findings of an earlier audit from its SARIF file."""

import json
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from planlang_client.errors import InputError
from planlang_client.files.text import read_text

FINGERPRINT = "planlangCode/v1"
BUG_RULE = "bug"

Baseline = Counter[tuple[str, str]]
"""How many findings have each path and fingerprint."""

_MAX_BYTES = 200_000_000


def read_baseline(path: Path) -> Baseline:
    """Unverified findings are left out: nobody has seen them as bugs."""
    text = read_text(path, _MAX_BYTES)
    try:
        runs = [run for run in json.loads(text)["runs"] if run["tool"]["driver"]["name"] == "planlang"]
        if runs and all(run.get("results") is not None for run in runs):
            return Counter(
                (
                    unquote(found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]),
                    found["partialFingerprints"][FINGERPRINT].partition(":")[0],
                )
                for run in runs
                for found in run["results"]
                if found["ruleId"] == BUG_RULE
            )
        cause = "the audit that wrote it did not finish" if runs else "another tool wrote it"
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno} is not JSON"
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        cause = "it is not the SARIF of an audit"
    raise InputError(
        "BAD_BASELINE", f"{path} is no baseline: {cause}. Write one with `planlang audit PATH --sarif FILE`"
    )
