"""The Threshold page's three bands, and what declining would do."""

from typing import Any

import numpy as np

from reviewqueue import money
from reviewqueue.policy.declining import DeclineEffect, decline_effect
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.formats import about, percent, roughly
from reviewqueue.web.parts.tables import Cell, Row, money_cell, share_cell
from reviewqueue.web.threshold.forms import preview_link

_PROBABILITIES = np.arange(500) / 500
_COLOURS = {"Decline": "--bad"}
_STEPS = (1, 1.5, 2, 3, 5, 7)


def bands_context(present: Policy, proposal: Proposal, currency: str) -> dict[str, Any]:
    if not (effect := decline_effect(proposal)):
        return {}
    is_on = proposal.inputs.decline
    return {
        "declining": _sentences(effect, currency, is_live=is_on and present.decline),
        "declining_link": "" if is_on else preview_link(effect.proposal.inputs),
        "bands": _chart(effect.proposal, currency, is_on=is_on),
    }


def _sentences(effect: DeclineEffect, currency: str, *, is_live: bool) -> str:
    advice, good = effect.advice, effect.turned_away
    if not effect.declines:
        return "No recent payment would have been cheaper to decline than to review or approve."
    saves, costs, turns = (
        ("saves", "costs", "turns") if is_live else ("would save", "would cost", "would turn")
    )
    amount = about(abs(advice.saving), currency)
    if advice.cost is None:
        worth = "cannot be priced until chargebacks show what is missed"
    elif advice.saving > 0:
        worth = f"{saves} about {amount} a month"
    else:
        worth = f"{costs} about {amount} a month more than review alone"
    if advice.cost is not None and not advice.is_clear:
        worth += ", though that could be luck"
    said = f"Declining {worth}. It {turns} away about {roughly(effect.declines)} payments a month"
    if good.value is None:
        return f"{said}. Too few of those have a label to say how many are good."
    low, high = (roughly(each or 0) for each in (good.low, good.high))
    if good.value < 0.5:
        return f"{said}. Probably none of those are good customers, and at most {high}."
    return f"{said}, and about {roughly(good.value)} of those are good customers ({low} to {high})."


def _chart(proposal: Proposal, currency: str, *, is_on: bool) -> Chart:
    usual = np.quantile(proposal.validation.volume.amounts.clip(money.SCALE), [0.01, 0.999])
    first, last = np.log10(usual).astype(int).tolist()
    amounts = [round(step * 10**power) for power in range(first, last + 1) for step in _STEPS]
    scores, values = (each.ravel() for each in np.meshgrid(_PROBABILITIES, amounts))
    cutoff = proposal.cutoff
    flagged, declined = (
        each(scores, values).reshape(len(amounts), -1).mean(axis=1)
        for each in (cutoff.flags, cutoff.declines)
    )
    bands = {"Approve": 1 - flagged, "Review": flagged - declined, "Decline": declined}

    def start(above: float, width: float) -> Cell:
        return share_cell(round(1 - above, 3)) if width else Cell("never")

    rows: list[Row] = [
        [money_cell(amount, currency), start(both, both - top), start(top, top)]
        for amount, both, top in zip(amounts, flagged.tolist(), declined.tolist(), strict=True)
    ]
    x = [each / money.SCALE for each in amounts]
    return Chart(
        "bands",
        f"What is done with a payment{', if declining is on' * (not is_on)}, "
        f"when a false decline loses {percent(proposal.inputs.margin)} of it",
        ["Amount", "Reviewed from a probability of", "Declined from"],
        rows,
        Axis(f"Amount ({currency})", log=True),
        Axis("Probability of fraud", "percent"),
        [
            Series(name, x, each.round(3).tolist(), stacked=True, colour=_COLOURS.get(name, ""))
            for name, each in bands.items()
        ],
    )
