import pytest
from django.test import Client

from reviewqueue.accounts.models import ApiKey, User
from reviewqueue.accounts.users import find_user
from reviewqueue.alerts.models import Alert
from reviewqueue.errors import Refusal
from tests.support.api import Api
from tests.support.pages import Pages

PASSWORD = "a long enough password"


@pytest.fixture
def boss(admin):
    return Pages(admin)


def test_an_invitation_lets_someone_in_with_their_role(boss):
    link = boss.post("/users", username="sam", role="viewer").context["link"]
    guest = Client()
    assert guest.post(link, {"password": PASSWORD, "again": PASSWORD}).url == "/"
    assert guest.post("/alerts/next").status_code == 403
    assert "already exists" in boss.post("/users", username="SAM", role="viewer").text
    assert link not in boss.get("/users").text


def test_losing_the_role_to_review_frees_ones_alerts(queue, boss, analyst_pages):
    analyst_pages.post("/alerts/next")
    boss.post(f"/users/{analyst_pages.user.pk}", do="role", role="viewer")
    assert not Alert.objects.exclude(held_by=None).exists()
    assert analyst_pages.client.post("/alerts/next").status_code == 403


def test_deactivating_ends_sign_ins_keys_and_claims_for_good(queue, boss, analyst_pages, analyst):
    key = Api(analyst)
    key.post("alerts/next")
    boss.post("/alerts/assign", alerts=[f"{queue[3]}:0"], to="analyst")
    for action in ("deactivate", "reactivate"):
        boss.post(f"/users/{analyst.pk}", do=action)
    key.get("alerts", 401)
    assert analyst_pages.client.get("/").status_code == 302
    assert not Alert.objects.exclude(held_by=None, assigned_to=None).exists()


def test_a_deactivated_user_gets_no_key_and_the_refusal_says_why(boss, analyst):
    boss.post(f"/users/{analyst.pk}", do="deactivate")
    with pytest.raises(Refusal, match="analyst is deactivated"):
        find_user("Analyst")


@pytest.mark.parametrize("change", [{"do": "deactivate"}, {"do": "role", "role": "analyst"}])
def test_the_last_admin_stays_one(boss, admin, change):
    boss.post("/users", username="never-came", role="admin")
    assert "leave no admin" in boss.post(f"/users/{admin.pk}", **change).text
    assert User.objects.filter(pk=admin.pk, role="admin", is_active=True).exists()


def test_a_key_is_shown_once_shows_its_use_and_is_revoked_alone(boss, integration):
    first, second = (
        boss.post("/keys", username="integration").context["new_key"] for _ in range(2)
    )
    assert first not in boss.get("/keys").text

    def status(key):
        return (
            Client().get("/api/v1/alerts", headers={"Authorization": f"Bearer {key}"}).status_code
        )

    assert status(first) == 200
    used = ApiKey.objects.get(last_used_at__isnull=False)
    boss.post(f"/keys/{used.pk}/revoke")
    assert (status(first), status(second)) == (401, 200)


def test_the_audit_log_is_searched_and_paged(queue, boss, analyst_pages, monkeypatch):
    analyst_pages.decide(queue[0], "fraud", reason="Stolen card")

    def actions(query):
        return [event.action for event in boss.get(f"/audit?{query}").context["events"]]

    # A key's random prefix can hold any text.
    t0 = "kind=alert&text=t0"
    assert actions(t0) == ["alert.decided", "alert.raised"]
    assert actions("text=stolen") == actions("actor=Analyst&text=decided") == ["alert.decided"]
    assert set(actions("kind=policy")) == {"policy.applied"}
    assert actions("end=2020-01-01") == actions("start=junk") == []
    for module in ("reports", "web.admin"):
        monkeypatch.setattr(f"reviewqueue.{module}.audit.PAGE_SIZE", 1)
    assert actions(f"{t0}&before={boss.get(f'/audit?{t0}').context['older']}") == ["alert.raised"]
