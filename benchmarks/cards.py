"""Targets on the public card data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.installation import Installation
from benchmarks.results import Result
from reviewqueue.progress import silent
from scoring.features import payment_columns
from scoring.splits import thin
from scoring.training import MOST_LEGITIMATE_TO_FIT, SEED, Examples, fit_best

FILE = "creditcard.csv.gz"


def five_folds(data: Path, scratch: Path) -> Iterator[Result]:
    cards = pd.read_csv(data / FILE)
    is_fraud, amounts = (cards["Class"] == 1).to_numpy(), cards["Amount"].to_numpy()
    times = pd.to_datetime(cards["Time"], unit="s")
    columns = payment_columns(times, amounts, cards.filter(like="V").to_dict("records"))
    ours, theirs = [], []
    for fitting, testing in StratifiedKFold(5, shuffle=True, random_state=7).split(cards, is_fraud):
        kept = fitting[thin(is_fraud[fitting], MOST_LEGITIMATE_TO_FIT, SEED)]
        weight = (~is_fraud[fitting]).sum() / (~is_fraud[kept]).sum()
        span = times.max() - times.min()
        examples = Examples(columns.iloc[kept], is_fraud[kept], amounts[kept] + 15, span, weight)
        scores = fit_best(examples, progress=silent).model.score(columns.iloc[testing])
        ours.append(average_precision_score(is_fraud[testing], scores))
        theirs.append(_tutorial_forest(cards.iloc[fitting], cards.iloc[testing]))
    mean, baseline = float(np.mean(ours)), float(np.mean(theirs))
    yield Result(
        "Cards, 5 folds: AP",
        f"{mean:.4f}",
        "forest + 0.02",
        f"forest {baseline:.4f}",
        mean >= baseline + 0.02,
    )


def last_fifth(data: Path, scratch: Path) -> Iterator[Result]:
    cards = pd.read_csv(data / FILE, float_precision="round_trip")
    history, live = cards[: int(0.8 * len(cards))], cards[int(0.8 * len(cards)) :]
    product = Installation(scratch)
    product.load("import_transactions", history, "--history")
    training = product.run("train", "--activate")
    product.load("import_transactions", live.drop(columns="Class"))
    scores = product.scores(last=len(live))

    precision, share = (
        average_precision_score(live["Class"], scores),
        scores.sum() / live["Class"].sum(),
    )
    forest = f"forest {_tutorial_forest(history, live):.3f}"
    yield Result("Cards, last 20%: AP", f"{precision:.3f}", "0.80", forest, precision >= 0.80)
    yield Result(
        "Cards, last 20%: scores / frauds",
        f"{share:.2f}",
        "0.75 to 1.25",
        "",
        0.75 <= share <= 1.25,
    )
    yield Result(f"`train` on {len(history):,} card payments", f"{training.seconds:.0f} s")


def _tutorial_forest(fitting: pd.DataFrame, testing: pd.DataFrame) -> float:
    forest = RandomForestClassifier(
        120,
        max_depth=12,
        min_samples_leaf=2,
        class_weight="balanced_subsample",
        random_state=7,
        n_jobs=-1,
    ).fit(fitting.drop(columns="Class"), fitting["Class"])
    scores = forest.predict_proba(testing.drop(columns="Class"))[:, 1]
    return float(average_precision_score(testing["Class"], scores))
