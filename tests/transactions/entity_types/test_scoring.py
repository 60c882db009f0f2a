import pandas as pd
import pytest

from reviewqueue.alerts.models import HOLD_INPUT, Alert
from reviewqueue.errors import Conflict
from reviewqueue.features.history import forget_history
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.training import train_version
from reviewqueue.progress import silent
from reviewqueue.registry.assessments import assess
from reviewqueue.registry.columns import bulk_columns, stored_columns
from reviewqueue.registry.versions import load_model
from reviewqueue.transactions.models import Transaction
from reviewqueue.web.alert.page import _blind_reasons
from scoring.models.candidates import LOGISTIC
from tests.support.models import train
from tests.support.payments import learnable, payment
from tests.transactions.entity_types.steps import (
    ACCOUNT,
    LOYALTY,
    declare,
    run_linking,
    with_rings,
)


def counts(name):
    columns = stored_columns(Transaction.objects.all(), {name})
    return columns[f"{name.capitalize()}: payments_1d"].tolist()


def test_cached_history_follows_linking_and_the_reuse_of_a_column(api, short_commits):
    rows = [
        payment(f"t{n}", occurred_at=f"2026-03-01T0{n}:00Z", loyalty_no="a", iban=f"x{n % 2}")
        for n in range(5)
    ]
    api.store(rows, history=True)
    declare(api, LOYALTY)
    assert counts("loyalty_card")[-1] == 1
    run_linking()
    assert counts("loyalty_card") == [0, 1, 2, 3, 4]
    for types in ([], [ACCOUNT]):
        declare(api, *types)
        run_linking()
    assert counts("bank_account") == [0, 0, 1, 1, 2]


def test_a_stored_model_scores_as_before_though_the_attribute_is_its_input(api):
    model = load_model(train(api, learnable(800)))
    assert "channel" in [each.name for each in model.inputs]

    def scores():
        return assess(model, stored_columns(Transaction.objects.all(), model.entities)).scores

    before = scores()
    declare(api, {"name": "channel"})
    run_linking()
    assert (scores() == before).all()


def test_the_next_model_learns_from_it_and_is_guarded_when_it_is_removed(api, boss):
    rows = with_rings("loyalty_no")
    api.send(rows, history=True)
    declare(api, LOYALTY)
    # No worker has run, so training finishes the linking itself.
    version = train_version(actor="admin", candidates=[LOGISTIC])
    activate(version, actor="admin")
    assert load_model(version).entities == {"loyalty_card"}

    ring = next(row for row in reversed(rows) if row["label"] == "fraud")["loyalty_no"]
    times = [f"2026-03-07T00:0{n}:00Z" for n in range(6)]
    live = [payment(f"n{n}", occurred_at=at, loyalty_no=ring) for n, at in enumerate(times)]
    api.send(live[:3])
    replies = [api.post("score", row) for row in live[3:]]
    assert "this loyalty card" in replies[0]["reasons"][0]["text"].lower()
    new = Transaction.objects.filter(external_id__startswith="n")
    seen = stored_columns(new, {"loyalty_card"})
    forget_history()
    trained_on = bulk_columns(seen.index.to_numpy(), {"loyalty_card"}, silent)
    pd.testing.assert_frame_equal(trained_on, seen, check_exact=True)
    scores = [api.payment(row["id"])["score"] for row in live]
    assert scores == pytest.approx(load_model(version).score(trained_on).tolist(), rel=1e-12)

    assert "Loyalty card: payments in the last" in boss.get("/models/v1/inputs").text
    typed = {"amount": "100.00", "occurred_at": times[-1], "entity-loyalty_card": ring}
    assert boss.post("/models/v1/try", **typed).context["trial"].score == pytest.approx(scores[-1])

    assert "Model v1 reads each loyalty card's history" in declare(api, expect=409)["detail"]
    declare(api, {"name": "voucher", "attribute": "loyalty_no"}, confirm=True)
    batch = api.send([row | {"id": f"later {row['id']}"} for row in live])
    assert (batch["status"], batch["missing_inputs"]) == ("waiting", ["loyalty_card"])
    assert api.post("score", live[0] | {"id": "one"})["missing_inputs"] == ["loyalty_card"]
    boss.get("/models/v1/try?example=fraud")


def test_trying_a_payment_loads_nobody_elses_history(api, boss, monkeypatch):
    declare(api, LOYALTY)
    version = train(api, with_rings("loyalty_no"))
    assert load_model(version).entities == {"loyalty_card"}
    forget_history()
    monkeypatch.delattr("reviewqueue.features.history.Window")
    page = boss.get("/models/v1/try?example=fraud")
    typed = boss.post("/models/v1/try", **page.context["form"].initial)
    assert typed.context["trial"].score == pytest.approx(page.context["trial"].score)


def test_a_blind_review_of_a_hold_loads_nobody_elses_history(api, monkeypatch):
    declare(api, LOYALTY)
    policy = activate(train(api, rows := with_rings("loyalty_no")), actor="admin")
    ring = next(row for row in reversed(rows) if row["label"] == "fraud")
    held = Alert(transaction=Transaction.objects.get(external_id=ring["id"]), policy=policy)
    held.lead_with(HOLD_INPUT, "Held for a link to a confirmed fraud")
    forget_history()
    monkeypatch.delattr("reviewqueue.features.history.Window")
    assert "this loyalty card" in str(_blind_reasons(held)).lower()


def test_a_model_is_not_published_if_the_types_changed_under_it(api):
    api.send(learnable(800), history=True)

    def progress(stage, *_):
        if stage == "Reading payments":
            declare(api, LOYALTY)

    with pytest.raises(Conflict, match="changed during training"):
        train_version(actor="admin", candidates=[LOGISTIC], progress=progress)
