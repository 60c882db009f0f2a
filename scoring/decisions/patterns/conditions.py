"""The conditions that a pattern may be made of."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.arrays import Floats, Ints, Mask
from scoring.decisions.patterns.sample import HOUR, NEVER, WEEK, WEEKS, Column, Condition, Sample
from scoring.features.ageing import NOBODY, rises_with_time
from scoring.features.columns import AMOUNT, is_attribute
from scoring.features.history import split_name
from scoring.features.selection import NEVER_VARIES, choose_inputs

QUANTILES = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)
AMOUNT_BANDS = 20
MOST_VALUES, LONGEST_VALUE = 30, 60
# A value that fewer people share could name one of them, and so could one that is spelled as an
# email address, a phone number or an IP address is.
MIN_PEOPLE = 5
_CONTACT = re.compile(r"@|(\d[\s().-]*){7}|(\d+\.){3}\d|([\da-f]*:){3}")
DORMANT_DAYS, YOUNGEST = 60, 0.03
SUSPECT_ODDS = 10
# A condition that time alone could inflate is used only while it has grown by less than this.
STEADY = 1.1
# The share of a column's earlier values that must vanish for it to count as sent another way.
VANISHED = 0.35
_JUDGED_ROWS, _LATEST_ROWS = 4_000, 300


def may_name_someone(value: str) -> bool:
    return len(value) > LONGEST_VALUE or bool(_CONTACT.search(value))


def usable_columns(frame: pd.DataFrame, overrides: Mapping[str, bool]) -> dict[str, Column]:
    """Without the attributes that no model may read, such as personal ones. Rows in time order."""
    some = frame[list(filter(is_attribute, frame.columns))].iloc[:: len(frame) // _JUDGED_ROWS + 1]
    span = pd.Timedelta(weeks=WEEKS)
    _, left_out = choose_inputs(some, np.zeros(len(some), bool), span, overrides)
    # One that has never varied may have just begun to.
    usable = (name for name in frame if left_out.get(name, NEVER_VARIES) == NEVER_VARIES)
    return {name: Column(frame[name]) for name in usable}


class Candidate(NamedTuple):
    condition: Condition
    rows: Mask
    # How many conditions might have stood in its place. The more, the likelier that one fits noise.
    choices: float


class _Family(NamedTuple):
    """Conditions of one form on one column."""

    conditions: list[Condition]
    # Whether more payments would meet them as time passed, or as trade grew.
    time_inflates: bool = False
    # Those that were passed over count too.
    size: int = 0
    # Fraud that matters is mostly costly, or comes with a new card, device or account.
    is_suspect: bool = False


def candidate_conditions(sample: Sample) -> Iterator[Candidate]:
    recent, everyone = sample.this_week, np.ones(len(sample.ages), bool)
    is_busier = sample.count_this_week(everyone) > STEADY * sample.usual_week(everyone, WEEK)
    columns = {
        name: column
        for name, column in sample.columns.items()
        if not _is_sent_differently(name, column, sample)
    }
    for name, column in columns.items():
        for conditions, time_inflates, size, is_suspect in _families(
            name, column, sample, is_busier
        ):
            choices = (
                max(len(columns), 10)
                * max(size, len(conditions), 2)
                / (SUSPECT_ODDS if is_suspect else 1)
            )
            for condition in conditions:
                rows = column.meets(condition)
                has_grown = time_inflates and rows[recent].mean() > STEADY * rows[~recent].mean()
                if not has_grown and not rows.all() and rows[sample.ages < 2 * WEEK].any():
                    yield Candidate(condition, rows, choices)


def _families(name: str, column: Column, sample: Sample, is_busier: bool) -> Iterator[_Family]:
    def ranges(ends: Iterable[tuple[float | None, float | None]]) -> list[Condition]:
        return [Condition(name, low=low, high=high) for low, high in ends]

    yield _Family([Condition(name)])
    if name == HOUR:
        for length, step in ((3, 1), (6, 2)):
            starts = range(0, 24, step)
            yield _Family(
                ranges((each, (each + length - 1) % 24) for each in starts), size=48 * 3 // length
            )
    elif split_name(name):
        is_filling = sample.ages[0] < WEEK * WEEKS - 1
        yield _Family(ranges([(NEVER, None)]), is_suspect=True)
        yield _Family(ranges([(None, 1 / 24), (None, 1)]), is_busier, 10)
        yield _Family(ranges([(None, WEEK)]), is_busier or is_filling, 10)
        yield _Family(ranges([(None, NEVER - 1), (DORMANT_DAYS, NEVER - 1)]), True, 5)
    elif column.numbers is None or not (is_attribute(name) or name == AMOUNT):
        yield _Family(list(_values(name, column, sample)), size=len(column.coded[1]))
    else:
        ages = name != AMOUNT and rises_with_time(name, column.numbers, sample.people)
        present = column.numbers[~column.is_missing]
        edges = _edges(present, QUANTILES)
        # An intake of customers moves up through every range of an age but the youngest.
        youngest = np.quantile(present, YOUNGEST)
        for are_older in (False, True):
            some = (each for each in edges if (each > youngest) == are_older)
            ends = ((each if each == present.min() else None, each) for each in some)
            yield _Family(ranges(ends), ages and are_older, 2 * len(edges))
        yield _Family(ranges((each, None) for each in edges), ages, 2 * len(edges), name == AMOUNT)
        if name == AMOUNT:
            edges = _edges(present, np.linspace(0, 1, AMOUNT_BANDS + 1)[1:-1])
            bands = [*pairwise(edges), *zip(edges, edges[3:], strict=False)]
            yield _Family(ranges(bands), size=len(edges) ** 2 // 2)
        if not ages:
            # A price, or a number that is a code and too short to be anyone's phone.
            codes, distinct = pd.factorize(column.numbers)
            values = [
                each for each in distinct[_telling(codes, sample)].tolist() if abs(each) < 1e6
            ]
            yield _Family(ranges(zip(values, values, strict=True)), size=3 * len(distinct))


def _values(name: str, column: Column, sample: Sample) -> Iterator[Condition]:
    codes, texts = column.coded
    counts = np.bincount(codes[codes >= 0])
    # Where most values are one person's, even a shared one is somebody's street or surname.
    shared = counts[_people_with(codes, sample) >= MIN_PEOPLE]
    if is_attribute(name) and shared.sum() < counts.sum() / 2:
        return
    for code in _telling(codes, sample):
        text = texts[code]
        if len(text) <= LONGEST_VALUE and not (is_attribute(name) and _CONTACT.search(text)):
            yield Condition(name, text)
            if len(texts) > 2 and counts[code] > counts.sum() / 2:
                yield Condition(name, text, is_negated=True)


def _telling(codes: Ints, sample: Sample) -> Ints:
    """The codes that enough people share, and that are common or have grown the most."""
    shared = np.flatnonzero(_people_with(codes, sample) >= MIN_PEOPLE)
    every, recent = (
        np.bincount(some + 1, minlength=codes.max() + 2)[shared + 1]
        for some in (codes, codes[sample.this_week])
    )
    expected = every * sample.this_week.mean()
    growth, is_common = (recent - expected) / np.sqrt(expected), every > len(codes) / MOST_VALUES
    if len(shared) <= MOST_VALUES:
        return shared
    growth[is_common] = np.inf
    best = np.argsort(-growth, kind="stable")[:MOST_VALUES]
    telling: Ints = shared[best[growth[best] > 2]]
    return telling


def _people_with(codes: Ints, sample: Sample) -> Ints:
    """For each code. A payment by nobody known counts as another person's."""
    rows = len(codes)
    people = np.where(sample.people == NOBODY, rows + np.arange(rows), sample.people)
    pairs = pd.unique((codes * 2 * rows + people)[codes >= 0])
    return np.bincount(pairs // (2 * rows), minlength=codes.max() + 1)


def _edges(values: Floats, quantiles: tuple[float, ...] | Floats) -> list[float]:
    """Round numbers, which read well and seldom change from one day to the next."""
    edges = np.quantile(values, quantiles, method="nearest")
    spread = np.ptp(edges) or 1
    digits = 2 + max(int(np.log10(max(np.abs(edges).max() / spread, 1))), 0)
    return sorted({float(f"{each:.{digits}g}") for each in edges})


def _is_sent_differently(name: str, column: Column, sample: Sample) -> bool:
    """Whether it began or stopped coming, or its values gave way to others, as dates do."""
    weeks = (sample.ages // WEEK).astype(np.int64)
    rows, given = np.bincount(weeks), np.bincount(weeks, ~column.is_missing)
    if not given.any():
        return True
    shares = (given / np.maximum(rows, 1))[rows >= min(rows.max(), 50)]
    if ((given == 0) & (rows * shares.max() >= 10)).any():
        return True
    if not is_attribute(name):
        codes = column.is_missing.astype(np.int64)
    elif column.numbers is None:
        codes = column.coded[0] + 1
    else:
        edges = np.quantile(column.numbers[~column.is_missing], QUANTILES)
        codes = np.where(column.is_missing, 0, np.searchsorted(edges, column.numbers) + 1)
    latest = slice(-max(int((sample.ages < 1).sum()), _LATEST_ROWS), None)
    earlier, days = ~sample.this_week, max(sample.ages[latest][0], 1)
    before, now = (
        np.bincount(codes[some], sample.weights[some], codes.max() + 1)
        for some in (earlier, latest)
    )
    # By number as well as by share, since a flood of one kind shrinks every other's share.
    expected = before * min(now.sum() / before.sum(), days / max(sample.ages[0] - WEEK, 1))
    is_gone = (now < expected / 10) & (expected >= 3 * sample.weights[-1])
    return bool(before[is_gone].sum() >= VANISHED * before.sum())
