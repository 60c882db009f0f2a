"""Named columns as plain arrays. Making a `DataFrame` takes longer than scoring one payment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from scoring.arrays import Ints

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class ArrayFrame:
    """As much of a `DataFrame` as scoring uses. The `index` and each array are (n,)."""

    index: Ints
    arrays: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    def take(self, rows: Ints) -> "ArrayFrame":
        return ArrayFrame(self.index[rows], {name: x[rows] for name, x in self.arrays.items()})

    def to_pandas(self) -> pd.DataFrame:
        return pd.DataFrame(self.arrays, self.index)


Frame: TypeAlias = pd.DataFrame | ArrayFrame
