"""What a model costs and holds. The analyser and the interpreter both size their calls from this."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol, Self

# The call that `price()` speaks of.
NOMINAL_INPUT_TOKENS, NOMINAL_OUTPUT_TOKENS = 15_000, 1_000

# Instructions, the schema, and the first answer in a repair all share the context with the work.
_INSTRUCTION_TOKENS = 1500
_SMALLEST_ROOM = 500


class PricedModel(Protocol):
    """A model as the protocol describes it. Prices are decimal text, and an empty one is 0."""

    price_per_call: str
    price_per_million_input: str
    price_per_million_output: str
    context_tokens: int
    max_output_tokens: int


@dataclass(frozen=True)
class Rates:
    """A call costs the sum of its three prices. The default counts calls."""

    per_call: Decimal = Decimal(1)
    per_million_input: Decimal = Decimal(0)
    per_million_output: Decimal = Decimal(0)
    context_tokens: int = 0
    """0 if unknown."""
    max_output_tokens: int = 8000

    @classmethod
    def of(cls, model: PricedModel) -> Self:
        prices = (model.price_per_call, model.price_per_million_input, model.price_per_million_output)
        per_call, per_input, per_output = (Decimal(price or 0) for price in prices)
        return cls(per_call, per_input, per_output, model.context_tokens, model.max_output_tokens)

    @property
    def by_token(self) -> bool:
        return bool(self.per_million_input or self.per_million_output)

    def price(self, input_tokens: int, output_tokens: int) -> Decimal:
        """The kernel, which knows nothing of the language, bills by its own copy. A test holds them equal."""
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
