"""Short rules against recent missed fraud, found on every second day and judged on the others."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewqueue.analytics.payments import Source
from reviewqueue.policy.models import Action
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.names import Names
from reviewqueue.progress import Progress, silent
from reviewqueue.reports.rules.actions import Actions, under_present_rules
from reviewqueue.reports.rules.backtest import Backtest, Past
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Floats, Ints, Mask
from scoring.decisions.actions import APPROVE
from scoring.decisions.patterns.conditions import may_name_someone
from scoring.decisions.rule_search import FEWEST_FRAUDS, best_conjunction
from scoring.evaluation.posterior import Posterior
from scoring.evaluation.weighting import onto_known_frauds
from scoring.features.selection import choose_inputs

MOST_PAYMENTS, MOST_SEARCHED, MOST_SUGGESTED = 200_000, 20_000, 3
MOST_VALUES, QUANTILES = 8, (0.05, 0.2, 0.5, 0.8, 0.95)
# A value on fewer payments could be one person's.
FEWEST_PAYMENTS_A_VALUE = 10
_HOUR, _DAY = s.SECONDS["h"], s.SECONDS["d"]
_CARD = s.Entity("card")


@dataclass(frozen=True)
class Suggestion:
    test: s.Test
    action: str
    # On the days that it was not found on.
    backtest: Backtest


def suggest_rules(
    members: Collection[int] | None = None, progress: Progress = silent
) -> list[Suggestion]:
    """Against the fraud among a pattern's `members`, by id, or else all that was approved."""
    values = _values()
    past = Past([s.Comparison(each, "==", s.Number(0)) for each in values], MOST_PAYMENTS, progress)
    payments, within = past.payments, past.is_priced
    is_member = np.isin(payments.ids, list(members or ()))
    if members is not None:
        within = within & (payments.days >= payments.days[is_member].min(initial=2**31))
    is_searched = within & (payments.days % 2 == 0)
    others = under_present_rules(payments, is_searched & payments.is_fraud)
    present = Actions(payments, past.policy, past.sets, past.present_scores)
    actions, _ = present.around(Action.REVIEW, within, others)
    is_open = is_searched & (actions == APPROVE)
    is_target = is_open & (is_member if members is not None else True)
    if (is_fraud := is_target & payments.is_fraud).sum() < FEWEST_FRAUDS:
        return []

    frauds = Posterior(past.knowledge.observations(payments)).probabilities * is_target
    unchecked = is_target & (payments.patterns == 0)
    frauds[unchecked] = onto_known_frauds(
        np.zeros(unchecked.sum()), frauds[unchecked], is_fraud[unchecked]
    )
    odds = np.where(is_fraud | is_member, 1, max(is_open.sum() / MOST_SEARCHED, 1))
    rows = np.flatnonzero(is_open & (payments.luck * odds <= 1))
    costs = past.pricing.of((frauds * odds)[rows], payments.amounts[rows], odds[rows])
    gains = {
        Action.REVIEW: costs.approve - costs.review,
        Action.BLOCK: costs.approve - costs.decline,
    }
    values = _usable(values, past, rows)
    tests = list(dict.fromkeys(x for value in values for x in _tests_on(value, past, is_fraud)))
    conditions = np.array([past.matcher.meets(each)[rows] for each in tests], bool).reshape(
        -1, len(rows)
    )

    found, is_left = [], np.ones(len(rows), bool)
    for _ in range(MOST_SUGGESTED):
        best = {
            action: best_conjunction(conditions, each * is_left, is_fraud[rows] & is_left)
            for action, each in gains.items()
        }
        action = max(best, key=lambda each: best[each][1])
        if not (places := best[action][0]):
            break
        is_left &= ~conditions[list(places)].all(axis=0)
        test = s.And(tuple(tests[each] for each in places)) if places[1:] else tests[places[0]]
        judged = past.backtest(test, action, within & ~is_searched)
        if (judged.change.net_saving.value or 0) > 0:
            found.append(Suggestion(test, action, judged))
    return sorted(found, key=lambda each: -(each.backtest.change.net_saving.value or 0))


def _values() -> list[s.Value]:
    names = Names()
    values: list[s.Value] = [
        s.Field(each) for each in ("amount", "score", "hour", "currency", "card_first6")
    ]
    values += map(s.Attribute, names.attributes)
    for each in names.entities.values():
        if each.counts_cards or each.name == _CARD.name:
            entity = s.Entity(each.name)
            values += (s.History("count", entity, period) for period in (_HOUR, _DAY, 30 * _DAY))
            values += [s.History("distinct", entity, _DAY, _CARD)] * each.counts_cards
    return values


def _usable(values: list[s.Value], past: Past, rows: Ints) -> list[s.Value]:
    """Without the attributes that no model may read, such as personal ones and outcomes."""
    rows = rows[np.argsort(past.payments.times[rows])]
    columns, some = {}, past.payments.take(rows)
    for each in values:
        if isinstance(each, s.Attribute):
            codes, texts = past.matcher.texts(each)
            columns[each.name] = np.array([x or None for x in texts], object)[codes[rows]]
    overrides = {normal_name(x): y for x, y in current_organisation().input_overrides.items()}
    _, left_out = choose_inputs(
        pd.DataFrame(columns),
        some.is_fraud,
        pd.Timedelta(0),
        overrides,
        is_reviewed=some.sources == Source.VERDICT.value,
    )
    return [x for x in values if not (isinstance(x, s.Attribute) and x.name in left_out)]


def _tests_on(value: s.Value, past: Past, is_fraud: Mask) -> Iterator[s.Test]:
    """With the ends and the values that the frauds have."""
    numbers = np.empty(0) if s.is_text(value) else np.asarray(past.matcher.numbers(value))[is_fraud]
    if len(numbers := numbers[~np.isnan(numbers)]):
        yield from _bounds(value, numbers)
    elif isinstance(value, s.Name) and not s.is_number(value):
        codes, texts = past.matcher.texts(value)
        sizes = np.bincount(codes)
        for code, frauds in Counter(codes[is_fraud].tolist()).most_common(MOST_VALUES):
            text = texts[code]
            if (
                text
                and frauds >= FEWEST_FRAUDS
                and sizes[code] >= FEWEST_PAYMENTS_A_VALUE
                and not may_name_someone(text)
            ):
                yield s.OneOf(value, ((text, text),))


def _bounds(value: s.Value, numbers: Floats) -> Iterator[s.Test]:
    for end in np.quantile(numbers, QUANTILES, method="nearest").tolist():
        # To two digits, and outwards, so that it still takes in the fraud that it came from.
        step = 10 ** (np.floor(np.log10(abs(end) or 1)) - 1)
        for operator, rounding in ((">=", np.floor), ("<=", np.ceil)):
            bound = float(f"{rounding(round(end / step, 9)) * step:.3g}")
            yield s.Comparison(value, operator, s.Number(bound))
