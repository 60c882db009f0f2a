"""What time charts share: their steps, the changes marked on them, and what is immature."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import groupby

from reviewqueue.events.log import SCHEDULE
from reviewqueue.reports.dashboards.live_performance import (
    Group,
    Steps,
    TimeBucket,
    changes_of_policy,
)
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.transactions.days import team_zone
from reviewqueue.web.parts.charts import Area, Axis, Point
from reviewqueue.web.parts.tables import Cell, day_cell

# The schedule may change the model every day, and so many markers would bury a chart.
MOST_MARKERS = 8


@dataclass(frozen=True)
class Timeline:
    steps: list[TimeBucket]
    groups: Sequence[Group]
    markers: list[Point]

    @classmethod
    def of(cls, selection: Selection, steps: Steps, groups: Sequence[Group]) -> "Timeline":
        zone, changes = team_zone(), changes_of_policy(selection)
        if len(changes) > MOST_MARKERS:
            changes = [each for each in changes if each.policy.applied_by != SCHEDULE][
                -MOST_MARKERS:
            ]
        markers = [
            Point(
                f"Model {each.policy.version.name}"
                if each.is_new_model
                else f"Policy {each.policy.number}",
                f"{each.at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
                None,
            )
            for each in changes
        ]
        return cls(steps.buckets, groups, markers)

    @property
    def axis(self) -> Axis:
        days = (self.steps[0].last - self.steps[0].first).days + 1
        return Axis(
            {1: "Day", 7: "Week"}.get(days, f"{days} days") + f" of payment ({team_zone()})", "date"
        )

    @property
    def x(self) -> list[str]:
        """Each step's middle, so that a change falls on the right side of it."""
        return [str(start + (end - start) / 2) for start, end in map(_ends, self.steps)]

    @property
    def maturing(self) -> list[Area]:
        runs = groupby(zip(self.steps, self.groups, strict=True), lambda each: each[1].is_maturing)
        spans = [[step for step, _ in run] for is_maturing, run in runs if is_maturing]
        return [Area("Immature", str(_ends(each[0])[0]), str(_ends(each[-1])[1])) for each in spans]

    @property
    def columns(self) -> list[str]:
        return ["From", "Outcomes"]

    def cells(self, place: int) -> list[Cell | str]:
        return [
            day_cell(self.steps[place].first),
            "immature" if self.groups[place].is_maturing else "mature",
        ]


def _ends(step: TimeBucket) -> tuple[datetime, datetime]:
    return datetime.combine(step.first, time.min), datetime.combine(
        step.last + timedelta(1), time.min
    )
