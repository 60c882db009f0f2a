import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from reviewqueue.database.chunks import CHUNK_ROWS, INGEST_ROWS
from reviewqueue.events.models import Event
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import StoredModel
from reviewqueue.transactions.models import Batch
from reviewqueue.transactions.organisation import change_organisation
from scoring.models.candidates import BOOSTING
from tests.support.api import run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import as_csv, learnable, payment


def with_extras(rows):
    """`noise` says nothing of fraud, and one payment in a hundred has no `risk`."""
    random = np.random.default_rng(1)
    return [
        row | {"noise": round(random.normal(), 3)} | ({"risk": None} if place % 100 == 50 else {})
        for place, row in enumerate(rows)
    ]


def live(count=30, prefix="t", **changes):
    rows = with_extras(learnable(count, prefix=prefix, seed=2, first_day=10, labelled=False))
    return [row | changes for row in rows]


def messages(api):
    return [each["data"] for each in api.get("events")["results"] if "batch" in each["type"]]


@pytest.fixture
def model(api):
    activate(train(api, with_extras(learnable())), actor="admin")


@pytest.fixture
def waiting(api, model):
    return api.send(live(risk=None))["id"]


def test_a_batch_without_an_input_that_matters_waits_and_decides_nothing(api, model):
    cases = {
        "absent": (live(prefix="absent", risk=None), "missing_inputs", "risk"),
        "one": (live(1, "one", risk=None), "missing_inputs", "risk"),
        "blank": (as_csv(live(prefix="blank", risk="")), "missing_inputs", "risk"),
        "null": (live(prefix="null", channel="NULL"), "missing_inputs", "channel"),
        "part": (live(10, "part", risk=None) + live(20, "rest"), "missing_inputs", "risk"),
        "words": (live(3, "words", risk="high"), "changed_inputs", "risk"),
        "flags": (live(3, "flags", risk=True), "changed_inputs", "risk"),
        "codes": (live(3, "codes", channel=3), "changed_inputs", "channel"),
    }
    for prefix, (rows, fault, name) in cases.items():
        batch = api.send(rows)
        assert (batch["status"], batch["scored"], batch[fault]) == ("waiting", 0, [name]), prefix
        assert batch["waiting_for"].startswith("an admin") and name in batch["waiting_for"]
        assert (api.payment(f"{prefix}0")["decision"], api.said(f"{prefix}0")) == ("pending", [])


@pytest.mark.parametrize("is_from_an_earlier_release", [False, True])
def test_only_an_input_that_matters_stops_a_batch(api, is_from_an_earlier_release):
    version = train(api, with_extras(learnable()), [BOOSTING])
    if is_from_an_earlier_release:
        stored = StoredModel.objects.get()
        stored.report.pop("reliance", None)
        stored.save()
    activate(version, actor="admin")
    batch = api.send(live(noise=None))
    assert (batch["status"], batch["scored"], batch["missing_inputs"]) == ("done", 30, ["noise"])
    assert api.send(live(prefix="other", risk=None))["status"] == "waiting"


def test_usual_gaps_refunds_and_history_stop_nothing(api, model):
    assert api.send(live(200))["status"] == "done"
    assert api.send(live(prefix="refund", risk=None, amount="-5"))["status"] == "done"
    assert api.send(live(prefix="old", risk=None), history=True)["status"] == "done"


@pytest.mark.parametrize(
    ("count", "risk"), [(CHUNK_ROWS + 1, None), (INGEST_ROWS + 1, None), (CHUNK_ROWS + 1, "high")]
)
def test_a_stray_gap_at_the_end_of_a_large_batch_stops_nothing(api, model, count, risk):
    rows = [payment(f"t{number}", channel="web", noise=0.5, risk=0.5) for number in range(count)]
    rows[-1]["risk"] = risk
    batch = api.send(rows)
    assert (batch["status"], batch["scored"], batch["missing_inputs"]) == ("done", count, [])


def test_a_new_value_of_a_category_is_named_and_stops_nothing(api, model):
    batch = api.send(live(25, channel="app"))
    assert (batch["status"], batch["scored"], batch["changed_inputs"]) == ("done", 25, ["channel"])
    assert api.send(live(25, "codes", channel=3))["status"] == "waiting"


def test_an_entity_whose_history_matters_is_such_an_input(api):
    def paid_by(row, place):
        customer = "thief" if row["label"] == "fraud" else f"c{place % 400}"
        return payment(row["id"], occurred_at=row["occurred_at"], customer=customer)

    rows = [paid_by(row, place) | {"label": row["label"]} for place, row in enumerate(learnable())]
    activate(train(api, rows), actor="admin")
    for id, customer in (("absent", None), ("masked", "****")):
        batch = api.send([payment(id, customer=customer)])
        assert (batch["status"], batch["missing_inputs"]) == ("waiting", ["customer"])
    assert api.post("score", payment("alone"))["missing_inputs"] == ["customer"]
    assert api.post("score", payment("new", customer="never seen"))["missing_inputs"] == []


def test_score_names_the_input_at_once_and_tells_the_team_only_of_a_run(api):
    rows = [row | {"risk": None} if n % 10 == 5 else row for n, row in enumerate(learnable())]
    activate(train(api, rows), actor="admin")
    first = api.post("score", payment("first", channel="web"))
    assert (first["missing_inputs"], first["waiting_for"]) == (["risk"], None)
    assert first["score"] is not None and messages(api) == []
    assert api.post("score", payment("whole", channel="web", risk=0))["missing_inputs"] == []
    for number in range(12):
        api.post("score", payment(f"t{number}", channel="web"))
    assert [each["missing_inputs"] for each in messages(api)] == [["risk"]]


def test_the_page_says_what_is_missing_and_an_admin_scores_it_anyway(api, admin, viewer, waiting):
    boss, path = Pages(admin), f"/batches/{waiting}"
    assert (
        "an admin, since inputs that the model relies on are missing (risk)" in boss.get("/").text
    )
    assert "may have passed" not in boss.get("/").text
    assert "were missing: risk" in Pages(viewer).get(path).text
    assert "Score it anyway" not in Pages(viewer).get(path).text
    assert "Score it anyway" in boss.get(path).text and "Withdraw it" in boss.get(path).text

    boss.post(f"{path}/score")
    run_jobs()
    batch = api.get(f"batches/{waiting}")
    assert (batch["status"], batch["scored"], batch["missing_inputs"]) == ("done", 30, ["risk"])
    event = Event.objects.get(action="batch.scored_anyway")
    assert (event.actor, event.snapshot["missing_inputs"]) == ("admin", ["risk"])
    assert "may have passed" in Pages(viewer).get("/").text


def test_the_page_names_alone_the_inputs_that_a_batch_waits_for(api, admin):
    cards = ["4242424242424242", "4242424242424259", "5555555555554444"]
    drawn = np.random.default_rng(0).choice(cards, len(rows := with_extras(learnable())))
    carded = [row | {"card": str(card)} for row, card in zip(rows, drawn, strict=True)]
    activate(train(api, carded), actor="admin")
    batch = api.send(live(risk=None, noise=None))
    assert batch["missing_inputs"] == ["card", "noise", "risk"]
    shown = Pages(admin).get(f"/batches/{batch['id']}").text
    assert (
        "It waits for an admin, since inputs that the model relies on are missing (risk)." in shown
    )


def test_scoring_all_anyway_leaves_a_batch_that_the_page_had_not_counted(api, admin, waiting):
    second = api.send(live(prefix="second", risk=None))["id"]
    assert "Score all 2 waiting" in Pages(admin).get(f"/batches/{waiting}").text
    third = api.send(live(prefix="third", risk=None))["id"]
    Pages(admin).post(f"/batches/{waiting}/score", up_to=second)
    run_jobs()
    statuses = [api.get(f"batches/{each}")["status"] for each in (waiting, second, third)]
    assert statuses == ["done", "done", "waiting"]


def test_by_api_every_part_of_a_large_batch_is_scored_anyway_once(api, model):
    rows = [payment(f"t{number}", channel="web", noise=0) for number in range(INGEST_ROWS + 5)]
    batch = api.send(rows)
    assert (batch["status"], batch["scored"]) == ("waiting", 0)
    for _ in range(2):
        api.post(f"batches/{batch['id']}/score", expect=202)
    run_jobs()
    assert api.get(f"batches/{batch['id']}")["scored"] == len(rows)
    assert Event.objects.filter(action="batch.scored_anyway").count() == 1
    whole = api.send(live(prefix="whole"))
    assert "not waiting" in api.post(f"batches/{whole['id']}/score", expect=409)["detail"]


def test_a_withdrawn_batch_can_be_sent_again_whole(api, waiting):
    api.post(f"batches/{waiting}/withdraw", expect=202)
    run_jobs()
    api.post(f"batches/{waiting}/score", expect=409)
    assert api.send(live())["scored"] == 30


def test_only_a_model_that_does_without_the_input_ends_the_wait(api, admin, waiting):
    api.post("policies", {"review_cost": 4}, 201)
    run_jobs()
    assert api.get(f"batches/{waiting}")["status"] == "waiting"
    assert len(messages(api)) == 1

    change_organisation(input_overrides={"risk": False}, actor="admin")
    api.post("policies", {"review_cost": 15}, 201)
    activate(train(api, []), actor="admin")
    run_jobs()
    batch = api.get(f"batches/{waiting}")
    assert (batch["status"], batch["scored"], batch["missing_inputs"]) == ("done", 30, [])
    assert "were missing" not in Pages(admin).get("/").text


def test_the_import_command_fails_saying_what_to_run(api, model, tmp_path, monkeypatch):
    monkeypatch.setattr("reviewqueue.cli.base.prepare_database", lambda: None)
    (file := tmp_path / "live.csv").write_text(as_csv(live(risk=None)))
    with pytest.raises(CommandError, match=r"missing \(risk\).*`score_batch \d+`"):
        call_command("import_transactions", file, stdout=io.StringIO())
    number = Batch.objects.latest("pk").pk
    call_command("score_batch", number, stdout=(said := io.StringIO()))
    assert f"Batch {number}: done, 30 scored" in said.getvalue()
