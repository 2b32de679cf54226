"""Capture times, from the many ways in which cameras write them to the one in which Crypsis does."""

import re
from datetime import datetime

# The year comes first: 03/04/2021 is March in one country and April in another.
SEPARATED = re.compile(r"(\d{4})\D+(\d\d?)\D+(\d\d?)\D+(\d\d?)\D ?(\d\d?)(?:(?!-\d\d:)[^\d+] ?(\d\d?))?")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)\D?(\d\d):?(\d\d):?(\d\d)")
# Where the counters of MP4, Unix and Matroska start: a file that states one of these has no time.
EPOCHS = (datetime(1904, 1, 1), datetime(1970, 1, 1), datetime(2001, 1, 1))


def parse_time(*candidates: object) -> datetime | None:
    """The first of the metadata values that is a date with a time of day. A time zone after it is dropped."""
    for value in candidates:
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        if not isinstance(text, str):
            continue
        text = text.strip("\0 ")
        if not (match := SEPARATED.match(text) or COMPACT.match(text)):
            continue
        year, month, day, hour, minute, second = (int(number or 0) for number in match.groups())
        if (half_of_day := text[match.end() :].strip().upper()[:2]) in ("AM", "PM"):
            hour = hour % 12 + (12 if half_of_day == "PM" else 0)
        try:
            time = datetime(year, month, day, hour, minute, second)
        except ValueError:  # all zeros, from a clock that was never set
            continue
        if 1900 <= year < 9000 and time not in EPOCHS:
            return time
    return None


def format_time(time: datetime | None) -> str | None:
    """YYYY-MM-DD HH:MM:SS, or None for None."""
    return time.isoformat(" ", "seconds") if time else None
