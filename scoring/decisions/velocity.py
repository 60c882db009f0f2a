"""Counts and sums over the recent payments that share an entity, as they were known at the time.

A payment counts itself. It counts another of its own batch if that is earlier, so that the order of
a file decides nothing, and one of another batch if that had arrived first.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from scoring.arrays import Ints, Mask

MOST_COUNTED = 1_000
# Payments that are made together may arrive in either order, and must still count each other.
CLOCK_SLACK_MS = 60_000
NEVER = 2**52
# For so few, preparing to do them all at once takes longer than doing each.
_FEW = 4


class Velocity:
    """Over payments (n,) with times in milliseconds, for those of them at the places `wanted` (m,).

    Ids rise in the order of arrival. One that `is_history` (m,) counts all that is earlier.

    >>> ones, times = np.ones(3, np.int64), np.array([0, 10, 25])
    >>> velocity = Velocity(ones, times, np.arange(3), ones, np.arange(3), ones == 0)
    >>> velocity.sums(ones, length=20).tolist(), velocity.distinct(ones, length=20).tolist()
    ([1, 2, 2], [1, 1, 1])
    """

    def __init__(
        self, groups: Ints, times: Ints, ids: Ints, batches: Ints, wanted: Ints, is_history: Mask
    ) -> None:
        self._order = order = np.lexsort((ids, times, groups))
        self._ids, self._batches, self._is_history = ids[order], batches[order], is_history
        self._times = times[order] - times.min()
        # The groups lie apart on one line, so that one search serves them all.
        self._line = groups[order] * (int(self._times.max()) + CLOCK_SLACK_MS + 1) + self._times
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        self._wanted = wanted = places[wanted]
        self._ends = self._line.searchsorted(self._line[wanted] + CLOCK_SLACK_MS, "right")

    def sums(self, values: Ints, length: int) -> Ints:
        values = values[self._order]

        def at_once(starts: Ints) -> Ints:
            totals: Ints = np.append(0, values.cumsum())
            return totals[1:] - totals[starts]

        return self._over(length, at_once, lambda rows: int(values[rows].sum()))

    def known(self, since: Ints, moments: Ints, length: int) -> Ints:
        """Counts those of which a thing was known `since` (n,) a time up to each of `moments` (m,).

        It is 0 for what was known all along, and may be `NEVER`.
        """
        found = self.sums((since == 0).astype(np.int64), length)
        if (is_late := (since > 0) & (since < NEVER)).any():
            which = np.flatnonzero(self.sums(is_late.astype(np.int64), length))
            since, windows = since[self._order], self._windows(which, length)
            found[which] = [
                (since[rows] <= at).sum() for rows, at in zip(windows, moments[which], strict=True)
            ]
        return found

    def distinct(self, codes: Ints, length: int) -> Ints:
        """A code of -1 is no value."""
        codes = codes[self._order]

        def at_once(starts: Ints) -> Ints:
            # A row counts in the windows that hold it, and not the last before it with its code.
            rows = np.argsort(codes, kind="stable")
            before = np.where(np.diff(codes[rows], prepend=-2) == 0, np.roll(rows, 1), -1)
            rows, before = rows[codes[rows] >= 0], before[codes[rows] >= 0]
            first = np.maximum(rows, starts.searchsorted(before, "right"))
            end = np.maximum(first, starts.searchsorted(rows, "right"))
            opened, closed = (np.bincount(each, minlength=len(codes) + 1) for each in (first, end))
            return (opened - closed).cumsum()[:-1]

        return self._over(length, at_once, lambda rows: len(set(codes[rows].tolist()) - {-1}))

    def _over(
        self, length: int, at_once: Callable[[Ints], Ints], of_one: Callable[[Ints], int]
    ) -> Ints:
        if len(wanted := self._wanted) <= _FEW:
            windows = (rows[bisect_right(times, -length) :] for rows, times in self._pasts)
            return np.array(list(map(of_one, windows)), np.int64)
        starts = self._starts(slice(None), length)
        found = at_once(np.maximum(starts, np.arange(len(starts)) + 1 - MOST_COUNTED))[wanted]
        is_odd = self._out_of_order[self._ends - 1] > self._out_of_order[starts[wanted]]
        odd = np.flatnonzero(is_odd & ~self._is_history)
        found[odd] = list(map(of_one, self._windows(odd, length)))
        return found

    def _starts(self, rows: Ints | slice, length: int) -> Ints:
        earliest: Ints = self._line[rows] - np.minimum(length - 1, self._times[rows])
        starts: Ints = self._line.searchsorted(earliest)
        return starts

    def _windows(self, which: Ints, length: int) -> Iterator[Ints]:
        rows = self._wanted[which]
        for row, start, end, is_history in zip(
            rows,
            self._starts(rows, length),
            self._ends[which],
            self._is_history[which],
            strict=True,
        ):
            near = np.arange(start, end)
            is_alongside = is_history | (self._batches[start:end] == self._batches[row])
            is_known = np.where(is_alongside, near <= row, self._ids[start:end] < self._ids[row])
            yield near[is_known][-MOST_COUNTED:]

    @cached_property
    def _pasts(self) -> list[tuple[Ints, list[int]]]:
        """All that each wanted payment could count, with their times from its own."""
        windows = self._windows(np.arange(len(self._wanted)), NEVER)
        return [
            (rows, (self._times[rows] - self._times[row]).tolist())
            for row, rows in zip(self._wanted, windows, strict=True)
        ]

    @cached_property
    def _out_of_order(self) -> Ints:
        """Up to each row, how often a batch follows one that had not wholly arrived before it."""
        _, batches = np.unique(self._batches, return_inverse=True)
        firsts, lasts = np.full(len(batches), self._ids.max()), np.zeros(len(batches), np.int64)
        np.minimum.at(firsts, batches, self._ids)
        np.maximum.at(lasts, batches, self._ids)
        earlier, later = batches[:-1], batches[1:]
        return np.append(0, ((earlier != later) & (lasts[earlier] > firsts[later])).cumsum())
