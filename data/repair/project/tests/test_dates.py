from datetime import date

from parcels import dates


def test_two_days_at_home():
    assert dates.delivery_date("home", date(2026, 3, 2)) == date(2026, 3, 4)


def test_the_weekend_is_skipped():
    assert dates.eta("home", date(2026, 3, 6)) == date(2026, 3, 10)
