"""A trained model, and its bytes."""

import hashlib
import io
import sys
import warnings
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np

from scoring.arrays import Floats
from scoring.features.derived import derived_from
from scoring.features.frames import Frame
from scoring.features.history import split_name
from scoring.features.inputs import Input, encode
from scoring.features.probes import probe_rows
from scoring.models.calibration import Sigmoid
from scoring.models.candidates import raw_scores

PROBES = 32


class UnusableModel(Exception):
    """The stored bytes cannot be trusted to give the scores that they gave when stored."""


@dataclass(frozen=True)
class Model:
    inputs: list[Input]
    estimator: Any
    # Without one, scores are only ranks.
    sigmoid: Sigmoid | None

    @cached_property
    def entities(self) -> set[str]:
        """Those whose history it reads."""
        return {parts[0] for each in self.inputs if (parts := split_name(each.name))}

    @cached_property
    def needs(self) -> set[str]:
        """Those entities, and the names of its derived inputs."""
        return self.entities | {each.name for each in self.inputs if derived_from(each.name)}

    @cached_property
    def derived_sources(self) -> set[str]:
        return {
            x for each in self.inputs if (found := derived_from(each.name)) for x in found.sources
        }

    def score(self, columns: Frame) -> Floats:
        return self.score_matrix(encode(self.inputs, columns))

    def score_matrix(self, matrix: Floats) -> Floats:
        """A score (n,) from 0 to 1 for each encoded row (n, inputs)."""
        if not len(matrix):
            return np.empty(0)
        raw = raw_scores(self.estimator, matrix)
        return self.sigmoid.probabilities(raw) if self.sigmoid else raw


@dataclass(frozen=True)
class Artifact:
    content: bytes
    sha256: str
    sklearn_version: str


def dump(model: Model) -> Artifact:
    import sklearn

    probes = probe_rows(model.inputs, PROBES)
    # Plain data beside the estimator, so that stored models do not depend on our class names.
    plain = {
        "inputs": [asdict(each) for each in model.inputs],
        "estimator": model.estimator,
        "sigmoid": model.sigmoid and tuple(model.sigmoid),
        "probes": (probes, model.score_matrix(probes)),
    }
    buffer = io.BytesIO()
    joblib.dump(plain, buffer, compress=3)
    content = buffer.getvalue()
    return Artifact(content, hashlib.sha256(content).hexdigest(), sklearn.__version__)


def verify(artifact: Artifact) -> None:
    if hashlib.sha256(artifact.content).hexdigest() != artifact.sha256:
        raise UnusableModel("its stored bytes are damaged")


def load(artifact: Artifact) -> Model:
    """Unpickle a model once its digest is checked, and see that it scores as it did when stored."""
    import sklearn
    from sklearn.exceptions import InconsistentVersionWarning

    from scoring.models import blend, focal

    # A pickle names its class's module, and these are the names in models stored up to 0.2.0.
    sys.modules.update({"scoring.blend": blend, "scoring.focal": focal})
    verify(artifact)
    trained, installed = artifact.sklearn_version, sklearn.__version__
    versions = f"it was trained with scikit-learn {trained}, and {installed} is installed"
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            stored = joblib.load(io.BytesIO(artifact.content))
        inputs = [Input(**each) for each in stored["inputs"]]
        model = Model(
            inputs, stored["estimator"], stored["sigmoid"] and Sigmoid(*stored["sigmoid"])
        )
        probes, expected = stored.get("probes") or (probe_rows(inputs, PROBES), None)
        scores = model.score_matrix(probes)
    except MemoryError:
        raise
    # Another version's objects can fail in any way.
    except Exception as error:
        raise UnusableModel(f"the installed libraries cannot run it ({versions})") from error
    if expected is None:
        # Models stored up to 0.2.0 have no scores to compare, so only the patch number may differ.
        if trained.split(".")[:2] != installed.split(".")[:2]:
            raise UnusableModel(versions)
    elif not np.allclose(scores, expected, rtol=1e-6, atol=1e-12):
        raise UnusableModel(f"it gives other scores than when it was stored ({versions})")
    return model
