"""`report`: a writer ranks findings and sums them up. It can't add, change or drop one."""

from typing import Any

from planlang.words.files.contract import FINDINGS_PER_WRITER, RANKED_LINE_BYTES
from planlang.work.tokens import bytes_in
from planlang_interpreter.text import clip, prompt
from planlang_interpreter.words.family import Step, together
from planlang_interpreter.words.files.places import FindingDict
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed, message, schema_request
from planlang_interpreter.workers.requests import RankingRequest
from planlang_interpreter.workers.schema import Schema

LEVELS = ["high", "medium", "low"]
# Lists of numbers keep the answer short: 200 findings take about 600 tokens.
_RANKING_SCHEMA = {
    "type": "object",
    "properties": {
        **{level: {"type": "array", "items": {"type": "integer"}} for level in LEVELS},
        "summary": {"type": "string"},
    },
    "required": ["summary"],
}


async def report(step: Step, findings: list[FindingDict], model: str) -> dict[str, Any]:
    starts = range(0, len(findings), FINDINGS_PER_WRITER)
    groups = [findings[start : start + FINDINGS_PER_WRITER] for start in starts]
    rankings = await together(_rank(step, group, model, number) for number, group in enumerate(groups))
    return {
        "severities": [level for levels, _ in rankings for level in levels],
        "summary": "\n\n".join(summary for _, summary in rankings),
    }


async def _rank(step: Step, findings: list[FindingDict], model: str, number: int) -> tuple[list[str], str]:
    async def converse(conversation: Conversation) -> Any:
        schema, room = Schema.of(_RANKING_SCHEMA), step.context.rates(model).room
        size = min(RANKED_LINE_BYTES, bytes_in(room) // len(findings) if room else RANKED_LINE_BYTES)
        listed = "\n".join(clip(_line(index, finding), size) for index, finding in enumerate(findings, 1))
        messages = [
            message("system", prompt(__package__, "report")),
            message("user", listed, schema_request(schema)),
        ]
        return await conversation.answer(messages, RankingRequest([listed], schema, findings))

    outcome = await step.worker(converse, model, f"rank {len(findings)} findings", number=number)
    if isinstance(outcome, WorkerFailed):
        return ["unranked"] * len(findings), f"{len(findings)} findings are not ranked: the writer failed."
    # If a finding is listed twice, the graver level stands.
    levels = {index: level for level in reversed(LEVELS) for index in outcome.get(level, ())}
    return [levels.get(index, "unranked") for index in range(1, len(findings) + 1)], outcome["summary"]


def _line(number: int, finding: FindingDict) -> str:
    return " ".join(
        f"{number}. {finding['file']}:{finding['line']} {finding['function']}: {finding['claim']}".split()
    )
