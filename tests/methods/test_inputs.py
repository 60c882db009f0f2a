import numpy as np
import pandas as pd

from scoring.features import AMOUNT
from scoring.training import train


def test_awkward_columns_are_used_or_left_out_with_a_reason():
    random, rows = np.random.default_rng(0), 4000
    is_fraud = random.random(rows) < 0.05
    columns = pd.DataFrame(
        {
            AMOUNT: random.lognormal(size=rows),
            "signal": random.normal(3 * is_fraud),
            "shop": [f"s{shop}" for shop in random.integers(0, 400, rows)],
            "empty": np.nan,
            "constant": "x",
            "reference": [f"r{row}" for row in range(rows)],
            "row": np.arange(rows),
            "scenario": is_fraud * random.integers(1, 4, rows),
            "dispute reason": np.where(is_fraud, "stolen", None),
            "Date of birth": random.integers(1950, 2005, rows),
            "gender": random.choice(["f", "m"], rows),
        }
    )
    times = pd.Series(pd.date_range("2026-01-01", periods=rows, freq="h", tz="UTC"))
    trained = train(columns, is_fraud, times, seed=0)
    assert [each.name for each in trained.model.inputs] == [AMOUNT, "signal", "shop"]
    assert trained.left_out == {
        "empty": "never varies",
        "constant": "never varies",
        "reference": "almost every value is different",
        "row": "only counts rows or time",
        "scenario": "gives the label away",
        "dispute reason": "gives the label away",
        "Date of birth": "personal: shown only",
        "gender": "personal: shown only",
    }
