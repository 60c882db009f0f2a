import numpy as np
import pandas as pd

from scoring.features import AMOUNT
from scoring.guard import choose_inputs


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
            "date of birth": random.integers(1950, 2005, rows),
            "gender": random.choice(["f", "m"], rows),
        }
    )
    columns = columns.assign(
        **{
            "file row": random.permutation(rows),
            "export day": [f"2026-03-{1 + row // 200:02d}" for row in range(rows)],
            "chargeback amount": is_fraud
            * (random.random(rows) < 0.45)
            * random.lognormal(size=rows),
            "disputed": np.where(is_fraud | (random.random(rows) < 0.005), "yes", "no"),
            "weekday": [row // 200 % 7 for row in range(rows)],
        }
    )
    inputs, left_out = choose_inputs(columns, is_fraud, pd.Timedelta(days=20), {})
    assert [each.name for each in inputs] == [AMOUNT, "signal", "shop", "weekday"]
    assert left_out == {
        "disputed": "gives the label away",
        "file row": "only counts rows or time",
        "export day": "only counts rows or time",
        "chargeback amount": "gives the label away",
        "empty": "never varies",
        "constant": "never varies",
        "reference": "almost every value is different",
        "row": "only counts rows or time",
        "scenario": "gives the label away",
        "dispute reason": "gives the label away",
        "date of birth": "personal: shown only",
        "gender": "personal: shown only",
    }


def test_personal_columns_are_known_by_any_usual_name():
    personal = (
        "customerGender customerDob birth_dt name_first cardholder "
        "applicant_age cust_age ethnicity payer_name first"
    )
    harmless = "account_age merchant_name last_login_days usage first_order middlesex adobe_id"
    names = [name.casefold() for name in (personal + " " + harmless).split()]
    columns = pd.DataFrame(np.random.default_rng(0).normal(size=(100, len(names))), columns=names)
    inputs, _ = choose_inputs(columns, np.zeros(100, bool), pd.Timedelta(0), {})
    assert [each.name for each in inputs] == harmless.split()
