"""Checks on samples of public data sets, which are not in the repository."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.processes.browsing import start_as_first_admin

pytestmark = pytest.mark.card_data
ROWS_AND_FRAUDS = {
    "sparkov.csv": (5_039, 22),
    "sparkov-via-excel.csv": (13_280, 6_006),
    "tabformer.csv": (19_963, 27),
    "amazon-fraud-detector.csv": (1_611, 95),
    "paysim.csv": (51_392, 1_392),
}


@pytest.fixture(params=ROWS_AND_FRAUDS)
def sample(request):
    path = Path(os.environ.get("CARD_DATA", "")).resolve().parent / "samples" / request.param
    if not path.exists():
        pytest.skip(f"There is no samples/{request.param} beside CARD_DATA")
    return path


def require_no_card_on_disk(product, sample):
    if sample.name == "sparkov.csv":
        written = b"".join(
            each.read_bytes() for each in product.folder.rglob("*") if each.is_file()
        )
        cards = set(pd.read_csv(sample, dtype=str)["cc_num"])
        assert not [each for each in cards if each.encode() in written]


def test_through_the_command_and_then_to_a_model(small, sample):
    batch = small.json("import_transactions", sample, "--history")
    assert (batch["accepted"], batch["frauds"]) == ROWS_AND_FRAUDS[sample.name]
    require_no_card_on_disk(small, sample)
    # Nearly all of Amazon's payments are in other currencies.
    lacks_rates = sample.name.startswith("amazon")
    result = small.run("train", expect=int(lacks_rates))
    assert re.search("rate" if lacks_rates else "v1", result.stdout + result.stderr)


def test_through_the_browser(small, page, sample):
    _, url, _ = start_as_first_admin(small, page)
    page.goto(f"{url}/upload")
    page.get_by_label("File").set_input_files(sample)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Store").click()
    for name, count in zip(("accepted", "frauds"), ROWS_AND_FRAUDS[sample.name], strict=True):
        expect(page.locator(f"#{name}")).to_have_text(f"{count:,}")
    require_no_card_on_disk(small, sample)
