from random import Random

from planlang.prices import Rates
from planlang_proto.amounts import call_price
from planlang_proto.v1.settings_pb2 import Model


def test_the_analyser_prices_a_call_as_the_kernel_bills_it():
    random = Random(1)
    for _ in range(200):
        call, read, written = (random.choice(["", "0", f"{random.uniform(0, 80):.4f}"]) for _ in range(3))
        model = Model(price_per_call=call, price_per_million_input=read, price_per_million_output=written)
        tokens = random.randrange(2_000_000), random.randrange(200_000)
        assert Rates.of(model).price(*tokens) == call_price(model, *tokens)
