"""A trained model, and its bytes."""

import hashlib
import io
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
import sklearn

from scoring.arrays import Floats
from scoring.inputs import Input, encode

# Scores stay below 1, so that a threshold of 1 flags nothing.
HIGHEST_SCORE = 1 - 1e-9


class UnusableModel(Exception):
    """The stored bytes cannot be trusted to give the scores that they gave when stored."""


@dataclass(frozen=True)
class Model:
    inputs: list[Input]
    estimator: Any

    def score(self, columns: pd.DataFrame) -> Floats:
        """The probability of fraud (n,) for each row."""
        if not len(columns):
            return np.empty(0)
        probabilities: Floats = self.estimator.predict_proba(encode(self.inputs, columns))[:, 1]
        return np.minimum(probabilities, HIGHEST_SCORE)


@dataclass(frozen=True)
class Artifact:
    content: bytes
    sha256: str
    sklearn_version: str


def dump(model: Model) -> Artifact:
    # Plain data beside the estimator, so that stored models do not depend on our class names.
    inputs = [(each.name, each.categories) for each in model.inputs]
    buffer = io.BytesIO()
    joblib.dump({"inputs": inputs, "estimator": model.estimator}, buffer, compress=3)
    content = buffer.getvalue()
    return Artifact(content, hashlib.sha256(content).hexdigest(), sklearn.__version__)


def load(artifact: Artifact) -> Model:
    """Unpickle a model, but only once its digest and library version have been checked."""
    if hashlib.sha256(artifact.content).hexdigest() != artifact.sha256:
        raise UnusableModel("its stored bytes are damaged")
    if artifact.sklearn_version != sklearn.__version__:
        raise UnusableModel(
            f"it was trained with scikit-learn {artifact.sklearn_version}, "
            f"and {sklearn.__version__} is installed"
        )
    stored = joblib.load(io.BytesIO(artifact.content))
    return Model([Input(*each) for each in stored["inputs"]], stored["estimator"])
