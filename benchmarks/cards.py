"""Targets on the public card data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.fitting import all_known, fit_as_the_product_does
from benchmarks.installation import Installation
from benchmarks.results import Result
from scoring.arrays import Floats
from scoring.features.columns import payment_columns
from scoring.models.training import Labels, TrainingResult

FILE = "creditcard.csv.gz"


def read_cards(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / FILE, float_precision="round_trip")


def folds(cards: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    for fitting, testing in StratifiedKFold(5, shuffle=True, random_state=7).split(
        cards, cards["Class"]
    ):
        yield cards.iloc[fitting], cards.iloc[testing]


def by_time(cards: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return cards[: int(0.8 * len(cards))], cards[int(0.8 * len(cards)) :]


def columns_of(cards: pd.DataFrame) -> pd.DataFrame:
    times = (1000 * cards["Time"]).to_numpy(np.int64)
    attributes = {name: column.to_numpy() for name, column in cards.filter(like="V").items()}
    return pd.DataFrame(payment_columns(times, cards["Amount"].to_numpy(), attributes))


def labels_of(cards: pd.DataFrame) -> Labels:
    return all_known(cards["Time"].to_numpy() / 86_400, (cards["Class"] == 1).to_numpy())


def fit_on_cards(cards: pd.DataFrame) -> TrainingResult:
    return fit_as_the_product_does(columns_of(cards), labels_of(cards))


def five_folds(data: Path, scratch: Path) -> Iterator[Result]:
    ours, theirs = [], []
    for fitting, testing in folds(read_cards(data)):
        scores = fit_on_cards(fitting).model.score(columns_of(testing))
        ours.append(average_precision_score(testing["Class"], scores))
        theirs.append(average_precision_score(testing["Class"], forest_scores(fitting, testing)))

    mean, baseline = float(np.mean(ours)), float(np.mean(theirs))
    yield Result(
        "Cards, 5 folds: AP",
        f"{mean:.4f}",
        "forest + 0.02",
        f"forest {baseline:.4f}",
        mean >= baseline + 0.02,
    )


def last_fifth(data: Path, scratch: Path) -> Iterator[Result]:
    history, live = by_time(read_cards(data))
    product = Installation(scratch)
    product.load("import_transactions", history, "--history")
    training = product.run("train", "--activate")
    product.load("import_transactions", live.drop(columns="Class"))
    scores = product.scores(last=len(live))

    precision, share = (
        average_precision_score(live["Class"], scores),
        scores.sum() / live["Class"].sum(),
    )
    forest = average_precision_score(live["Class"], forest_scores(history, live))
    yield Result(
        "Cards, last 20%: AP",
        f"{precision:.3f}",
        "forest",
        f"forest {forest:.3f}",
        precision >= forest,
    )
    yield Result(
        "Cards, last 20%: scores / frauds",
        f"{share:.2f}",
        "0.75 to 1.25",
        "",
        0.75 <= share <= 1.25,
    )
    yield Result(f"`train` on {len(history):,} card payments", f"{training.seconds:.0f} s")


def fit_forest(cards: pd.DataFrame) -> RandomForestClassifier:
    """The usual tutorial's model."""
    return RandomForestClassifier(
        120,
        max_depth=12,
        min_samples_leaf=2,
        class_weight="balanced_subsample",
        random_state=7,
        n_jobs=-1,
    ).fit(cards.drop(columns="Class"), cards["Class"])


def forest_scores(fitting: pd.DataFrame, testing: pd.DataFrame) -> Floats:
    scores: Floats = fit_forest(fitting).predict_proba(testing.drop(columns="Class"))[:, 1]
    return scores
