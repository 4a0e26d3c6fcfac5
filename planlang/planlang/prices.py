"""What a model costs and holds. The analyser and the interpreter both size their calls from this."""

from dataclasses import dataclass
from decimal import Decimal

# The call that `price()` speaks of.
NOMINAL_INPUT_TOKENS, NOMINAL_OUTPUT_TOKENS = 15_000, 1_000

# Instructions, the schema, and the first answer in a repair all share the context with the work.
_INSTRUCTION_TOKENS = 1500
_SMALLEST_ROOM = 500


@dataclass(frozen=True)
class Rates:
    """A call costs the sum of its three prices. The default counts calls."""

    per_call: Decimal = Decimal(1)
    per_million_input: Decimal = Decimal(0)
    per_million_output: Decimal = Decimal(0)
    context_tokens: int = 0
    """0 if unknown."""
    max_output_tokens: int = 8000

    @property
    def by_token(self) -> bool:
        return bool(self.per_million_input or self.per_million_output)

    def price(self, input_tokens: int, output_tokens: int) -> Decimal:
        tokens = self.per_million_input * input_tokens + self.per_million_output * output_tokens
        return self.per_call + tokens / 1_000_000

    @property
    def nominal_price(self) -> Decimal:
        return self.price(NOMINAL_INPUT_TOKENS, NOMINAL_OUTPUT_TOKENS)

    @property
    def room(self) -> int | None:
        """Tokens of the work that fit in one call, if the context is known."""
        if not self.context_tokens:
            return None
        return max(_SMALLEST_ROOM, self.context_tokens - 2 * self.max_output_tokens - _INSTRUCTION_TOKENS)
