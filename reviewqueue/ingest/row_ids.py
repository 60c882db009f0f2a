"""Ids for rows that have none: their content, and their rank among identical rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from reviewqueue.ingest.digests import unversioned

MADE_UP_ID = re.compile(r"[0-9a-f]{20}-[0-9]+")


class RepeatCounter:
    """Eight bytes for each row seen, since a dictionary of millions would take a gigabyte."""

    def __init__(self) -> None:
        self._seen = np.empty(0, np.uint64)

    def ids_for(self, digests: Sequence[str]) -> list[str]:
        digests = list(map(unversioned, digests))
        keys = np.array([int(each[:16], 16) for each in digests], np.uint64)
        earlier = np.searchsorted(self._seen, keys, "right") - np.searchsorted(self._seen, keys)
        keys.sort()
        self._seen = np.insert(self._seen, np.searchsorted(self._seen, keys), keys)
        here: Counter[str] = Counter()
        ids = []
        for digest, before in zip(digests, earlier.tolist(), strict=True):
            here[digest] += 1
            ids.append(f"{digest[:20]}-{before + here[digest]}")
        return ids
