"""A period's main figures, each beside the period before, in words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reviewqueue import money
from reviewqueue.reports.dashboards.live_performance import AlertCounts, Result
from reviewqueue.reports.dashboards.overview import direction
from reviewqueue.web.parts.formats import counted, percent, two_digits
from scoring.evaluation.estimates import Figures
from scoring.evaluation.intervals import Estimate, gamma_interval


class Headline(NamedTuple):
    id: str
    title: str
    now: Estimate
    before: Estimate
    wording: Callable[[float], str]
    # 1 if more is better, and -1 if it is worse.
    better: int
    note: str
    # It may yet rise by this much, so a fall of less is no news.
    pending: float = 0

    @property
    def value(self) -> str:
        return "" if self.now.value is None else self.wording(self.now.value)

    @property
    def rough(self) -> str:
        return "" if self.now.value is None else self.wording(two_digits(self.now.value))

    @property
    def earlier(self) -> str:
        return "" if self.before.value is None else self.wording(self.before.value)

    @property
    def interval(self) -> str:
        if not self.value or self.now.low is None or self.now.high is None or self.id == "backlog":
            return ""
        low, high = self.wording(self.now.low), self.wording(self.now.high)
        return f"{low} to {high}" * (low != high)

    @property
    def trend(self) -> int:
        """1 if it has clearly improved, and -1 if it has clearly worsened."""
        return (self._moved or 0) * self.better

    @property
    def change(self) -> str:
        moved = self._moved
        if moved is None:
            return self.earlier and f"It was {self.earlier}"
        return (
            f"{'Up' if moved > 0 else 'Down'} from {self.earlier}"
            if moved
            else f"No clear change from {self.earlier}"
        )

    @property
    def _moved(self) -> int | None:
        return direction(replace(self.now, high=(self.now.high or 0) + self.pending), self.before)


def reviewed_text(alerts: AlertCounts) -> str:
    """The plain count behind precision."""
    if not alerts.flagged:
        return "No payment was flagged."
    said = [f"Of {alerts.reviewed:,} reviewed, {counted(alerts.frauds, 'was', 'were')} fraud"]
    said = said if alerts.reviewed else ["None has been reviewed"]
    said += [counted(alerts.waiting, "waits", "wait")] * bool(alerts.waiting)
    said += [f"{alerts.left:,} left the queue unreviewed"] * bool(alerts.left)
    said += [f"{counted(alerts.declined, 'was', 'were')} declined"] * bool(alerts.declined)
    return "; ".join(said) + "."


def missed_text(figures: Figures) -> str:
    caught, missed = (round(each.frauds.value) for each in (figures.flagged, figures.passed))
    known = round(figures.passed.known)
    said = f"{counted(known, 'missed fraud is', 'missed frauds are')} known so far"
    if figures.recall.value is None:
        return f"{said}."
    if missed < known:
        said = f"{known:,} missed ones are marked as fraud, some probably by mistake"
    is_exact = (caught, missed) == (round(figures.flagged.known), known)
    return f"{'' if is_exact else 'An estimated '}{caught:,} of {caught + missed:,} frauds. {said}."


def headlines(now: Result, before: Result | None, currency: str) -> list[Headline]:
    def in_money(units: float) -> str:
        return money.display_rounded(round(units), currency)

    def whole(number: float) -> str:
        return f"{number:,.0f}"

    def both(figure: Callable[[Result], Estimate]) -> tuple[Estimate, Estimate]:
        return figure(now), figure(before) if before else Estimate()

    def sums(figure: Callable[[Result], Estimate]) -> tuple[Estimate, Estimate]:
        """A period that had far fewer days of payments is no match for a sum."""
        return (
            both(figure) if before and before.days >= 0.8 * now.days else (figure(now), Estimate())
        )

    def unreviewed(result: Result) -> Estimate:
        count = result.alerts.unreviewed
        # The count is exact. Its interval only tells a change from luck.
        return Estimate(count, *gamma_interval(count, count, 1))

    rate, savings, known = partial(percent, digits=0), now.savings, now.known_loss
    is_unreviewed = not now.alerts.reviewed and now.figures.precision.value is not None
    wrong, held = round(savings.turned_away.value), savings.on_hold.value
    kinds = (" or decline", " and declines") if now.alerts.declined else ("", "")
    rejections = counted(savings.rejections, f"rejection{kinds[0]}", f"rejections{kinds[1]}")
    declines = f"Of {rejections}, " + (
        f"about {counted(wrong, 'was', 'were')} probably wrong, which lost "
        f"{in_money(savings.false_declines.value)} of margin."
        if wrong
        else "probably none was wrong."
    )
    on_hold = f" About {in_money(two_digits(held))} more is fraud that waits for review."
    return [
        Headline(
            "precision",
            "Precision: alerts that were fraud",
            *both(lambda each: each.figures.precision),
            wording=rate,
            better=1,
            note=reviewed_text(now.alerts)
            + " This is an estimate from earlier alerts." * is_unreviewed,
        ),
        Headline(
            "recall",
            "Recall: frauds that were flagged",
            *both(lambda each: each.figures.recall),
            wording=rate,
            better=1,
            note=missed_text(now.figures),
        ),
        Headline(
            "loss",
            "Fraud loss",
            *sums(lambda each: each.fraud_loss),
            wording=in_money,
            better=-1,
            note=f"{in_money(known.amount)} is confirmed so far, "
            f"on {counted(known.payments, 'payment', 'payments')}.",
        ),
        Headline(
            "declines",
            "False declines: good payments rejected",
            *sums(lambda each: each.savings.turned_away.estimate()),
            wording=whole,
            better=-1,
            note=declines if savings.rejections else "No payment was rejected.",
        ),
        Headline(
            "backlog",
            "Backlog: alerts not reviewed",
            *sums(unreviewed),
            wording=whole,
            better=-1,
            note=(
                f"Out of {counted(now.alerts.flagged - now.alerts.declined, 'alert', 'alerts')} "
                "on these days. The queue also has older alerts, and checks."
            ),
        ),
        Headline(
            "net",
            "Net saving",
            *sums(lambda each: each.savings.net.estimate()),
            wording=in_money,
            better=1,
            note=f"{in_money(savings.caught.value)} of fraud stopped, less "
            f"{in_money(savings.spent.value)} in costs."
            + on_hold
            * (held >= money.SCALE and now.figures.precision.value is not None),
            pending=held,
        ),
    ]
