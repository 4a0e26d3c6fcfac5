"""A git repository that none of the user's settings reach."""

import os
import subprocess

from tests.support.cli import write_files


class Repo:
    def __init__(self, folder, files=None, *options):
        self.folder = folder
        if files is not None:
            folder.mkdir(parents=True, exist_ok=True)
            self.git("init", "-b", "main", *options)
            self.commit(files)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-C", self.folder, *arguments]
        done = subprocess.run(command, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        """`None` deletes a file."""
        write_files(self.folder, {name: text for name, text in files.items() if text is not None})
        for name in (name for name, text in files.items() if text is None):
            (self.folder / name).unlink()
        self.git("add", "--all", "--force")
        self.git("commit", "-m", "Change")

    def clone(self, folder, *options):
        self.git("clone", *options, self.folder.as_uri(), folder)
        return Repo(folder)
