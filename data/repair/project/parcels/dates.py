"""When a parcel arrives."""

from datetime import timedelta

WORKING_DAYS = {"home": 2, "abroad": 5}


def delivery_date(zone, sent):
    day, left = sent, WORKING_DAYS[zone]
    while left:
        day += timedelta(days=1)
        if day.weekday() < 5:
            left -= 1
    return day
