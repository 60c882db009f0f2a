import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from allauth.socialaccount.models import SocialAccount
from django.test import Client

from reviewqueue.accounts import users
from reviewqueue.accounts.ways_in import ways_in
from reviewqueue.events.models import Event
from reviewqueue.pipeline.staffing import deactivate
from tests.access.test_accounts import PASSWORD, TWICE

CREDENTIALS = {"login": "analyst", "password": PASSWORD}


def code(secret, later=0):
    return {"code": format_hotp_value(hotp_value(secret, int(time.time()) // 30 + later))}


@pytest.fixture
def secret(analyst, client):
    users.set_password(analyst, PASSWORD, actor="analyst")
    client.post("/sign-in", CREDENTIALS)
    client.post("/account/password", {"password": PASSWORD})
    secret = client.get("/account/codes/on").context["form"].secret
    assert client.post("/account/codes/on", code(secret)).url == "/account"
    client.post("/sign-out")
    return secret


def test_a_password_is_not_enough_and_a_code_works_once(secret, client):
    assert Event.objects.get(action="user.ways_in_changed").snapshot["codes"]
    assert client.post("/sign-in", CREDENTIALS).url == "/sign-in/code"
    assert "Incorrect code" in client.post("/sign-in/code", code(secret, 5)).text
    used = code(secret, 1)
    assert client.post("/sign-in/code", used).url == "/"
    client.post("/sign-out")
    client.post("/sign-in", CREDENTIALS)
    assert "Incorrect code" in client.post("/sign-in/code", used).text
    assert client.get("/").status_code == 302


def test_guessing_codes_is_throttled(secret, client):
    client.post("/sign-in", CREDENTIALS)
    for _ in range(5):
        client.post("/sign-in/code", code(secret, 5))
    assert "Too many" in client.post("/sign-in/code", code(secret, 1)).text


def test_a_browser_left_open_cannot_turn_codes_off(secret, analyst, client):
    client.force_login(analyst)
    assert "once more" in client.post("/account/codes/off", follow=True).text
    assert ways_in(analyst)["codes"]
    client.post("/account/password", {"password": PASSWORD})
    client.post("/account/codes/off")
    assert not ways_in(analyst)["codes"]


@pytest.mark.parametrize("by_link", [True, False])
def test_a_password_link_or_deactivation_ends_every_other_way_in(
    secret, analyst, admin, client, settings, by_link
):
    SocialAccount.objects.create(user=analyst, provider=settings.OIDC_ID, uid="1")
    analyst.refresh_from_db()
    if by_link:
        token = users.issue_password_token(analyst, actor="admin")
        client.post(f"/password/{analyst.pk}/{token}", TWICE)
    else:
        deactivate(analyst, actor="admin")
    assert ways_in(analyst) == {"codes": False, "provider": False}


@pytest.fixture
def thief(analyst):
    browser = Client()
    users.set_password(analyst, PASSWORD, actor="analyst")
    browser.post("/sign-in", CREDENTIALS)
    return browser


def test_turning_codes_on_signs_out_every_other_browser(analyst, thief, client):
    client.post("/sign-in", CREDENTIALS)
    client.post("/account/password", {"password": PASSWORD})
    secret = client.get("/account/codes/on").context["form"].secret
    assert thief.get("/").status_code == 200
    client.post("/account/codes/on", code(secret))
    assert (client.get("/").status_code, thief.get("/").status_code) == (200, 302)
