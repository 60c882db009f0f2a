from typing import NamedTuple


class Result(NamedTuple):
    figure: str
    measured: str
    target: str = ""
    baseline: str = ""
    # None where there is no target.
    met: bool | None = None
