"""How well a version's scores have done, by the labels known so far."""

from datetime import datetime

import numpy as np

from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.registry.evidence import load_evidence
from reviewqueue.registry.models import ModelVersion
from scoring.arrays import FRAUD, Floats
from scoring.estimates import Estimator, Figures
from scoring.metrics import spread_thresholds


class Performance:
    """Figures for payments from `start` up to, but not including, `end`."""

    def __init__(
        self, version: ModelVersion, *, start: datetime | None = None, end: datetime | None = None
    ) -> None:
        rows = load_evidence(version)
        self.calibration_payments = int((rows["calibration"] & rows["fair"]).sum())
        # The scores and the first threshold were tuned to the calibration rows.
        rows = rows[~rows["calibration"]]
        if start:
            rows = rows[rows["occurred_at"] >= start]
        if end:
            rows = rows[rows["occurred_at"] < end]
        # Alerts that another version raised were not chosen by these scores.
        alerts = Alert.objects.filter(policy__version=version).values_list("transaction", flat=True)
        self.scores: Floats = rows["score"].to_numpy()
        frauds = rows["id"][(rows["label"] == FRAUD) & ~rows["is_history"]]
        ever_alerted = list(Alert.objects.values_list("transaction", flat=True))
        self.frauds_let_through = int((~np.isin(frauds, ever_alerted)).sum())
        self.test_payments = int(rows["test"].sum())
        self.estimator = Estimator(
            self.scores,
            rows["label"].to_numpy(),
            fair=rows["fair"].to_numpy(),
            reviewed=np.isin(rows["id"], list(alerts.filter(status=AlertStatus.DECIDED))),
            alerted=np.isin(rows["id"], list(alerts)),
        )

    def at(self, threshold: float) -> Figures:
        return self.estimator.at(threshold)

    def curve(self, *through: float) -> list[Figures]:
        """Figures across the range of scores, and at each of `through`."""
        thresholds = np.union1d(spread_thresholds(self.scores), through)
        return [self.at(threshold) for threshold in thresholds.tolist()]
