"""A file is replaced whole, or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from planlang_client.errors import InputError


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A draft, which takes the file's place once all of it is on disk. `mode` is for a new file."""
    with _draft(path, mode) as draft:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path.resolve())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def check_writable(path: Path) -> None:
    """For use before anything is spent on what the file is to hold."""
    with _draft(path, 0o600):
        pass


@contextlib.contextmanager
def _draft(path: Path, mode: int) -> Iterator[Path]:
    try:
        if path.exists() and not path.is_file():
            raise InputError("CANNOT_WRITE", f"can't write {path}: it is not a regular file")
        draft = path.resolve().with_name(f".planlang-{uuid.uuid4().hex}")
        if not draft.parent.exists():
            raise InputError("CANNOT_WRITE", f"can't write {path}: there is no folder {draft.parent}")
        draft.touch(mode, exist_ok=False)
        try:
            if path.exists():
                shutil.copymode(path, draft)
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError("CANNOT_WRITE", f"can't write {path}: {error.strerror}") from None
