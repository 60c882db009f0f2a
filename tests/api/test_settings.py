from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert, ReviewSettings
from reviewqueue.events.models import Event
from reviewqueue.jobs.models import Job
from reviewqueue.privacy.retention import RETENTION_TASK
from reviewqueue.transactions.models import Batch, OrganisationSettings
from tests.support.pages import Pages
from tests.support.payments import payment
from tests.web.test_stale_pages import as_shown

INTERNAL = {"id", "card_key_check", "lost_key_until", "rewrites", "unlinked_until"}
CHANGED = {
    "reporting_currency": "EUR",
    "time_zone": "Europe/Berlin",
    "outcomes_complete_after_days": 90,
    "label_delay_days": 0,
    "queue_columns": ["email"],
    "back_office_links": ["Order https://shop.example/{id}"],
    "retrain_every_days": 7,
    "promote_automatically": False,
    "input_overrides": {"risk": False},
    "outcome_reasons": {"lost in the post": False},
    "keep_personal_data_days": 400,
    "keep_rejected_rows_days": 7,
    "impersonal_attributes": ["channel"],
    "entity_types": [{"name": "bank_account", "attribute": "iban", "names_person": True}],
    "hours_allowed": 0.5,
    "expire_after_hours": 72,
    "when_expired": "approve",
    "when_unsure": "reject",
    "silent_after_hours": 3,
    "hold_after_fraud_days": 10,
    "second_review_share": 0,
    "spot_check_share": 1,
    "pattern_check_share": 0.25,
    "verdict_reasons": ["Stolen card"],
    "max_declines_an_hour": 20,
    "muted_notifications": ["digest"],
}


def changes():
    found = Event.objects.filter(subject="team:1").order_by("pk")
    return list(found.values_list("action", "actor", "snapshot"))


def test_every_business_setting_can_be_changed_and_none_that_is_internal(api):
    columns = {
        each.name for model in (OrganisationSettings, ReviewSettings) for each in model._meta.fields
    }
    assert set(api.get("settings")) == columns - INTERNAL
    assert api.configure(**CHANGED) == api.get("settings") == CHANGED
    for name in INTERNAL:
        assert api.configure(422, **{name: 1})["errors"][0]["code"] == "unknown"


def test_what_is_read_can_be_sent_back_and_changes_nothing(api, queue):
    assert api.configure(**api.get("settings")) == api.get("settings")
    assert changes() == []


def test_null_clears_a_setting_or_restores_the_default_of_one_that_cannot_be_empty(api):
    fresh = api.get("settings")
    api.configure(**CHANGED)
    cleared = dict.fromkeys(("retrain_every_days", "silent_after_hours", "hold_after_fraud_days"))
    cleared["max_declines_an_hour"] = None
    assert api.configure(**dict.fromkeys(CHANGED)) == fresh | cleared


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("expire_after_hour", [1]),
        ("expire_after_hours", ["72", True, 0, 1e9, [1], float("nan"), float("inf")]),
        ("retrain_every_days", [0, 1.5, 10**400]),
        ("promote_automatically", ["true", 1]),
        ("when_expired", ["decline", "", {}]),
        ("time_zone", ["Mars/Olympus", "../UTC", 1, []]),
        ("reporting_currency", ["EURO", 978]),
        ("keep_personal_data_days", [59]),
        ("verdict_reasons", ["Stolen", [1], ["x" * 61], ["two\nlines"], ["\x00"], ["\ud800"]]),
        ("impersonal_attributes", [["Email"]]),
        ("outcome_reasons", [[], {"lost": "no"}, {"Lost": True, "lost ": False}, {"\x00": True}]),
        ("input_overrides", [{"risk": None}]),
        ("confirm", ["yes"]),
    ],
)
def test_a_bad_value_is_refused_by_name_and_nothing_is_saved(api, name, values):
    before = api.get("settings")
    for value in values:
        refusal = api.configure(422, spot_check_share=0.5, **{name: value})
        assert [each["field"] for each in refusal["errors"]] == [name]
    assert (api.get("settings"), changes()) == (before, [])


def test_settings_are_checked_against_each_other_as_they_would_be(api):
    api.configure(expire_after_hours=4)
    assert "hours_allowed: An alert cannot expire" in api.configure(422, hours_allowed=5)["detail"]
    api.configure(hours_allowed=5, expire_after_hours=6)
    api.configure(422, keep_personal_data_days=90, outcomes_complete_after_days=120)


def test_a_currency_that_is_in_use_stays_and_so_does_all_else(api, queue):
    assert "currency" in api.configure(409, reporting_currency="EUR", hours_allowed=1)["detail"]
    assert api.get("settings")["hours_allowed"] is None


def test_an_expiry_needs_confirming_only_if_it_would_decide_a_backlog(api, queue):
    api.configure(expire_after_hours=72, when_expired="approve")
    Alert.objects.filter(pk__in=queue[:2]).update(raised_at=timezone.now() - timedelta(hours=9))
    asked = api.configure(409, expire_after_hours=8)["detail"]
    assert "would expire at once: 2" in asked
    assert '"confirm": true' in asked
    assert api.get("settings")["expire_after_hours"] == 72
    api.configure(expire_after_hours=8, confirm=True)
    expire_alerts()
    assert [api.payment(id)["decision"] for id in ("t1", "t2")] == ["approve", "hold"]


def test_retention_needs_confirming_only_if_it_would_erase_something(api, queue):
    Batch.objects.update(progressed_at=timezone.now() - timedelta(days=100))
    api.configure(keep_personal_data_days=120, keep_rejected_rows_days=1)
    assert "older already: 7" in api.configure(409, keep_personal_data_days=90)["detail"]
    Job.objects.filter(task=RETENTION_TASK).delete()
    api.configure(keep_personal_data_days=90, confirm=True)
    assert Job.objects.filter(task=RETENTION_TASK).exists()


def test_stored_outcomes_follow_a_redefined_reason(api):
    api.send([payment()], history=True)
    api.label("t1", None, reason="10.4")
    assert api.payment()["label"] == "fraud"
    assert api.configure(outcome_reasons={" 10.4": False})["outcome_reasons"] == {"10.4": False}
    assert api.payment()["label"] is None


def test_the_page_and_the_api_leave_the_same_audit_events(api, admin):
    boss = Pages(admin)
    boss.post("/settings", **as_shown(boss.get("/settings")) | {"save": "desk", "hours_allowed": 2})
    api.configure(hours_allowed=3)
    assert changes() == [("desk.changed", "admin", {"hours_allowed": hours}) for hours in (2, 3)]


def test_the_promotion_switch_follows_its_box_and_undoes_no_colleagues_change(api, admin):
    boss = Pages(admin)
    ticked = as_shown(boss.get("/settings")) | {"save": "learning"}
    unticked = {name: value for name, value in ticked.items() if name != "promote_automatically"}
    boss.post("/settings", **unticked)
    assert api.get("settings")["promote_automatically"] is False
    boss.post("/settings", **ticked | {"retrain_every_days": 3})
    settings = api.get("settings")
    assert (settings["promote_automatically"], settings["retrain_every_days"]) == (False, 3)


def test_outcomes_cannot_be_set_to_complete_after_the_data_has_gone(api):
    api.configure(keep_personal_data_days=90)
    refusal = api.configure(422, outcomes_complete_after_days=90)
    assert [each["field"] for each in refusal["errors"]] == ["outcomes_complete_after_days"]
    assert api.configure(outcomes_complete_after_days=89)["outcomes_complete_after_days"] == 89


@pytest.mark.parametrize("name", ["localtime", "Factory"])
def test_a_time_zone_must_name_a_place(api, name):
    assert api.configure(422, time_zone=name)["errors"][0]["field"] == "time_zone"
