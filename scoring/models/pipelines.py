"""Making, fitting and running a candidate's pipeline.

scikit-learn takes over a second to import, and most commands use no model. So this module, and
whatever else needs it, is imported in the functions that do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from scipy.special import expit
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from scoring.arrays import Floats, Mask
from scoring.features.inputs import Input, fittable
from scoring.models.blend import Blend, coarse
from scoring.models.focal import FocalLogistic
from scoring.models.trees import boosting_scorer
from scoring.models.weights import balanced


@dataclass(frozen=True)
class PipelineConfig:
    """What a candidate's steps are made from."""

    is_category: list[bool]
    frauds: int
    legitimate: int
    seed: int

    def boosting(self, **options: Any) -> Any:
        # scikit-learn's defaults overfit the few frauds; slow learning and an L2 penalty do not.
        return HistGradientBoostingClassifier(
            max_iter=300,
            learning_rate=0.05,
            l2_regularization=10,
            max_leaf_nodes=15,
            max_features=0.3,
            early_stopping=False,
            categorical_features=self.is_category,
            random_state=self.seed,
            **options,
        )

    def logistic(self, **options: Any) -> Any:
        return LogisticRegression(max_iter=1000, **options)

    def forest(self, **options: Any) -> Any:
        return RandomForestClassifier(
            100, max_depth=16, min_samples_leaf=2, random_state=self.seed, **options
        )

    def blend(self) -> Any:
        return Blend(self.boosting(), self.seed)

    def focal(self) -> Any:
        return FocalLogistic()

    def isolation_forest(self) -> Any:
        return IsolationForest(n_estimators=200, random_state=self.seed)

    def smote(self) -> Any:
        return self.oversample(10, SMOTE, k_neighbors=5)

    def filled(self) -> Any:
        """Gaps as a value below every count and category, which a tree can split off."""
        return SimpleImputer(strategy="constant", fill_value=-1, keep_empty_features=True)

    def scaled(self) -> Any:
        gaps = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        dummies = OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=20, sparse_output=False
        )
        is_category = np.array(self.is_category)
        return ColumnTransformer(
            [
                ("numbers", _pipeline([gaps, StandardScaler()]), ~is_category),
                ("categories", _pipeline([self.filled(), dummies]), is_category),
            ]
        )

    def undersample_to(self, legitimate: int) -> Any:
        kept = {False: min(legitimate, self.legitimate)}
        return RandomUnderSampler(sampling_strategy=kept, random_state=self.seed)

    def oversample(self, one_in: int, sampler: Any = RandomOverSampler, **options: Any) -> Any:
        wanted = {True: max(self.legitimate // one_in, self.frauds)}
        return sampler(sampling_strategy=wanted, random_state=self.seed, **options)


def fit_pipeline(
    steps: Callable[[PipelineConfig], list[Any]],
    inputs: list[Input],
    matrix: Floats,
    is_fraud: Mask,
    losses: Floats,
    weights: Floats,
    seed: int,
    *,
    weighs_by_money: bool,
) -> Any:
    is_category = [each.categories is not None for each in inputs]

    def pipeline_for(labels: Mask) -> Any:
        config = PipelineConfig(is_category, int(labels.sum()), int((~labels).sum()), seed)
        return _pipeline(steps(config))

    pipeline = pipeline_for(is_fraud)
    if not _takes_weights(pipeline):
        rows = _drawn_by_weight(is_fraud, weights, seed)
        return pipeline_for(is_fraud[rows]).fit(fittable(matrix[rows]), is_fraud[rows])
    if weighs_by_money:
        weights = balanced(weights * _at_stake(is_fraud, losses), is_fraud)
    name, model = pipeline.steps[-1]
    if isinstance(model, HistGradientBoostingClassifier):
        matrix = coarse(matrix)
    return pipeline.fit(fittable(matrix), is_fraud, **{f"{name}__sample_weight": weights})


def run_pipeline(pipeline: Any, matrix: Floats) -> Floats:
    model = pipeline[0] if isinstance(pipeline, Pipeline) and len(pipeline) == 1 else pipeline
    if isinstance(model, HistGradientBoostingClassifier):
        boosted: Floats = expit(boosting_scorer(model)(matrix))
        return boosted
    if hasattr(model, "predict_proba"):
        probabilities: Floats = model.predict_proba(matrix)[:, 1]
        return probabilities
    oddness: Floats = -pipeline.score_samples(matrix)
    return oddness


def _pipeline(steps: list[Any]) -> Any:
    return Pipeline([(f"step{number}", step) for number, step in enumerate(steps)])


def _takes_weights(pipeline: Any) -> bool:
    """A sampler changes the rows, and would leave their weights behind."""
    resamples = any(hasattr(step, "fit_resample") for _, step in pipeline.steps)
    return not resamples and not isinstance(pipeline[-1], FocalLogistic | IsolationForest)


def _drawn_by_weight(is_fraud: Mask, weights: Floats, seed: int) -> Mask:
    """Every fraud, and each other row with a probability in proportion to its weight."""
    heavy = np.quantile(weights[~is_fraud], 0.9)
    drawn: Mask = is_fraud | (np.random.default_rng(seed).random(len(weights)) * heavy < weights)
    return drawn


def _at_stake(is_fraud: Mask, losses: Floats) -> Floats:
    # A floor, so that frauds still count where they are said to cost nothing.
    return np.where(is_fraud, np.maximum(losses, losses[is_fraud].mean() / 100 + 1e-9), 1)
