"""The grammar's Lark parser. Its LALR tables take far longer to build than to load, so they are cached."""

import contextlib
import hashlib
import io
import os
import threading
from functools import cache
from pathlib import Path

import lark

_GRAMMAR = Path(__file__).with_name("plan.lark")
_OPTIONS = {"parser": "lalr", "lexer": "basic", "start": "plan", "keep_all_tokens": True}
_threads = threading.local()


def grammar_text() -> str:
    return _GRAMMAR.read_text(encoding="utf-8")


def parser() -> lark.Lark:
    """This thread's own."""
    if not hasattr(_threads, "parser"):
        _threads.parser = lark.Lark.load(io.BytesIO(saved_parser(_GRAMMAR.with_name("__pycache__"))))
    found: lark.Lark = _threads.parser
    return found


@cache
def saved_parser(folder: Path) -> bytes:
    """The parser as a pickle. Loading one runs code, so `folder` must be as trusted as the package itself."""
    path = folder / "plan.lalr"
    with contextlib.suppress(OSError):
        seal, _, saved = path.read_bytes().partition(b"\n")
        if seal == _seal(saved):
            return saved
    buffer = io.BytesIO()
    lark.Lark(grammar_text(), **_OPTIONS).save(buffer)
    saved = buffer.getvalue()
    draft = folder / f"plan.lalr.{os.getpid()}.{threading.get_ident()}"
    try:
        folder.mkdir(exist_ok=True)
        draft.write_bytes(_seal(saved) + b"\n" + saved)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
    return saved


def _seal(saved: bytes) -> bytes:
    """Differs if the file is damaged, or was made from anything else."""
    return (
        hashlib.sha256(f"{lark.__version__}{_OPTIONS}{grammar_text()}".encode() + saved).hexdigest().encode()
    )
