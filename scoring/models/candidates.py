"""The kinds of model that can be trained.

Each is one imbalanced-learn pipeline, so a sampler acts only while it is being fitted, and only
on the rows that it is fitted on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scoring.arrays import Floats, Mask
from scoring.features.inputs import Input

if TYPE_CHECKING:
    from scoring.models.pipelines import PipelineConfig


@dataclass(frozen=True)
class Candidate:
    name: str
    steps: Callable[["PipelineConfig"], list[Any]]
    weighs_by_money: bool = False

    def fit(
        self,
        inputs: list[Input],
        matrix: Floats,
        is_fraud: Mask,
        losses: Floats,
        weights: Floats,
        seed: int,
    ) -> Any:
        """A fitted pipeline, from matrix (n, inputs), and is_fraud, losses and weights (n,)."""
        from scoring.models.pipelines import fit_pipeline

        given = inputs, matrix, is_fraud, losses, weights, seed
        return fit_pipeline(self.steps, *given, weighs_by_money=self.weighs_by_money)


def raw_scores(pipeline: Any, matrix: Floats) -> Floats:
    """Uncalibrated scores (n,) from 0 to 1, higher for more likely fraud."""
    from scoring.models.pipelines import run_pipeline

    return run_pipeline(pipeline, matrix)


def import_estimators() -> None:
    """Call before limiting their threads, or starting any that could import them at once."""
    import scoring.models.pipelines  # noqa: F401


BLEND = Candidate("Boosting blended with extra trees", lambda r: [r.blend()])
BOOSTING = Candidate("Gradient boosting", lambda r: [r.boosting()])
LOGISTIC = Candidate("Logistic regression", lambda r: [r.scaled(), r.logistic()])
ISOLATION_FOREST = Candidate("Isolation forest", lambda r: [r.scaled(), r.isolation_forest()])

# The first is the one that another must clearly beat.
SHORTLIST = (BLEND, BOOSTING, LOGISTIC)
EVERY_CANDIDATE = (
    *SHORTLIST,
    Candidate("Gradient boosting, class-weighted", lambda r: [r.boosting(class_weight="balanced")]),
    Candidate("Gradient boosting, weighted by money", lambda r: [r.boosting()], True),
    Candidate(
        "Logistic regression, class-weighted",
        lambda r: [r.scaled(), r.logistic(class_weight="balanced")],
    ),
    Candidate("Logistic regression, SMOTE", lambda r: [r.scaled(), r.smote(), r.logistic()]),
    Candidate("Logistic regression, focal loss", lambda r: [r.scaled(), r.focal()]),
    Candidate("Random forest", lambda r: [r.filled(), r.forest()]),
    Candidate(
        "Random forest, class-weighted",
        lambda r: [r.filled(), r.forest(class_weight="balanced_subsample")],
    ),
    Candidate(
        "Random forest, undersampled",
        lambda r: [r.scaled(), r.undersample_to(10 * r.frauds), r.forest()],
    ),
    Candidate("Random forest, oversampled", lambda r: [r.scaled(), r.oversample(10), r.forest()]),
    Candidate(
        "Random forest, over- and undersampled",
        lambda r: [
            r.scaled(),
            r.oversample(20),
            r.undersample_to(r.legitimate // 4 + 1),
            r.forest(),
        ],
    ),
    Candidate(
        "Random forest, ROSE", lambda r: [r.scaled(), r.oversample(10, shrinkage=0.5), r.forest()]
    ),
    Candidate("Random forest, SMOTE", lambda r: [r.scaled(), r.smote(), r.forest()]),
    ISOLATION_FOREST,
)
