import pytest
from django.apps import apps

from reviewqueue.pipeline.activation import activate
from scoring.models.candidates import ISOLATION_FOREST, LOGISTIC
from tests.support.models import train
from tests.support.payments import learnable

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def reader(api, viewer, client):
    rows = [
        row
        | {
            MARKUP: MARKUP if row["risk"] > 1 else "x",
            "customer": f"c{number % 9}",
            "card": f"token-{number % 7}",
        }
        for number, row in enumerate(learnable())
    ]
    activate(train(api, rows, (LOGISTIC, ISOLATION_FOREST)), actor="admin")
    client.force_login(viewer)
    return client


def try_typed(reader, **fields):
    form = reader.get("/models/v1/try").context["form"]
    by_label = {field.label: field.name for field in form}
    typed = {"Amount": "55", "Time": "2026-03-11 12:00", "Channel": "web"} | fields
    return reader.post("/models/v1/try", {by_label[label]: value for label, value in typed.items()})


def test_the_report_has_every_metric_and_chart_and_the_ranking_its_own_tab(reader):
    page = reader.get("/models/v1")
    assert [chart.id for chart in page.context["charts"]] == [
        "tradeoff",
        "roc",
        "calibration",
        "importance",
    ]
    assert page.context["report"]["importance"][0]["input"] == "risk"
    for words in (
        *(
            "Class balance",
            "rightly passed",
            "Average precision",
            "ROC AUC",
            "Recall of legitimate",
        ),
        *("F1", "Matthews", "kappa", "False-positive rate", "always saying legitimate"),
    ):
        assert words in page.text
    ranking = reader.get("/models/v1/candidates").context["chart"].series[0].y
    assert ranking == ["Logistic regression", "Isolation forest"]


def test_a_viewer_reads_the_inputs_with_nothing_to_choose(reader):
    text = reader.get("/models/v1/inputs").text
    assert "As training decides" in text
    assert "<select" not in text


def test_markup_in_a_column_shows_as_text(reader):
    for tab in ("", "/inputs", "/try?example=fraud"):
        text = reader.get(f"/models/v1{tab}").text
        assert MARKUP not in text
        assert "&lt;img" in text


def test_a_trial_says_which_of_the_four_it_was_and_stores_nothing(reader):
    before = [model.objects.count() for model in apps.get_models()]
    for risk, truth, result in (
        (5, "fraud", "Fraud flagged"),
        (5, "legitimate", "False alarm"),
        (-3, "fraud", "Fraud missed"),
        (-3, "legitimate", "Rightly passed"),
    ):
        assert (
            result
            in try_typed(reader, Risk=risk, Customer="c1", **{"What it really was": truth}).text
        )
    assert "is not an amount" in try_typed(reader, Amount="lots").text
    assert "Enter a number" in try_typed(reader, Risk="abc").text
    assert "is a refund" in try_typed(reader, Amount="-5").text
    assert [model.objects.count() for model in apps.get_models()] == before


def test_a_held_out_example_is_a_test_payment_and_scores_the_same_when_typed(api, reader):
    page = reader.get("/models/v1/try?example=fraud")
    id, trial = page.context["payment"].external_id, page.context["trial"]
    assert int(id[1:]) >= 1550
    assert (api.payment(id)["label"], api.payment(id)["score"]) == (
        "fraud",
        pytest.approx(trial.backtest_score),
    )
    assert "before the model had learned from this payment" in page.text
    again = reader.post("/models/v1/try", page.context["form"].initial).context
    assert again["trial"].score == pytest.approx(trial.score)
    assert "unless changed" in str(again["form"]["card"])
