"""Columns of text that are held in Arrow, where attributes are checked."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# No cell holds one.
SEPARATOR = "\x00"
# For fewer, a call to Arrow costs more than it saves.
MANY_CELLS = 50


class Cells(Sequence[str]):
    """Its strings are made only if they are asked for, which most columns' never are."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    @cached_property
    def _texts(self) -> list[str]:
        return list(self.array.to_pylist())

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __getitem__(self, place: Any) -> Any:
        return self._texts[place]


def split_lines(lines: Sequence[str], width: int) -> list[Cells]:
    """The columns of rows that each have `width` cells, joined by the `SEPARATOR`."""
    cells = pc.split_pattern(pa.array(lines, pa.string()), SEPARATOR).values
    return [Cells(cells.take(np.arange(place, len(cells), width))) for place in range(width)]


def as_array(cells: Sequence[str]) -> pa.Array:
    return cells.array if isinstance(cells, Cells) else pa.array(cells, pa.string())


def buffers_of(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of all the texts, and where each starts and the last ends."""
    _, bounds, characters = texts.buffers()
    bounds = np.frombuffer(bounds, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(characters, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]
