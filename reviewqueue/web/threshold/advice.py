"""The Threshold page's advice, in one sentence and one small table."""

from typing import Any

from reviewqueue.policy.advice import Advice, advise, with_more_capacity
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Basis, Objective, Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.web.parts.formats import about, daily
from reviewqueue.web.parts.tables import (
    NOT_KNOWN,
    Cell,
    Row,
    Table,
    daily_cell,
    money_cell,
    range_cell,
)
from reviewqueue.web.threshold.forms import preview_link

# A smaller change in alerts or cost, as a share of them, is not worth a word.
SAME_WITHIN = 0.03


def advice_context(present: Policy, proposal: Proposal, currency: str) -> dict[str, Any]:
    now, sample = cutoff_of(present), proposal.validation.chosen_on
    advice, uncapped = advise(now, proposal), with_more_capacity(proposal)
    is_settled = _is_same_volume(advice) and not advice.is_clear
    cutoffs = {
        "Now": (now, advice.alerts_now, advice.cost_now),
        "Proposed": (proposal.cutoff, advice.alerts, advice.cost),
    }
    is_switch = present.decline != proposal.inputs.decline
    sentence, link = (
        _sentence(advice, proposal, currency, is_switch=is_switch),
        preview_link(proposal.inputs),
    )
    if is_settled and not is_switch and uncapped and uncapped.is_clear and uncapped.saving > 0:
        lifted = proposal.without_capacity
        sentence = (
            _sentence(uncapped, lifted, currency).removesuffix(".")
            + ", if your team has the capacity."
        )
        cutoffs["Proposed"], advice = (lifted.cutoff, uncapped.alerts, uncapped.cost), uncapped
        link, is_settled = preview_link(lifted.inputs), False
    rows: list[Row] = [
        [
            title,
            daily_cell(alerts),
            *(map(range_cell, sample.rates(cutoff)) if sample else [Cell(NOT_KNOWN)] * 2),
            Cell(NOT_KNOWN) if cost is None else money_cell(cost, currency),
        ]
        for title, (cutoff, alerts, cost) in cutoffs.items()
        if title == "Now" or cutoff != now
    ]
    return {
        "advice": sentence,
        "advice_range": _range(advice, currency),
        "advice_link": "" if is_settled or sentence.startswith("Keep") else link,
        "summary": Table(
            "summary", "", ["", "Alerts a day", "Precision", "Recall", "Total cost a month"], rows
        ),
    }


def _sentence(advice: Advice, proposal: Proposal, currency: str, *, is_switch: bool = False) -> str:
    more, amount = advice.more_alerts, about(abs(advice.saving), currency)
    # The difference between the figures in the table beneath it.
    is_rounded = advice.alerts_now >= 10 and round(advice.alerts) != round(advice.alerts_now)
    by = daily(abs(round(advice.alerts) - round(advice.alerts_now) if is_rounded else more))
    alerts = "alert" if by == "1" else "alerts"
    change = f"Reviewing {by} {'more' if more > 0 else 'fewer'} {alerts} a day"
    if is_switch:
        change = f"Turning declines {'on' if proposal.inputs.decline else 'off'}"
    elif _is_same_volume(advice):
        if not advice.is_clear:
            is_by_hand = proposal.inputs.objective == Objective.MANUAL
            return (
                "This flags about as many as now."
                if is_by_hand
                else "Keep the threshold as it is: a change would make no clear difference."
            )
        change = "Choosing as many alerts this way"
    if advice.cost is None:
        return (
            f"{change} is proposed, but it cannot be priced until chargebacks show what is missed."
        )
    if not advice.is_clear and abs(advice.saving) <= SAME_WITHIN * advice.cost:
        return f"{change} would make no clear difference to the total cost."
    end = "a month." if advice.is_clear else "a month, though that could be luck."
    if advice.saving > 0:
        return f"{change} would save about {amount} {end}"
    if not is_switch and (proposal.inputs.objective, proposal.choice.basis) == (
        Objective.COST,
        Basis.COST,
    ):
        return (
            f"Keep the threshold as it is. {change} looks cheaper to the model, "
            f"but would lately have cost about {amount} more {end}"
        )
    return f"{change} would cost about {amount} more {end}"


def _range(advice: Advice, currency: str) -> str:
    worst, best = (
        f"{'saves' if each > 0 else 'costs'} {about(abs(each), currency)}"
        for each in (advice.low, advice.high)
    )
    return f"At best the change {best} a month, and at worst it {worst}." * (
        advice.low < advice.high
    )


def _is_same_volume(advice: Advice) -> bool:
    return abs(advice.more_alerts) <= SAME_WITHIN * advice.alerts_now
