"""Knowing a payment again, though it was stored by an earlier release or under a lost card key.

Its digest then proves nothing, and nor does an id that was made from it. So the two are compared by
what they hold, overlooking what a release may have spelled another way.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from reviewqueue.database.selects import among
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.models import ENTITIES, Team, Transaction
from reviewqueue.transactions.reading import digests
from reviewqueue.transactions.reading.json_values import parse_json
from reviewqueue.transactions.reading.table import Columns, normal_name
from reviewqueue.transactions.reading.twins import MADE_UP_ID
from scoring.gaps import GAP_WORDS

Row = dict[str, Any]
_HELD = ("amount", "currency", *ENTITIES, "card_last4", "attributes_json")
_HASH = re.compile(r"[0-9a-f]{32}")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{2})?([^\w-][0-9]{3})+([.,][0-9]+)?")


def same_by_id(sent: Columns, places: Collection[int], team: Team) -> set[int]:
    """Of rows whose id is stored with another digest, those that are the same all the same."""
    found = among("external_id", [sent["external_id"][place] for place in places])
    stored = {each["external_id"]: each for each in _earlier(team).filter(found)}
    return {
        place
        for place in places
        if (payment := stored.get(sent["external_id"][place]))
        and payment["occurred_at"] in _times(sent["local_time"][place], team)
        and _is_same(payment, sent, place, team)
    }


def stored_under_other_ids(
    sent: Columns, places: Collection[int], team: Team
) -> Iterator[tuple[int, str]]:
    """Of rows whose id is not stored, each that is one of those payments, and that one's id."""
    oldest = Transaction.objects.order_by("pk").values_list("content_digest", flat=True).first()
    if oldest is None or (digests.is_current(oldest) and not team.lost_key_until):
        return
    ids = sent["external_id"]
    times = {
        place: _times(sent["local_time"][place], team)
        for place in places
        if ids[place].isdecimal() or MADE_UP_ID.fullmatch(ids[place])
    }
    near = _earlier(team).filter(
        among("occurred_at", set().union(*times.values())),
        among("amount", {sent["amount"][place] for place in times}),
    )
    unclaimed, named = defaultdict(list), set(ids)
    for payment in near.order_by("pk") if times else ():
        if (id := payment["external_id"]) not in named:
            unclaimed[payment["occurred_at"], payment["amount"], _id_kind(id)].append(payment)
    for place, moments in times.items():
        alike = (
            unclaimed.get((at, sent["amount"][place], _id_kind(ids[place])), []) for at in moments
        )
        matches = (
            (some, each) for some in alike for each in some if _is_same(each, sent, place, team)
        )
        if match := next(matches, None):
            match[0].remove(match[1])
            yield place, match[1]["external_id"]


def _earlier(team: Team) -> QuerySet[Transaction, Any]:
    earlier = ~Q(content_digest__startswith=digests.VERSION) | Q(pk__lte=team.lost_key_until)
    fields = ("pk", "external_id", "occurred_at", "erased_at", *_HELD)
    rows: QuerySet[Transaction, Any] = Transaction.objects.filter(earlier).values(*fields)
    return rows


def _id_kind(id: str) -> str:
    return "" if MADE_UP_ID.fullmatch(id) else _unpadded(id)


def _times(moment: datetime, team: Team) -> list[datetime]:
    """One with no zone of its own may have been read in the team's, or before that was set."""
    zones = () if moment.tzinfo is UTC else (ZoneInfo(team.time_zone), UTC)
    readings = (moment, *(moment.replace(tzinfo=zone) for zone in zones))
    return list(dict.fromkeys(each.astimezone(UTC) for each in readings))


def _is_same(stored: Row, sent: Columns, place: int, team: Team) -> bool:
    row = {name: sent[name][place] for name in _HELD}
    if stored["erased_at"]:
        return all(
            _plain(stored[name]) == _plain(row[name]) for name in ("amount", "currency", "merchant")
        )
    # A card that either side has only masked is known by its last four.
    by_hash = stored["card"] and row["card"]
    is_key_lost = stored["pk"] <= team.lost_key_until
    return (not by_hash or is_key_lost or stored["card"] == row["card"]) and _content(
        stored, is_key_lost
    ) == _content(row, is_key_lost)


def _content(row: Row, is_key_lost: bool) -> set[tuple[str, object]]:
    """By name, so that an attribute may since have become a field."""
    fields = {name: row[name] for name in _HELD if name not in ("card", "attributes_json")}
    members = (*fields.items(), *parse_json(row["attributes_json"], str).items())
    return {
        (normal_name(name), plain)
        for name, value in members
        if (plain := _plain(_HASH.sub("hash", str(value)) if is_key_lost else value)) != ""
    }


def _plain(value: object) -> object:
    text = mask_card_numbers(_unpadded(str(value).strip().removesuffix("Z")))
    if text.casefold() in GAP_WORDS:
        return ""
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[^\w-](?=[0-9]{3}(?![0-9])|[0-9]{2},)", "", text)
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?", text):
        return float(text.replace(",", "."))
    return text


def _unpadded(text: str) -> str:
    return re.sub(r"^(-?[0-9]+)\.(0{1,2}|0{4,})$", r"\1", text)
