"""The scored payments by which a version may be judged."""

import numpy as np
import pandas as pd

from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import training_rows
from reviewqueue.transactions.frames import labelled_frame
from reviewqueue.transactions.models import Transaction


def load_evidence(version: ModelVersion) -> pd.DataFrame:
    """A `labelled_frame` with `score`, and marks on the version's `calibration` and `test` rows.

    Rows that the version was fitted on are never in it.
    """
    frame = labelled_frame(
        Transaction.objects.filter(scores__version=version), score="scores__value"
    )
    rows = training_rows(version)
    return frame.assign(
        score=frame["score"].astype(np.float64),
        calibration=np.isin(frame["id"], rows.calibration),
        test=np.isin(frame["id"], rows.test),
    )[~np.isin(frame["id"], rows.fit)]
