"""Charts as plain data. `charts.js` draws them, and each has its numbers as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from reviewqueue.web.parts.tables import Table
from scoring.evaluation.intervals import Estimate

Values = Sequence[float | str | None]


@dataclass(frozen=True)
class Axis:
    title: str
    # A `percent` runs to 100%, and a `rate` only as far as it must. `names` are for bars.
    kind: Literal["number", "percent", "rate", "date", "labels", "names"] = "number"
    log: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    x: Values
    y: Values
    low: Values | None = None
    high: Values | None = None
    # Where a click on each point leads.
    links: Sequence[str] | None = None
    stacked: bool = False
    # A token of the stylesheet, in place of the next of the usual ones.
    colour: str = ""


@dataclass(frozen=True)
class Point:
    """A dot, or with no `y` an upright line."""

    name: str
    x: float | str
    y: float | None


@dataclass(frozen=True)
class Area:
    name: str
    start: float | str
    end: float | str


@dataclass(frozen=True)
class Chart(Table):
    x: Axis
    y: Axis
    series: Sequence[Series]
    points: Sequence[Point] = ()
    areas: Sequence[Area] = ()

    @property
    def figure(self) -> dict[str, Any]:
        lists = {"series": self.series, "points": self.points, "areas": self.areas}
        axes = {"x": vars(self.x), "y": vars(self.y)}
        return axes | {name: [vars(each) for each in parts] for name, parts in lists.items()}


def estimate_series(
    name: str, x: Values, estimates: Sequence[Estimate], links: Sequence[str]
) -> Series:
    """An interval too wide to give a value is left to the table, or it would bury the rest."""
    values, lows, highs = zip(
        *(
            (each.value, each.low, each.high) if each.value is not None else (None,) * 3
            for each in estimates
        ),
        strict=True,
    )
    return Series(name, x, values, lows, highs, links)


def threshold_axis(thresholds: Sequence[float], *, is_calibrated: bool) -> Axis:
    """Probabilities of a rare event span orders of magnitude; ranks are drawn as they come."""
    return Axis("Threshold", log=is_calibrated and min(thresholds) > 0)
