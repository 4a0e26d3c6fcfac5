"""Generates the protocol's code and JSON Schema. With `--check`, fails if the committed files differ."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, get_args, get_origin, get_type_hints, is_typeddict

from planlang_proto.result import ResultJson

ROOT = Path(__file__).parent
PACKAGE = Path("planlang_proto/v1")
SERVICES = ["interpreter.proto", "kernel.proto"]
SCHEMA = "result.schema.json"
JSON_TYPES = {str: "string", int: "integer", NoneType: "null", dict: "object"}


def generate(target: Path) -> None:
    plugins = [f"--plugin={Path(sys.executable).parent}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *plugins]
    everything = sorted(str(PACKAGE / path.name) for path in (ROOT / PACKAGE).glob("*.proto"))
    services = [str(PACKAGE / name) for name in SERVICES]
    for kinds, files in ((["python", "mypy"], everything), (["grpc_python", "mypy_grpc"], services)):
        outputs = [f"--{kind}_out={'quiet:' if 'mypy' in kind else ''}{target}" for kind in kinds]
        subprocess.run([*protoc, *outputs, *files], cwd=ROOT, check=True)
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema_of(ResultJson)}
    (target / PACKAGE / SCHEMA).write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")


def schema_of(hint: Any) -> dict[str, Any]:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if is_typeddict(hint):
        keys = get_type_hints(hint, include_extras=True)
        return ({"description": hint.__doc__} if hint.__doc__ else {}) | {
            "type": "object",
            "properties": {key: schema_of(its) for key, its in keys.items()},
            "required": [key for key in keys if key in hint.__required_keys__],
        }
    if kind is Annotated:
        return {"description": parts[1], **schema_of(parts[0])}
    if kind is NotRequired:
        return schema_of(parts[0])
    if kind is Literal:
        return {"enum": list(parts)}
    if kind is UnionType:
        return {"type": [JSON_TYPES[part] for part in parts]}
    if kind is list:
        return {"type": "array", "items": schema_of(parts[0])}
    return {} if kind is Any else {"type": JSON_TYPES[kind]}


def generated_files(root: Path) -> dict[str, bytes]:
    return {
        path.name: path.read_bytes() for path in [*(root / PACKAGE).glob("*_pb2*"), root / PACKAGE / SCHEMA]
    }


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        generate(ROOT.resolve())
    else:
        with tempfile.TemporaryDirectory() as fresh:
            generate(Path(fresh))
            if generated_files(Path(fresh)) != generated_files(ROOT):
                sys.exit("The generated code is stale. Run: uv run python proto/generate.py")
