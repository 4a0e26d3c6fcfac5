"""`evidence`: running a finding's failing call."""

from planlang.words.files.contract import EVIDENCE_BYTES
from planlang_interpreter.text import clip
from planlang_interpreter.words.family import Step
from planlang_interpreter.words.files.places import FindingDict
from planlang_interpreter.words.files.reading import folder_of
from planlang_interpreter.words.scratch.copy import Snapshot
from planlang_proto.secrets import redact

_GOT_BYTES = 800
_WORDING = {
    "agrees": "It gave what the report says is right: {}",
    "differs": "It gave something other than the report expects: {}",
    "raised": "It raised: {}",
    "not run": "Not run: {}",
}


async def evidence(step: Step, finding: FindingDict) -> dict[str, str]:
    """It runs on the work as it was found, without any edits."""
    path, call, expected = finding["file"], finding["failing_call"], finding["expected"]
    folder, runner = folder_of(step.context), step.context.runner

    async def run() -> list[str]:
        assert runner
        called = await runner.call(Snapshot(folder, (), {}).on_disk(), path, call, expected)
        return [called.status, clip(redact(called.got), _GOT_BYTES)]

    if runner is None:
        status, got = "not run", "running code is off."
    elif not call or path not in folder.texts:
        status, got = "not run", "the finding names no call in a file of the work."
    else:
        status, got = await step.once(["evidence", path, call, expected], run)
    text = clip(_WORDING[status].format(got), EVIDENCE_BYTES)
    return {"call": call, "got": "" if status == "not run" else got, "text": text, "status": status}
