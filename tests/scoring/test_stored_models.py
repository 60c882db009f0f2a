"""A stored model outlasts any change of library that leaves its scores alone."""

import io
from dataclasses import replace
from hashlib import sha256

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from scoring.features.inputs import Input
from scoring.features.probes import probe_rows
from scoring.models import trees
from scoring.models.candidates import BLEND, LOGISTIC, Candidate
from scoring.models.model import PROBES, Model, UnusableModel, dump, load
from scoring.models.pipelines import PipelineConfig
from tests.scoring.test_candidates import INPUTS, problem

DATA = problem()
SMALL_BLEND = Candidate(
    "small", lambda config: [BLEND.steps(config)[0].set_params(boosting__max_iter=20)]
)


def fitted(candidate):
    return Model(INPUTS, DATA.fit(candidate, 0, before=DATA.folds.max()), None)


def boosting(**options):
    model = PipelineConfig([False, False, True, False], 0, 0, 0).boosting()
    return model.set_params(max_iter=10, **options).fit(DATA.matrix, DATA.is_fraud)


@pytest.fixture
def installed(monkeypatch):
    def install(version):
        monkeypatch.setattr(sklearn, "__version__", version)
        monkeypatch.setattr(sklearn.base, "__version__", version)

    install("1.9.1")
    return install


def without_probes(artifact):
    """As 0.1.0 and 0.2.0 stored it."""
    stored = joblib.load(io.BytesIO(artifact.content))
    del stored["probes"]
    joblib.dump(stored, file := io.BytesIO())
    return replace(artifact, content=file.getvalue(), sha256=sha256(file.getvalue()).hexdigest())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("candidate", [SMALL_BLEND, LOGISTIC], ids=["blend", "logistic"])
def test_another_version_that_gives_the_same_scores_is_accepted(installed, candidate):
    model = fitted(candidate)
    artifact = dump(model)
    installed("2.0.0")
    assert (load(artifact).score_matrix(DATA.matrix) == model.score_matrix(DATA.matrix)).all()


def test_another_version_that_gives_other_scores_is_refused(installed, monkeypatch):
    artifact, own = dump(fitted(LOGISTIC)), LogisticRegression.decision_function
    installed("1.9.2")
    monkeypatch.setattr(LogisticRegression, "decision_function", lambda *given: own(*given) + 0.001)
    with pytest.raises(UnusableModel, match=r"other scores .* 1\.9\.1, and 1\.9\.2 is installed"):
        load(artifact)


def test_a_model_without_probes_outlasts_a_patch_release_only(installed):
    model = fitted(LOGISTIC)
    artifact = without_probes(dump(model))
    installed("1.9.2")
    assert (load(artifact).score_matrix(DATA.matrix) == model.score_matrix(DATA.matrix)).all()
    installed("1.10.0")
    with pytest.raises(UnusableModel, match=r"1\.9\.1, and 1\.10\.0 is installed"):
        load(artifact)


def test_damaged_bytes_are_never_unpickled(monkeypatch):
    artifact, unpickled = dump(fitted(LOGISTIC)), []
    monkeypatch.setattr(joblib, "load", unpickled.append)
    with pytest.raises(UnusableModel, match="damaged"):
        load(replace(artifact, content=artifact.content + b" "))
    assert unpickled == []


def test_probes_have_gaps_every_kind_of_category_and_numbers_on_both_sides_of_usual():
    numbers, kinds = probe_rows([Input("amount", usual=500), INPUTS[2]], PROBES).T
    assert np.isnan(numbers).any() and np.nanmin(numbers) < 500 < np.nanmax(numbers)
    np.testing.assert_array_equal(np.unique(kinds), [0, 1, 2, np.nan])


def test_the_default_model_is_scored_the_quick_way(caplog):
    assert fitted(SMALL_BLEND).score_matrix(DATA.matrix).std() > 0
    assert caplog.messages == []


def test_trees_of_31_leaves_are_scored_by_the_library(caplog):
    model = boosting(max_leaf_nodes=31, min_samples_leaf=2, l2_regularization=0)
    assert (trees.boosting_scorer(model)(DATA.matrix) == model.decision_function(DATA.matrix)).all()
    assert "over 16 leaves" in caplog.text


def test_so_are_trees_whose_private_arrays_have_moved(caplog):
    class Moved:
        """Only the public names are where they were."""

        def __init__(self, model, *names):
            vars(self).update({name: getattr(model, name) for name in ("n_features_in_", *names)})

    model, rows = boosting(), np.nan_to_num(DATA.matrix)
    forest = ExtraTreesClassifier(5).fit(rows, DATA.is_fraud)
    log_odds = trees.boosting_scorer(Moved(model, "decision_function"))(DATA.matrix)
    votes = trees.forest_scorer(Moved(forest, "predict_proba"))(rows)
    assert (log_odds == model.decision_function(DATA.matrix)).all()
    assert (votes == forest.predict_proba(rows)[:, 1]).all()
    assert len(caplog.messages) == 2


def test_so_are_trees_whose_private_arrays_mean_something_else(caplog, monkeypatch):
    model, goes_left = boosting(), trees._goes_left
    monkeypatch.setattr(trees, "_goes_left", lambda *given: ~goes_left(*given))
    assert (trees.boosting_scorer(model)(DATA.matrix) == model.decision_function(DATA.matrix)).all()
    assert "other scores" in caplog.text
