"""Charts as plain data. `charts.js` draws them, and each has its numbers as a table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from csp.decorators import csp_update

Values = Sequence[float | str | None]

# Plotly and Swagger UI write inline styles. Scripts stay limited to our own files.
allow_inline_styles = csp_update({"style-src": ["'unsafe-inline'"]})


@dataclass(frozen=True)
class Axis:
    title: str
    kind: Literal["number", "percent", "date", "names"] = "number"
    log: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    x: Values
    y: Values
    low: Values | None = None
    high: Values | None = None


@dataclass(frozen=True)
class Point:
    name: str
    x: float
    y: float | None


@dataclass(frozen=True)
class Chart:
    id: str
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    columns: list[str]
    rows: list[list[str]]
    points: list[Point] = field(default_factory=list)

    @property
    def drawing(self) -> dict[str, Any]:
        return {
            name: part for name, part in asdict(self).items() if name not in ("columns", "rows")
        }


def threshold_axis(thresholds: Sequence[float], *, is_calibrated: bool) -> Axis:
    """Chances of a rare event span orders of magnitude; ranks are drawn as they come."""
    return Axis("Threshold", log=is_calibrated and min(thresholds) > 0)
