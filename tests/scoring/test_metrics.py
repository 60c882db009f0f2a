import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from scoring.evaluation.estimates import figures_from_each, parts
from scoring.evaluation.intervals import wilson_interval
from scoring.evaluation.metrics import Confusion, Curve
from scoring.evaluation.observations import Observations, Route
from scoring.evaluation.posterior import Posterior


@given(st.lists(st.tuples(st.sampled_from([0.2, 0.5, 0.8]), st.integers(0, 1)), min_size=4))
def test_every_rate_agrees_with_scikit_learn(rows):
    scores, labels = map(np.array, zip(*rows, strict=True))
    flagged = scores >= 0.5
    assume(len(set(labels)) == len(set(flagged)) == 2)
    summary = Curve(scores, labels == 1).at(0.5).summary()
    for name, reference in {
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
        "accuracy": metrics.accuracy_score,
        "legitimate_recall": lambda *both: metrics.recall_score(*both, pos_label=0),
        "false_positive_rate": lambda *both: 1 - metrics.recall_score(*both, pos_label=0),
    }.items():
        assert summary[name] == pytest.approx(reference(labels, flagged))


@given(st.lists(st.tuples(st.sampled_from([0.2, 0.4, 0.6, 0.8]), st.integers(0, 1)), min_size=1))
def test_with_every_label_known_the_estimates_agree_with_scikit_learn(rows):
    scores, labels = map(np.array, zip(*rows, strict=True))
    assume(labels.any())
    precisions, recalls, thresholds = metrics.precision_recall_curve(labels, scores)
    ones, unknown = np.ones(len(rows)), np.full(len(rows), -1, np.int8)
    zeros, routes = np.zeros(len(rows), int), np.full(len(rows), Route.HISTORY, np.int8)
    seen = Observations(
        ones,
        zeros,
        routes,
        scores,
        zeros,
        labels,
        unknown,
        unknown,
        ones,
        0 * ones,
        ones < 0,
        zeros,
        0 * ones,
    )

    places = thresholds.searchsorted(scores, side="right")
    curve = figures_from_each(parts(Posterior(seen), places, len(thresholds) + 1))

    assert [each.precision.value for each in curve] == pytest.approx(precisions[:-1])
    assert [each.recall.value for each in curve] == pytest.approx(recalls[:-1])
    lowest, flagged = curve[-1], scores >= thresholds[-1]
    assert lowest.f1.value == pytest.approx(metrics.f1_score(labels, flagged))


def test_accuracy_comes_with_the_baseline_that_exposes_it():
    summary = Confusion(tp=70, fp=330, fn=30, tn=9570).summary()
    assert (summary["accuracy"], summary["always_legitimate_accuracy"]) == (0.964, 0.99)
    assert summary["false_positive_rate"] == pytest.approx(0.0333, abs=1e-4)


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (3, 7), (70, 400), (9, 9)])
def test_the_interval_is_wilsons(hits, trials):
    reference = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson_interval(hits, trials) == pytest.approx(tuple(reference))


@pytest.mark.parametrize(
    ("is_retrained", "is_still_checked", "least", "most"),
    [(True, False, 0, 0.3), (True, True, 0.55, 1), (False, False, 0.5, 1)],
)
def test_an_attack_fades_as_models_learn_it_unless_checks_keep_finding_it(
    is_retrained, is_still_checked, least, most
):
    """Twenty approved payments a week for eight weeks. Eight in ten checks find fraud."""
    weeks, places = np.divmod(np.arange(160), 20)
    is_checked = (places < 10) & ((weeks == 0) | is_still_checked)
    unknown, zeros = np.full(160, -1, np.int8), np.zeros(160, int)
    seen = Observations(
        counts=np.ones(160),
        days=7 * weeks,
        routes=np.full(160, Route.PATTERN, np.int8),
        scores=np.full(160, 0.001),
        scales=zeros,
        outcomes=unknown,
        verdicts=np.where(is_checked, places < 8, -1).astype(np.int8),
        second_opinions=unknown,
        reported=0.0 * zeros,
        reporting_doubt=0.0 * zeros,
        is_backlog=zeros > 0,
        segments=zeros + 3,
        model_ages=7.0 * weeks * (not is_retrained),
    )
    first, last = Posterior(seen).probabilities[[19, 159]]
    assert first > 0.6 and least < last < most
