"""List prices and context sizes of known models, from genai-prices' own data. Nothing is fetched."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from planlang_kernel.config.values import ModelConfig, Prices


def look_up(model: ModelConfig) -> tuple[Prices | None, int | None]:
    """The dearest prices in USD that can apply today, and the context window."""
    # Loading the data takes most of a second.
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    snapshot = get_snapshot()
    try:
        provider = snapshot.find_provider(None, None, model.endpoint.base_url)
    except LookupError:
        provider = None  # a proxy or gateway: the maker's list price is the best guide
    try:
        _, known = snapshot.find_provider_model(model.name, provider, None, None)
    except LookupError:
        return None, None
    context = model.context_tokens or known.context_window
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    sheets = [known.get_prices(midnight + timedelta(minutes=30 * step)) for step in range(48) if known.prices]

    def dearest(*keys: str) -> Decimal | None:
        rates: list[Decimal] = []
        for rate in (vars(sheet).get(key) for sheet in sheets for key in keys):
            if isinstance(rate, TieredPrices):
                rates += [
                    rate.base,
                    *(tier.price for tier in rate.tiers if not context or tier.start < context),
                ]
            elif rate is not None:
                rates.append(rate)
        return max(rates, default=None)

    per_input = dearest("input_mtok", "cache_write_mtok")
    per_output = dearest("output_mtok", "output_reasoning_mtok")
    if per_input is None or per_output is None:
        return None, context
    return Prices((dearest("requests_kcount") or Decimal(0)) / 1000, per_input, per_output), context
