"""What `--work PATH` means."""

from pathlib import Path

from planlang_client.files.folder import Work, read_folder
from planlang_client.files.table import Table, is_table, read_table


def read_work(path: Path, *, runnable: bool = False) -> Work | Table:
    return read_table(path) if is_table(path) else read_folder(path, runnable=runnable)
