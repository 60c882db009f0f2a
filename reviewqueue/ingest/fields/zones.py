"""The time zone that a column's name gives, as in "Created (UTC)"."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_UNIVERSAL = re.compile(
    r"(?:(?<![A-Za-z])(?i:utc|gmt)|(?<=[a-z])(?:Utc|UTC|Gmt|GMT)|(?i:utc)$)(?![a-z])"
    r"(?: ?(?P<sign>[-+\u2212])(?P<hours>0?[0-9]|1[0-4])(?::?(?P<minutes>[0-5][0-9]))?(?![0-9]))?"
)
# An export keeps one heading all year, so each stands for its region's clocks.
_REGIONS = {
    **dict.fromkeys(("PT", "PST", "PDT"), "America/Los_Angeles"),
    **dict.fromkeys(("MST", "MDT"), "America/Denver"),
    **dict.fromkeys(("CT", "CDT"), "America/Chicago"),
    **dict.fromkeys(("ET", "EST", "EDT"), "America/New_York"),
    **dict.fromkeys(("CET", "CEST", "MEZ", "MESZ"), "Europe/Berlin"),
    **dict.fromkeys(("EET", "EEST"), "Europe/Athens"),
    **dict.fromkeys(("AEST", "AEDT"), "Australia/Sydney"),
    **{"BST": "Europe/London", "JST": "Asia/Tokyo", "SGT": "Asia/Singapore"},
}


def zone_of_columns(*names: str | None, otherwise: str) -> tzinfo:
    """The first that any of them names."""
    return next(filter(None, map(_zone_in, filter(None, names))), None) or ZoneInfo(otherwise)


def _zone_in(name: str) -> tzinfo | None:
    for word in re.findall(r"[A-Za-z]+/[A-Za-z0-9_/+-]+", name):
        if word in _known_zones():
            return ZoneInfo(word)
    if found := _UNIVERSAL.search(name):
        offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
        return timezone(offset if found["sign"] == "+" else -offset) if offset else ZoneInfo("UTC")
    last = re.search(r"[\W_]([A-Za-z]{2,4})\W*$", name)
    region = last and _REGIONS.get(last[1] if len(last[1]) == 2 else last[1].upper())
    return ZoneInfo(region) if region else None


@cache
def _known_zones() -> set[str]:
    return available_timezones()
