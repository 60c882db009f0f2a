"""Stored attributes as a frame."""

import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import orjson
import pandas as pd

# With fewer, joining two frames takes longer than making an object for each number.
_MANY_ROWS = 100


def attribute_frame(texts: Sequence[str]) -> pd.DataFrame:
    """A row for each JSON object, and a column for each name."""
    if len(texts) >= _MANY_ROWS:
        with suppress(ValueError):
            return _shaped_like_the_first(texts)
    return pd.DataFrame(list(map(orjson.loads, texts)), index=range(len(texts)))


def _shaped_like_the_first(texts: Sequence[str]) -> pd.DataFrame:
    """In a third of the time. ValueError if a row has a new name, or a word among fractions."""
    first = orjson.loads(texts[0])
    fractions = tuple(name for name, value in first.items() if type(value) is float)
    others = tuple(name for name in first if name not in fractions)
    cut, pack = len(fractions), struct.Struct(f"{len(fractions)}d").pack
    packed, rest = [], []
    for values in map(msgspec.structs.astuple, map(_decoder(fractions, others).decode, texts)):
        packed.append(pack(*values[:cut]))
        rest.append(values[cut:])
    numbers = np.frombuffer(b"".join(packed)).reshape(len(texts), cut)
    frame = pd.DataFrame(numbers, columns=fractions)
    if not others:
        return frame
    return pd.concat([frame, pd.DataFrame(rest, columns=others)], axis=1)[list(first)]


@lru_cache(maxsize=16)
def _decoder(fractions: tuple[str, ...], others: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"field{place}": name for place, name in enumerate([*fractions, *others])}
    fields = [
        (field, float if name in fractions else Any, math.nan) for field, name in names.items()
    ]
    row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row)
