"""Stored attributes as columns."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from scoring.features.frames import Arrays


def attribute_columns(texts: Sequence[str]) -> Arrays:
    """A column for each name in these JSON objects, with NaN for a gap."""
    rows = list(map(orjson.loads, texts))
    return {
        name: _typed(list(map(dict.get, rows, repeat(name), repeat(np.nan))))
        for name in dict.fromkeys(chain.from_iterable(rows))
    }


def _typed(values: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, values))
    return np.array(values, None if kinds <= {int, float} or kinds == {bool} else object)
