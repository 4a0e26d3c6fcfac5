"""What `--work PATH` means."""

from pathlib import Path

from planlang_client.files.folder import Work, check_size, read_folder
from planlang_client.files.table import Table, is_table, read_table
from planlang_client.files.upload_limit import UploadLimit


def read_work(path: Path, *, runnable: bool = False, limit: UploadLimit | None = None) -> Work | Table:
    if is_table(path):
        return read_table(path)
    check_size(path, limit, runnable=runnable)
    return read_folder(path, runnable=runnable)
