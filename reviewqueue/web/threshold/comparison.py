"""The present policy beside each rule's proposal, and how far the costs move the answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat

import numpy as np

from reviewqueue import money
from reviewqueue.policy.inputs import MONEY_INPUTS, cutoff_of
from reviewqueue.policy.models import FlagBy, Objective, Policy
from reviewqueue.policy.proposals import Proposal, propose
from reviewqueue.policy.samples import Sample
from reviewqueue.policy.sensitivity import variations
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.policy.wording import threshold_text
from reviewqueue.web.parts.formats import percent
from reviewqueue.web.parts.tables import Cell, Row, Table, daily_cell, money_cell, rate_cell
from reviewqueue.web.threshold.forms import CostsForm, preview_link
from reviewqueue.web.threshold.links import cutoff_link, sample_link
from scoring.decisions.costs import Cost, Costs
from scoring.decisions.cutoffs import Cutoff
from scoring.evaluation.estimates import figures_by_group

SAMPLE_TITLES = {
    "chosen_on": "Backtest on recent payments (a little high, as the threshold was chosen on them)",
    "held_out": "Backtest on history that played no part in the choice",
}


@dataclass(frozen=True)
class Column:
    title: str
    cutoff: Cutoff
    chosen_as: str
    # Set for the rule that is not being previewed.
    link: str = ""


def columns_for(present: Policy, proposal: Proposal) -> list[Column]:
    columns = [
        Column(f"Now: policy {present.number}", cutoff_of(present), present.get_basis_display())
    ]
    for rule in FlagBy if proposal.validation.version.is_calibrated else [FlagBy.SCORE]:
        each, link = proposal, ""
        if rule != proposal.inputs.rule:
            inputs = replace(proposal.inputs, rule=rule, rule_is_chosen=True)
            if inputs.objective == Objective.MANUAL:
                inputs = inputs.aiming_at(Objective.COST)
            each, link = propose(proposal.validation, inputs), preview_link(inputs)
        chosen_as = "Cannot be met" if each.choice.shortfall else each.choice.basis.label
        columns.append(Column(rule.label, each.cutoff, chosen_as, link))
    return columns


def comparison(
    columns: list[Column], proposal: Proposal, currency: str
) -> tuple[Table, list[dict[str, object]]]:
    """The whole as one table, and cut into the sections that the page shows."""
    validation = proposal.validation
    head: list[Row] = [
        [
            "Threshold",
            *(
                Cell(threshold_text(each.cutoff, currency), each.cutoff.threshold)
                for each in columns
            ),
        ],
        ["Chosen as", *(each.chosen_as for each in columns)],
        [
            "Alerts a day",
            *(
                _a_day(validation.volume.alerts_per_day(each.cutoff), each.cutoff)
                for each in columns
            ),
        ],
    ]
    if any(each.cutoff.declining for each in columns):
        a_day = (validation.volume.declines_per_day(each.cutoff) for each in columns)
        head.append(["Declines a day", *map(daily_cell, a_day)])
    sections: list[dict[str, object]] = [{"table": Table("", "", [], head)}]
    whole = list(head)
    for name, title in SAMPLE_TITLES.items():
        if sample := getattr(validation, name):
            rows = _sample_rows(sample, columns, name, proposal.inputs.costs, currency)
            about = {
                "payments": sample.payments,
                "frauds": sample.frauds,
                "verdicts": round(
                    sample.counts @ validation.evidence.payments.has_verdict[sample.rows]
                ),
                "estimates": _estimates(sample),
                "span": validation.span_of(sample),
                "link": sample_link(name),
            }
            sections.append({"table": Table("", title, [], rows), **about})
            whole += [[f"{title}: {first}", *rest] for first, *rest in rows]
    if len(sections) == 1:
        rows = _estimated_rows(columns, validation)
        sections.append({"table": Table("", "As far as verdicts and spot checks tell", [], rows)})
        whole += rows
    return Table("comparison", "", ["", *(each.title for each in columns)], whole), sections


def _estimates(sample: Sample) -> list[str]:
    """What its figures add to the known frauds, or lack."""
    said = []
    if sample.reported_share < 0.995:
        said.append(
            f"About {sample.reported_share:.0%} of the chargebacks have come, and the figures "
            "estimate the rest. A new fraud is missing until a check or a chargeback finds it."
        )
    if sample.evidence.is_sampled:
        said.append("There are too many payments to read them all, so these are from a sample.")
    if not sample.sees_all:
        said.append("Some days have no chargebacks yet, so more fraud was missed than is shown.")
    return said


def _a_day(alerts: float, cutoff: Cutoff) -> Cell:
    return daily_cell(alerts, cutoff_link("latest", cutoff, "flagged=True"))


def _links(of: str, columns: list[Column], query: str) -> list[str]:
    return [cutoff_link(of, each.cutoff, query) for each in columns]


def _sample_rows(
    sample: Sample, columns: list[Column], of: str, prices: Costs, currency: str
) -> list[Row]:
    outcomes = [sample.rates(each.cutoff) for each in columns]
    costs = [sample.cost(each.cutoff, prices) for each in columns]

    links, floor = partial(_links, of, columns), "" if sample.sees_all else ", at least"

    def amounts(title: str, part: Callable[[Cost], int], query: str) -> Row:
        return [title, *map(money_cell, map(part, costs), repeat(currency), links(query))]

    def total(cost: Cost, link: str) -> Cell:
        low, high = (money.display_rounded(end, currency) for end in (cost.low, cost.high))
        cell = money_cell(cost.total, currency, link)
        return cell._replace(note=f"({low} to {high})") if sample.sees_all else cell

    return [
        [
            "Precision",
            *map(rate_cell, (each.precision for each in outcomes), links("flagged=True")),
        ],
        ["Recall", *map(rate_cell, (each.recall for each in outcomes), links("label=fraud"))],
        amounts("Fraud caught", lambda cost: cost.caught_fraud, "label=fraud&flagged=True"),
        amounts(
            f"Fraud missed{floor}", lambda cost: cost.missed_fraud, "label=fraud&flagged=False"
        ),
        [f"Total cost{floor}", *map(total, costs, links("costly=True"))],
        amounts("Saved over no review", lambda cost: cost.saving, "flagged=True"),
    ]


def _estimated_rows(columns: list[Column], validation: ValidationSet) -> list[Row]:
    evidence = validation.evidence
    payments, groups = evidence.payments, evidence.unseen.astype(np.int64) - 1
    estimates = [
        figures_by_group(
            evidence.posterior, groups, 1, each.cutoff.flags(payments.scores, payments.amounts)
        )[0]
        for each in columns
    ]
    links = partial(_links, "replay", columns)
    return [
        [
            "Precision",
            *map(rate_cell, (each.precision for each in estimates), links("flagged=True")),
        ],
        ["Recall", *map(rate_cell, (each.recall for each in estimates), links("label=fraud"))],
    ]


def sensitivity(proposal: Proposal, currency: str) -> Table | None:
    rows: list[Row] = []
    for each in variations(proposal):
        value = getattr(each.inputs, each.name)
        shown = money.display(value, currency) if each.name in MONEY_INPUTS else percent(value)
        times = "half" if each.factor < 1 else "double"
        cutoff = each.inputs.cutoff(each.threshold)
        rows.append(
            [
                f"{CostsForm.base_fields[each.name].label}: {times}, {shown}",
                Cell(threshold_text(cutoff, currency), each.threshold, preview_link(each.inputs)),
                _a_day(each.alerts_per_day, cutoff),
                money_cell(each.regret, currency),
            ]
        )
    columns = [
        "If it were really",
        "Lowest-cost threshold",
        "Alerts a day",
        "The proposal would cost more by",
    ]
    return Table("sensitivity", "If a cost is half or double", columns, rows) if rows else None
