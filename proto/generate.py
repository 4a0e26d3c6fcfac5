"""Generates the Python code of the protocol. With `--check`, fails if the committed code differs."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent
PACKAGE = Path("planlang_proto/v1")
SERVICES = ["interpreter.proto", "kernel.proto"]


def generate(target: Path) -> None:
    plugins = [f"--plugin={Path(sys.executable).parent}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *plugins]
    everything = sorted(str(PACKAGE / path.name) for path in (ROOT / PACKAGE).glob("*.proto"))
    services = [str(PACKAGE / name) for name in SERVICES]
    for kinds, files in ((["python", "mypy"], everything), (["grpc_python", "mypy_grpc"], services)):
        outputs = [f"--{kind}_out={'quiet:' if 'mypy' in kind else ''}{target}" for kind in kinds]
        subprocess.run([*protoc, *outputs, *files], cwd=ROOT, check=True)


def generated_files(root: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (root / PACKAGE).glob("*_pb2*")}


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        generate(ROOT.resolve())
    else:
        with tempfile.TemporaryDirectory() as fresh:
            generate(Path(fresh))
            if generated_files(Path(fresh)) != generated_files(ROOT):
                sys.exit("The generated code is stale. Run: uv run python proto/generate.py")
