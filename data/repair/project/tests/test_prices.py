from parcels import prices


def test_a_light_parcel_at_home():
    assert prices.postage("home", 300) == 450


def test_a_light_parcel_abroad():
    assert prices.postage("abroad", 300) == 1100


def test_a_begun_kilogram_counts_whole():
    assert prices.postage("home", kilos=2.1) == 610


def test_free_shipping_starts_at_the_threshold():
    assert prices.shipping_charge("home", 300, 5000) == 0


def test_a_small_order_pays():
    assert prices.shipping_charge("home", 300, 4999) == 450
