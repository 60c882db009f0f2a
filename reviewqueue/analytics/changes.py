"""Finding the payments that have changed since a series was last brought up to date."""

import sys
from typing import Any, NamedTuple

import numpy as np
from django.apps import apps
from django.db.models import Model, Q, QuerySet

from reviewqueue.analytics.reading import last_trained_on
from reviewqueue.analytics.records import Column, Records
from reviewqueue.database.horizons import horizon
from reviewqueue.database.reading import read_frame, read_ids
from reviewqueue.database.selects import among
from reviewqueue.events.models import Event
from reviewqueue.events.ordering import feed, last_place, place_column
from reviewqueue.registry.models import ModelVersion, Score
from reviewqueue.transactions.models import Label, Rewrite, Transaction
from scoring.arrays import Ints

# Bounds the memory of one step. Payments in no order rewrite every day in each, so it is large.
STEP = 500_000
# Asking for so many ids that are not there is as quick as finding the next that is.
NARROW_GAP = 200
# These are about an alert, and change nothing that is counted.
_IDLE_ACTIONS = (
    "alert.claimed",
    "alert.skipped",
    "alert.noted",
    "alert.assigned",
    "alert.released",
    "alert.put_aside",
    "payment.noted",
)
_COUNTED = Rewrite.objects.filter(is_counted=True)


class Cursors(NamedTuple):
    """How far each stream has been read. Nothing up to these numbers is still to come."""

    rewrite: int
    event: int
    score: int
    label: int
    payment: int
    # The confirmed patterns and when each was counted, as a hash.
    patterns: int

    def reach(self, goal: "Cursors") -> bool:
        is_read = all(ours >= theirs for ours, theirs in zip(self[:-1], goal[:-1], strict=True))
        return is_read and self.patterns == goal.patterns

    def ahead_of(self, other: "Cursors") -> int:
        """Roughly how many changes lie between them. A rewrite may be of any number of payments."""
        rewrites, *others = (a - b for a, b in zip(self[:-1], other[:-1], strict=True))
        return STEP if rewrites or self.patterns != other.patterns else max(others)


class Members(Records):
    """The payments of confirmed patterns, by id."""

    ids = Column(np.int64)
    patterns = Column(np.int64)


class Changes(NamedTuple):
    """The payments to read again, and how far that brings each cursor."""

    ids: Ints
    # When those that may be gone were made.
    rewritten_times: Ints
    unmatched_labels: Ints
    members: Members
    cursors: Cursors


def present_cursors() -> Cursors:
    rewrite = _COUNTED.order_by("-pk").values_list("pk", flat=True).first() or 0
    event = last_place(Event)
    counted = tuple((pk, at.timestamp()) for pk, at in _confirmed().values_list("pk", "counted_at"))
    score, label, payment = map(horizon, (Score, Label, Transaction))
    return Cursors(rewrite, event, score, label, payment, hash(counted))


def starting_cursors(goal: Cursors, version: ModelVersion | None) -> Cursors:
    """A payment is read whole when it is first met, so earlier changes need no reading."""
    return goal._replace(patterns=0, **{"score" if version else "payment": 0})


def changes_since(
    seen: Cursors, goal: Cursors, version: ModelVersion | None, members: Members
) -> Changes:
    """One step towards the goal."""
    reached = Cursors._make(map(max, seen, goal))._replace(patterns=goal.patterns)
    # Later payments are yet to be read whole. A version meets its own by their scores instead.
    last_met = sys.maxsize if version else seen.payment
    by_events, last_event = _named_by_events(seen._replace(payment=last_met), reached.event)
    changed, unmatched = [by_events], np.empty(0, np.int64)
    if reached.label > seen.label:
        labels = Label.objects.filter(pk__gt=seen.label, pk__lte=reached.label)
        is_met = Q(payment__pk__lte=last_met) | Q(payment__pk=None)
        frame = read_frame(labels.filter(is_met), id="payment__pk", label="pk")
        changed.append(frame["id"].dropna().to_numpy(np.int64))
        unmatched = frame["label"][frame["id"].isna()].to_numpy(np.int64)
    if seen.patterns != goal.patterns:
        before, members = members, _members()
        changed.append(np.setxor1d(before.array, members.array)["ids"])
    rewritten = np.empty((0, 2), np.int64)
    if reached.rewrite > seen.rewrite:
        rewrites = _COUNTED.filter(pk__gt=seen.rewrite, pk__lte=reached.rewrite)
        listed = b"".join(rewrites.values_list("payments", flat=True))
        rewritten = np.frombuffer(listed, np.int64).reshape(-1, 2)

    ids = np.concatenate(changed)
    if version:
        reached = reached._replace(score=_step(Score, seen.score, reached.score)[1])
        ids = _scored(version, ids, seen.score, reached.score)
    else:
        after, last = _step(Transaction, seen.payment, reached.payment)
        reached = reached._replace(payment=last)
        ids = np.append(ids[ids <= seen.payment], np.arange(after, last) + 1)
    ids = np.unique(np.append(ids, rewritten[:, 0]))
    return Changes(ids, rewritten[:, 1], unmatched, members, reached._replace(event=last_event))


def _step(model: type[Model], seen: int, goal: int) -> tuple[int, int]:
    """The ids after the first and up to the second. It jumps the gap that deleted rows leave."""
    if goal > seen + NARROW_GAP:
        later = model._default_manager.filter(pk__gt=seen).order_by("pk")
        seen = min(later.values_list("pk", flat=True).first() or goal, goal) - 1
    return seen, min(goal, seen + STEP)


def _named_by_events(seen: Cursors, last: int) -> tuple[Ints, int]:
    """And the place of the last event that was read."""
    if last == seen.event:
        return np.empty(0, np.int64), last
    last, spans, in_spans = min(last, seen.event + STEP), [], 0
    screened = feed(Event, after=seen.event, up_to=last).filter(action="payments.screened")
    for place, span in screened.values_list(place_column(), "snapshot"):
        spans.append(np.arange(span["first_payment"], min(span["last_payment"], seen.payment) + 1))
        if (in_spans := in_spans + len(spans[-1])) > STEP:
            last = place
            break
    named: dict[str, list[int]] = {"alert": [], "transaction": []}
    others = feed(Event, after=seen.event, up_to=last).exclude(action__in=_IDLE_ACTIONS)
    for subject in others.values_list("subject", flat=True):
        kind, _, number = subject.partition(":")
        if kind in named:
            named[kind].append(int(number))
    if named["alert"]:
        alerts = apps.get_model("alerts.Alert").objects.filter(among("pk", set(named["alert"])))
        spans.append(read_ids(alerts, "transaction"))
    return np.concatenate([np.array(named["transaction"], np.int64), *spans]), last


def _scored(version: ModelVersion, changed: Ints, seen: int, last: int) -> Ints:
    """Those of the changed payments that it had scored, and those that it has scored since."""
    scores, found = Score.objects.filter(version=version), [np.empty(0, np.int64)]
    if len(changed) and seen:
        theirs = scores.filter(among("transaction", changed.tolist()), pk__lte=seen)
        found.append(read_ids(theirs, "transaction"))
    if last > seen:
        is_a_decision = Q(
            transaction__gt=last_trained_on(version), transaction__decision__policy__version=version
        )
        new = scores.filter(pk__gt=seen, pk__lte=last).exclude(is_a_decision)
        found.append(read_ids(new, "transaction"))
    return np.concatenate(found)


def _members() -> Members:
    by_id = {each: pk for pk, ids in _confirmed().values_list("pk", "payment_ids") for each in ids}
    ids = sorted(by_id)
    return Members.of(len(ids), ids=ids, patterns=[by_id[each] for each in ids])


def _confirmed() -> QuerySet[Any]:
    patterns: QuerySet[Any] = apps.get_model("patterns.Pattern").objects.order_by("pk")
    return patterns.filter(confirmed_on__isnull=False, dismissed_at=None)
