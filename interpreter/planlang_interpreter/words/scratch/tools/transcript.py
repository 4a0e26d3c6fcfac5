"""What a tool worker has said and seen so far, kept within a size."""

from planlang.work.tokens import size_of
from planlang_interpreter.text import clip, clip_middle, prompt
from planlang_interpreter.workers.conversation import Conversation, message, whole
from planlang_interpreter.workers.requests import NotesRequest
from planlang_proto.v1.run_pb2 import ChatMessage

# What a chat template may put around a message or a tool call.
_MARK_BYTES = 32
_DROPPED = "(They were dropped, for lack of room.)"


class Transcript:
    """The task, then exchanges: each a reply of the model and what it got back."""

    def __init__(self, system: ChatMessage, task: ChatMessage, most_bytes: int) -> None:
        self._system, self._task, self._most_bytes = system, task, most_bytes
        self._notes = ""
        self._exchanges: list[list[ChatMessage]] = []

    def messages(self, last_call: bool) -> list[ChatMessage]:
        task = message("user", *self._task.parts, self._notes)
        messages = [self._system, task, *(said for exchange in self._exchanges for said in exchange)]
        if last_call:
            # Not a message of its own: some chat templates refuse a user's after a tool's or another user's.
            last = messages[-1]
            parts = [*last.parts, "\n\n", prompt(__package__, "last_call")]
            messages[-1] = ChatMessage(role=last.role, parts=parts, tool_call_id=last.tool_call_id)
        return messages

    @property
    def too_long(self) -> bool:
        return size_of(self._notes) + sum(map(_size, self._exchanges)) > self._most_bytes

    def add(self, *exchange: ChatMessage) -> None:
        self._exchanges.append(list(exchange))

    async def compact(self, conversation: Conversation, request: NotesRequest) -> None:
        """Has the model sum up all but the latest exchange. That takes a call, if one can be spared."""
        kept = self._exchanges[-1:] if _size(self._exchanges[-1]) <= self._most_bytes // 2 else []
        earlier = self._exchanges[: len(self._exchanges) - len(kept)]
        record = "\n\n".join([self._notes, *(_written_out(said) for each in earlier for said in each)])
        notes = self._notes or _DROPPED
        if conversation.calls_left > 1:
            shown = f"\n\n=== the record ===\n{clip_middle(record, self._most_bytes)}"
            messages = [
                message("system", prompt(__package__, "compact")),
                message("user", *self._task.parts, shown),
            ]
            notes = whole(await conversation.ask(messages, request)).text
        self._notes = "\n\n" + prompt(__package__, "notes", notes=clip(notes, self._most_bytes // 3))
        self._exchanges = kept


def _size(exchange: list[ChatMessage]) -> int:
    return sum(said.ByteSize() + _MARK_BYTES * (1 + len(said.tool_calls)) for said in exchange)


def _written_out(said: ChatMessage) -> str:
    calls = "".join(f"\n{call.name}({call.arguments})" for call in said.tool_calls)
    return f"{said.role}: {''.join(said.parts)}{calls}"
