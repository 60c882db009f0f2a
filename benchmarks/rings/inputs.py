"""Whether a ring's size and known fraud, as they stood each morning, help a model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

from benchmarks.results import Result
from benchmarks.rings.simulation import ENTITIES, PLANTED_DAYS, simulate
from scoring.arrays import Floats
from scoring.decisions.rings import Uses, groups, links
from scoring.features.history import Entity, Frauds, Payments
from scoring.features.history_columns import history_columns
from scoring.features.timeline import DAY

JOINING = ("card", "device", "email", "phone", "address")
LOOKED_BACK_DAYS, TEST_DAYS = 180, 40


def measure(payments: int, seeds: range) -> Iterator[Result]:
    for seed in seeds:
        rows = simulate(payments, seed)
        codes = pd.DataFrame({x: pd.factorize(rows[x])[0] + 1 for x in ENTITIES}) * (
            rows[[*ENTITIES]] != ""
        )
        is_used = (rows["day"] >= -PLANTED_DAYS) & ~rows["is_declined"]
        usual, of_rings = _history(rows, codes)[is_used], _of_rings(rows, codes)[is_used]
        is_fraud, is_test = (
            rows["is_fraud"][is_used].astype(bool),
            rows["day"][is_used] > -TEST_DAYS,
        )
        without, with_rings = (
            np.mean([_average_precision(inputs, is_fraud, is_test, x) for x in range(3)])
            for inputs in (usual, np.hstack([usual, of_rings]))
        )
        yield Result(
            f"Seed {seed}: AP with the rings' inputs; without", f"{with_rings:.3f}; {without:.3f}"
        )


def _average_precision(inputs: Floats, is_fraud: pd.Series, is_test: pd.Series, seed: int) -> float:
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, l2_regularization=5, max_features=0.3, random_state=seed
    )
    model.fit(inputs[~is_test], is_fraud[~is_test])
    return float(
        average_precision_score(is_fraud[is_test], model.decision_function(inputs[is_test]))
    )


def _history(rows: pd.DataFrame, codes: pd.DataFrame) -> Floats:
    """The inputs that the product has already."""
    times, known = ((rows[x].clip(upper=100).to_numpy() + 1_000) * DAY for x in ("day", "reported"))
    amounts = (100 * rows["amount"]).to_numpy(np.int64)
    payments = Payments(times.astype(np.int64), amounts, {x: codes[x].to_numpy() for x in ENTITIES})
    places = np.flatnonzero(rows["reported"] < 0)
    frauds = Frauds(
        payments.at(places), known[places].astype(np.int64), np.full(len(places), 2_000 * DAY)
    )
    entities = [Entity(x, x, x in ("customer", "device", "ip", "phone")) for x in ENTITIES]
    columns = history_columns(payments, lambda _: (payments, frauds), entities, unit=100)
    return np.column_stack([amounts, *columns.values()])


def _of_rings(rows: pd.DataFrame, codes: pd.DataFrame) -> Floats:
    """The payments, identities and known frauds of the largest group on any of its entities."""
    days, reported = rows["day"].to_numpy(), rows["reported"].to_numpy()
    identities = pd.factorize(
        codes["customer"].mask(codes["customer"] == 0, -codes["email"]) * len(rows) + codes["card"]
    )[0]
    values, found = codes[[*JOINING]].to_numpy(), np.zeros((len(rows), 3))
    nodes = values * len(JOINING) + np.arange(len(JOINING))
    for day in range(-PLANTED_DAYS, 0):
        first, last, end = days.searchsorted([day - LOOKED_BACK_DAYS, day, day + 1])
        past, is_fraud = slice(first, last), reported[first:last] < day
        rest = (
            identities[past],
            day - days[past],
            ~rows["is_declined"].to_numpy(bool)[past],
            is_fraud,
        )
        is_joined = np.column_stack(
            [links(Uses(x, *rest, is_fraud & False))[0] for x in values[past].T]
        )
        places, keys = np.nonzero(is_joined)[0], nodes[past][is_joined]
        edges = pd.DataFrame(
            {"group": groups(places, pd.factorize(keys)[0]), "place": places, "key": keys}
        )
        members = edges.drop_duplicates("place").assign(
            identity=lambda x, past=past: identities[past][x["place"]],
            is_fraud=lambda x, is_fraud=is_fraud: is_fraud[x["place"]],
        )
        sizes = members.groupby("group").agg(
            {"place": "size", "identity": "nunique", "is_fraud": "sum"}
        )
        by_key = sizes.loc[edges["group"]].set_axis(keys).groupby(level=0).first()
        theirs = by_key.reindex(nodes[last:end].ravel(), fill_value=0).to_numpy(float)
        found[last:end] = theirs.reshape(-1, len(JOINING), 3).max(axis=1, initial=0)
    return found
