"""Stored attributes as a frame."""

from collections.abc import Sequence

import orjson
import pandas as pd


def attribute_frame(texts: Sequence[str]) -> pd.DataFrame:
    """A row for each JSON object, and a column for each name."""
    if texts.count("{}") == len(texts):
        return pd.DataFrame(index=range(len(texts)))
    return pd.DataFrame(list(map(orjson.loads, texts)), index=range(len(texts)))
