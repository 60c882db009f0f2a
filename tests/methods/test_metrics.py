import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from scoring.estimates import wilson_interval
from scoring.metrics import Confusion, Ranking


@given(st.lists(st.tuples(st.sampled_from([0.2, 0.5, 0.8]), st.integers(0, 1)), min_size=4))
def test_every_rate_agrees_with_scikit_learn(rows):
    scores, labels = map(np.array, zip(*rows, strict=True))
    flagged = scores >= 0.5
    assume(len(set(labels)) == len(set(flagged)) == 2)
    summary = Ranking(scores, labels).at(0.5).summary()
    for name, reference in {
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
        "accuracy": metrics.accuracy_score,
    }.items():
        assert summary[name] == pytest.approx(reference(labels, flagged))


def test_accuracy_comes_with_the_baseline_that_exposes_it():
    summary = Confusion(tp=70, fp=330, fn=30, tn=9570).summary()
    assert (summary["accuracy"], summary["always_legitimate_accuracy"]) == (0.964, 0.99)
    assert summary["false_positive_rate"] == pytest.approx(0.0333, abs=1e-4)


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (3, 7), (70, 400), (9, 9)])
def test_the_interval_is_wilsons(hits, trials):
    reference = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson_interval(hits, trials) == pytest.approx(tuple(reference))
