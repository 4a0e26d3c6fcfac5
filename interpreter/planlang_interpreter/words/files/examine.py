"""`examine`: one worker answers the plan's own question about a shard, which then counts as read."""

from typing import Any

from planlang_interpreter.text import prompt as packaged
from planlang_interpreter.words.family import Step
from planlang_interpreter.words.files.reading import folder_of, span_of
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed, message, schema_request
from planlang_interpreter.workers.requests import WorkerRequest
from planlang_interpreter.workers.schema import Schema


async def examine(
    step: Step, shard: list[str], prompt: str, schema: Any, model: str, sample: int
) -> dict[str, Any]:
    folder = folder_of(step.context)
    spans = [span_of(folder, entry) for entry in shard]
    wanted = None if schema is None else Schema.of(schema)

    async def converse(conversation: Conversation) -> Any:
        # The question comes after the text, so that providers can cache the prompt's start across questions.
        shown, task = [folder.render(span) for span in spans], f"=== end of the files ===\n\n{prompt}"
        messages = [
            message("system", packaged(__package__, "examine")),
            message("user", *shown, task + schema_request(wanted)),
        ]
        return await conversation.answer(messages, WorkerRequest([*shown, task], wanted))

    label = shard[0] + (f" and {len(shard) - 1} more" if len(shard) > 1 else "")
    outcome = await step.worker(converse, model, label, sample)
    if isinstance(outcome, WorkerFailed):
        step.note("unread", spans=spans, cause=outcome.message)
        return {"answer": None, "source": step.worker_name()}
    step.note("scanned", spans=spans, found=[], overflow=[], misplaced=[])
    return {"answer": outcome, "source": step.worker_name()}
