from reviewqueue.pipeline.training import train_version
from scoring.models.candidates import LOGISTIC
from tests.support.payments import learnable


def train(api, rows=None, candidates=(LOGISTIC,)):
    """Send history and train on it, by default with the quickest candidate."""
    api.send(learnable() if rows is None else rows, history=True)
    return train_version(actor="admin", candidates=candidates)
