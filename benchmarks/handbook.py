"""Targets on the simulated data of the Fraud Detection Handbook (Le Borgne et al.)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.fitting import all_known, fit_as_the_product_does
from benchmarks.installation import Installation
from benchmarks.results import Result
from reviewqueue.transactions.entity_types import FIELD_TYPES
from scoring.features.columns import payment_columns
from scoring.features.history import CARD, Entity, Frauds, Payments
from scoring.features.history_columns import history_columns
from scoring.features.timeline import DAY

FILE = "handbook.parquet"
# Days since 2018-04-01: the book trains on 07-25 to 07-31, and tests on 08-08 to 08-14.
TRAIN_FROM, TRAIN_UNTIL, TEST_FROM, TEST_UNTIL = 115, 122, 129, 136
DELAY_DAYS = 7
FIELDS = {
    "TRANSACTION_ID": "id",
    "TX_DATETIME": "occurred_at",
    "TX_AMOUNT": "amount",
    "CUSTOMER_ID": "customer",
    "TERMINAL_ID": "merchant",
    "TX_FRAUD": "label",
}


def protocol(data: Path, scratch: Path) -> Iterator[Result]:
    rows = read_handbook(data)
    times = rows["occurred_at"].dt.as_unit("ms").astype(np.int64).to_numpy()
    entities = {name: rows[name].to_numpy() + 1 for name in ("customer", "merchant")}
    cents = (rows["amount"] * 100).round().astype(np.int64).to_numpy()
    past = Payments(times, cents, entities | {CARD: np.zeros(len(rows), np.int64)})
    is_fraud = (rows["label"] == 1).to_numpy()
    stolen = past.at(np.flatnonzero(is_fraud))
    frauds = Frauds(stolen, stolen.times + DELAY_DAYS * DAY, stolen.times + 999 * DAY)

    wanted = [Entity(name, name, FIELD_TYPES[name].counts_cards) for name in entities]

    def columns(part: pd.DataFrame) -> pd.DataFrame:
        some = past.at(part.index.to_numpy())
        own = payment_columns(some.times, part["amount"].to_numpy(), {})
        return pd.DataFrame(own | history_columns(some, lambda _: (past, frauds), wanted, unit=100))

    week, test = rows[rows["TX_TIME_DAYS"].between(TRAIN_FROM, TRAIN_UNTIL - 1)], _test_rows(rows)
    labels = all_known(times[week.index] / DAY, is_fraud[week.index])
    trained = fit_as_the_product_does(columns(week), labels)
    test = test.assign(score=trained.model.score(columns(test)))
    precision, at_100 = _average_precision(test), _card_precision(test)
    yield Result(
        "Handbook protocol: AP", f"{precision:.3f}", "0.71", "book 0.658", precision >= 0.71
    )
    yield Result(
        "Handbook protocol: card precision at 100",
        f"{at_100:.3f}",
        "0.30",
        "book 0.291",
        at_100 >= 0.30,
    )


def through_commands(data: Path, scratch: Path) -> Iterator[Result]:
    """The three columns that leak or count time are left in, for the guard to find."""
    rows = read_handbook(data)
    rows["labelled_at"] = rows["occurred_at"] + pd.Timedelta(days=DELAY_DAYS)
    day, product = rows["TX_TIME_DAYS"], Installation(scratch)
    unlabelled = rows.drop(columns=["label", "labelled_at"])
    recent, live = day.between(TRAIN_UNTIL, TEST_FROM - 1), day >= TEST_FROM

    product.load("import_transactions", rows[day < TRAIN_UNTIL], "--history")
    product.load("import_transactions", unlabelled[recent], "--history")
    training = product.run("train", "--activate", "--json")
    # Each is used only from its date, as if it had come during the test week.
    product.load("import_labels", rows.loc[recent, ["id", "label", "labelled_at"]])
    product.load("import_transactions", unlabelled[live])
    rows.loc[live, "score"] = product.scores(last=live.sum()).to_numpy()

    precision = _average_precision(_test_rows(rows))
    yield Result("Handbook by commands: AP", f"{precision:.3f}", "0.70", "", precision >= 0.70)
    yield Result("Handbook by commands: left out", ", ".join(sorted(training.json["left_out"])))
    yield Result(
        f"`train` on {(day < TRAIN_UNTIL).sum():,} labelled payments",
        f"{training.seconds:.0f} s, {training.peak_gb:.1f} GB",
        "180 s, 2 GB",
        met=training.seconds < 180 and training.peak_gb < 2,
    )


def late_labels(data: Path, scratch: Path) -> Iterator[Result]:
    """Chargebacks alone, each 10 to 90 days late. Train on 08-01, and run for two weeks."""
    rows, product = read_handbook(data), Installation(scratch)
    frauds = rows[rows["label"] == 1]
    delays = pd.to_timedelta(np.random.default_rng(7).uniform(10, 90, len(frauds)), unit="D")
    arrivals = (frauds["occurred_at"] + delays).dt.floor("s")
    chargebacks = frauds[["id", "label"]].assign(source="chargeback", labelled_at=arrivals)
    payments = rows[list(FIELDS.values())].drop(columns="label")
    live = rows["TX_TIME_DAYS"] >= TRAIN_UNTIL
    has_come = arrivals < rows["occurred_at"][live].min()

    product.load("import_transactions", payments[~live], "--history")
    product.load("import_labels", chargebacks[has_come])
    reported = product.run("train", "--activate", "--json").json["test"]["average_precision"]
    product.load("import_labels", chargebacks[~has_come & (arrivals <= rows["occurred_at"].max())])
    product.load("import_transactions", payments[live])
    delivered = average_precision_score(rows["label"][live], product.scores(last=live.sum()))
    yield Result(
        "Handbook, labels 10 to 90 days late: AP",
        f"report {reported:.3f}, live {delivered:.3f}",
        "within 0.1",
        met=abs(reported - delivered) <= 0.1,
    )


def read_handbook(data: Path) -> pd.DataFrame:
    rows = pd.read_parquet(data / FILE).rename(columns=FIELDS)
    return rows.assign(amount=rows["amount"].round(2)).reset_index(drop=True)


def _test_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The test week, without customers whose fraud was known by each day."""
    day, days = rows["TX_TIME_DAYS"], []
    for today in range(TEST_FROM, TEST_UNTIL):
        known = rows["customer"][
            (rows["label"] == 1) & day.between(TRAIN_FROM, today - DELAY_DAYS - 1)
        ]
        days.append(rows[(day == today) & ~rows["customer"].isin(known)])
    return pd.concat(days)


def _average_precision(test: pd.DataFrame) -> float:
    return float(average_precision_score(test["label"], test["score"]))


def _card_precision(test: pd.DataFrame) -> float:
    """Each day's share of frauds among the 100 top customers not caught on an earlier day."""
    caught: set[int] = set()
    shares = []
    for _, today in test.groupby("TX_TIME_DAYS"):
        customers = (
            today[~today["customer"].isin(caught)].groupby("customer")[["score", "label"]].max()
        )
        top = customers.nlargest(100, "score")
        shares.append(top["label"].mean())
        caught |= set(top.index[top["label"] == 1])
    return float(np.mean(shares))
