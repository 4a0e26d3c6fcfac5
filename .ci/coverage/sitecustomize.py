"""With this folder in PYTHONPATH, pytest's workers, commands and services measure their own coverage.

Coverage's own variable would not do: the interpreter is given only a few, so that no key reaches it.
A plan's sandbox and confined programs are not measured. They can't write the data, and must stay so.
"""

import resource
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_PYTEST_WORKER = "import sys;exec(eval(sys.stdin.readline()))"
_MEASURED = {"planlang_client", "planlang_interpreter", "planlang_kernel", _PYTEST_WORKER}
# Tests of a full disk or of too little memory set these, and measuring needs both.
_LIMITS = (resource.RLIMIT_FSIZE, resource.RLIMIT_DATA)
_unlimited = all(resource.getrlimit(kind)[0] == resource.RLIM_INFINITY for kind in _LIMITS)

if _unlimited and _MEASURED.intersection(sys.orig_argv):
    import coverage

    coverage.Coverage(_ROOT / ".coverage", config_file=_ROOT / "pyproject.toml", auto_data=True).start()
