"""Numbers, times and offsets as people type them and spreadsheets save them. A bad one raises `ValueError`."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Literal

from crypsis.data.capture_times import parse_time

DateOrder = Literal["day first", "month first"]
YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4})\b(.*)")
DATE_ALONE = re.compile(r"\d{4}\D\d\d?\D\d\d?")
ZONE = re.compile(r":\d\d(?:\.\d+)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$")
HALF_OF_DAY = re.compile(r"\s*([AP])\.?\s?M\.?$", re.IGNORECASE)  # also as "p. m."
OFFSET = re.compile(r"([+-]?)(\d\d?)(?::?([0-5]\d)(?::00)?|[.,](\d+))?")


def parse_degrees(text: str, limit: int) -> float:
    """Decimal degrees from -limit to limit, with a decimal point or comma."""
    number = text.replace(",", ".").replace("−", "-").removesuffix("°")
    if not re.fullmatch(r"[+-]?\d+(\.\d*)?", number) or abs(float(number)) > limit:
        raise ValueError(f"give decimal degrees from -{limit} to {limit}, negative in the south and the west")
    return float(number)


def parse_offset(text: str) -> timezone:
    """The zone that is so many hours ahead of UTC: -5, 5.5, +05:30 or UTC-5."""
    hours = re.sub(r"^(UTC|GMT|Z)", "", text.upper().replace("−", "-").replace(" ", "")) or "0"
    if match := OFFSET.fullmatch(hours):
        sign, whole, minutes, fraction = match.groups()
        offset = timedelta(hours=float(f"{whole}.{fraction or 0}"), minutes=int(minutes or 0))
        if offset <= timedelta(hours=14) and not offset % timedelta(minutes=15):
            return timezone(-offset if sign == "-" else offset)
    raise ValueError("give the hours that the camera's clock is ahead of UTC, such as -5, 5.5 or +05:30")


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """How a file writes the dates that end in their year; None unless they show it, as 14/03/2021 does."""
    orders: set[DateOrder] = set()
    for match in filter(None, map(YEAR_LAST.fullmatch, texts)):
        if int(match[1]) > 12 or match[2] == ".":
            orders.add("day first")
        elif int(match[3]) > 12:
            orders.add("month first")
    return orders.pop() if len(orders) == 1 else None


def parse_moment(text: str, order: DateOrder | None, time_of_day: str | None) -> datetime:
    """A date and a time, with its zone if it states one. A date alone gets `time_of_day`, or is refused without."""
    if match := YEAR_LAST.fullmatch(text):
        first, _, second, year, rest = match.groups()
        if not order and int(first) != int(second):
            raise ValueError("the file does not show whether day or month comes first; write it as 2021-03-14T09:30")
        text = f"{year}-{second}-{first}{rest}" if order == "day first" else f"{year}-{first}-{second}{rest}"
    if time_of_day and DATE_ALONE.fullmatch(text):
        text = f"{text} {time_of_day}"
    text = HALF_OF_DAY.sub(r" \1M", text)
    if not (moment := parse_time(text)):
        raise ValueError("give a date and a time, such as 2021-03-14T09:30")
    zone = ZONE.search(text)
    return moment.replace(tzinfo=parse_offset(zone[1])) if zone else moment
