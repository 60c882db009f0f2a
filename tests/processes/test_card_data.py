"""Checks on the public card data (OpenML 1597), which is not in the repository."""

import gzip
import io
import os
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from tests.processes.browsing import apply_costs, matrix, press, sign_in, start_demo
from tests.support.product import Remote

pytestmark = pytest.mark.card_data
HISTORY_ROWS = 227_845


@pytest.fixture
def card_file():
    if not os.environ.get("CARD_DATA"):
        pytest.skip("CARD_DATA does not name a copy of creditcard.csv.gz")
    return Path(os.environ["CARD_DATA"]).resolve()


def exported_scores(product):
    return pd.read_csv(io.StringIO(product.run("export", "scores").stdout), dtype=str)


def test_the_whole_file_imports_exactly_and_once(small, card_file):
    first = small.json("import_transactions", card_file, "--history")
    again = small.json("import_transactions", card_file, "--history")
    assert (first["accepted"], again["accepted"], again["duplicates"]) == (284_807, 0, 284_807)
    rows = exported_scores(small)
    assert len(rows) == 284_807
    assert (rows["label"] == "fraud").sum() == 492
    assert sum(map(Decimal, rows["amount"])) == Decimal("25162590.01")


def test_the_demo_ranks_unseen_payments_well_and_its_loop_moves(small, card_file, page):
    _, url, password, key = start_demo(small, "--from", card_file)
    (folder,) = (path for path in (small.data / "demo").iterdir() if path.is_dir())
    small.env["REVIEWQUEUE_DATA_DIR"] = str(folder)
    live = exported_scores(small)[HISTORY_ROWS:]
    truth = pd.read_csv(card_file, usecols=["Class"])["Class"][HISTORY_ROWS:]
    assert live["label"].isna().all()
    assert average_precision_score(truth, live["score"].astype(float)) >= 0.78

    sign_in(page, url, "analyst", password)
    before = matrix(page, url)
    page.goto(url)
    for key_name in "nffl":
        press(page, key_name)
    after = matrix(page, url)
    assert (after["tp"], after["fp"]) == (before["tp"] + 2, before["fp"] + 1)

    api = Remote(url, key)
    with gzip.open(card_file, "rt") as file:
        header, *lines = file.read().splitlines()

    def alerts_from_next_batch(prefix):
        rows = [f"{prefix}{number},{line}" for number, line in enumerate(lines[:10_000])]
        return api.finished(api.call("batches", "\n".join([f"id,{header}", *rows])))["alerts"]

    at_first = alerts_from_next_batch("a")
    sign_in(page, url, "admin", password)
    apply_costs(page, url, {"Cost of a review": "1", "Fee for each fraud": "500"}, "Our own costs")
    assert alerts_from_next_batch("b") > at_first
