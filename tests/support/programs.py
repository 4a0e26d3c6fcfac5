"""Programs that some tests need, and that `uv` doesn't install. `.ci/programs` does."""

import os
import shutil

import pytest

_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_NAMES = {
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", _MAC_CHROME),
}


def program(name):
    """Its path."""
    found = next(filter(None, map(shutil.which, _NAMES.get(name, [name]))), None)
    return found or missing(f"{name} is not on the path: docs/internals/development.md says how to get it")


def missing(why):
    """Skips the test. Under `.ci/run`, which has installed everything, that would hide a fault."""
    if os.environ.get("PLANLANG_TEST_ALL"):
        pytest.fail(why)
    pytest.skip(why)
