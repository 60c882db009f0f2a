"""Tables that are held as one NumPy record array, and stored as its compressed bytes."""

from collections.abc import Iterable
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from scoring.arrays import Mask

Kind = TypeVar("Kind", bound=np.generic)


class Column(Generic[Kind]):
    def __init__(self, kind: type[Kind], blank: float = 0, *, width: int = 0) -> None:
        self.kind, self.blank, self.shape = kind, blank, (width,) if width else ()

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, records: "Records", owner: type) -> NDArray[Kind]:
        return records.array[self.name]


class Records:
    """A subclass lists its `Column`s."""

    _blank: ClassVar[NDArray[Any]]

    def __init_subclass__(cls) -> None:
        columns = [each for each in vars(cls).values() if isinstance(each, Column)]
        kinds = [(each.name, each.kind, each.shape) for each in columns]
        cls._blank = np.array([tuple(each.blank for each in columns)], kinds)

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __bytes__(self) -> bytes:
        return self._opaque.tobytes()

    @classmethod
    def of(cls, length: int = 0, **values: ArrayLike) -> Self:
        records = cls(cls._blank).take(np.zeros(length, int))
        records.write(slice(None), **values)
        return records

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(
            np.concatenate([each._opaque for each in (cls.of(), *parts)]).view(cls._blank.dtype)
        )

    @classmethod
    def unpacked(cls, blobs: Iterable[bytes | memoryview]) -> Self:
        """Any number of what `packed` gave, as one table that cannot be written to."""
        if not (content := b"".join(blobs)):
            return cls.of()
        with pa.input_stream(pa.py_buffer(content), compression="zstd") as stream:
            return cls(np.frombuffer(stream.read(), cls._blank.dtype))

    def packed(self) -> bytes:
        return bytes(pa.compress(bytes(self), "zstd", asbytes=True))

    def take(self, rows: NDArray[np.integer] | Mask | slice) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.array[rows])
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(self._opaque.take(places).view(self.array.dtype))

    def write(self, rows: NDArray[np.integer] | Mask | slice, **values: ArrayLike) -> None:
        for name, value in values.items():
            self.array[name][rows] = value

    @property
    def _opaque(self) -> NDArray[np.void]:
        # NumPy would otherwise copy each record field by field.
        return self.array.view((np.void, self.array.itemsize))
