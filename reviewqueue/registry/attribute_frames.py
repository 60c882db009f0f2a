"""Stored attributes as a frame."""

import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np
import orjson
import pandas as pd
from msgspec import ValidationError
from msgspec.structs import astuple

from reviewqueue.transactions.json_objects import are_plain, object_decoder

# With fewer, joining two frames takes longer than making an object for each number.
_MANY_ROWS = 100


def attribute_frame(texts: Sequence[str]) -> pd.DataFrame:
    """A row for each JSON object, and a column for each name."""
    if texts.count("{}") == len(texts):
        return pd.DataFrame(index=range(len(texts)))
    if len(texts) >= _MANY_ROWS and (first := orjson.loads(texts[0])) and are_plain(first):
        with suppress(ValidationError):
            return _shaped_like(first, texts)
    return pd.DataFrame(list(map(orjson.loads, texts)), index=range(len(texts)))


def _shaped_like(example: dict[str, Any], texts: Sequence[str]) -> pd.DataFrame:
    """In a third of the time. Fails if a row has a new name, or a word where this has a float."""
    floats = [name for name, value in example.items() if type(value) is float]
    others = [name for name in example if name not in floats]
    members = (*zip(floats, repeat(float)), *zip(others, repeat(Any)))
    cut, pack = len(floats), struct.Struct(f"{len(floats)}d").pack
    packed, rest = [], []
    for values in map(astuple, map(object_decoder(members, math.nan).decode, texts)):
        packed.append(pack(*values[:cut]))
        rest.append(values[cut:])
    frame = pd.DataFrame(np.frombuffer(b"".join(packed)).reshape(len(texts), cut), columns=floats)
    if not others:
        return frame
    return pd.concat([frame, pd.DataFrame(rest, columns=others)], axis=1)[list(example)]
