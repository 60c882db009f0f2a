import io
import re
import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from allauth.socialaccount.models import SocialAccount
from django.test import Client

from reviewqueue.accounts import users
from reviewqueue.accounts.credentials import sign_in_methods
from reviewqueue.cli.management.commands.reset_password import Command
from reviewqueue.events.models import Event
from reviewqueue.pipeline.staffing import change_role, deactivate
from tests.accounts.test_accounts import PASSWORD, TWICE
from tests.support.pages import Pages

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
    assert sign_in_methods(analyst)["codes"]
    client.post("/account/password", {"password": PASSWORD})
    client.post("/account/codes/off")
    assert not sign_in_methods(analyst)["codes"]


def test_deactivation_ends_every_other_sign_in_method(secret, analyst, admin, settings):
    SocialAccount.objects.create(user=analyst, provider=settings.OIDC_ID, uid="1")
    deactivate(analyst, actor="admin")
    assert sign_in_methods(analyst) == {"codes": False, "provider": False}


def test_a_password_link_leaves_codes_on_and_does_not_get_past_them(secret, analyst, admin, client):
    link = Pages(admin).post(f"/users/{analyst.pk}", do="link").context["link"]
    assert client.post(link, TWICE).url == "/sign-in/code"
    assert client.get("/").status_code == 302
    assert client.post("/sign-in/code", code(secret, 1)).url == "/"
    assert sign_in_methods(analyst)["codes"]


def test_a_password_link_says_that_it_disconnects_the_provider(analyst, admin, client, settings):
    SocialAccount.objects.create(user=analyst, provider=settings.OIDC_ID, uid="1")
    shown = Pages(admin).post(f"/users/{analyst.pk}", do="link")
    assert "disconnects their single sign-on" in shown.text
    assert "disconnects your single sign-on" in client.get(shown.context["link"]).text
    client.post(shown.context["link"], TWICE)
    assert Event.objects.get(action="user.ways_in_changed").snapshot["provider"] is False
    assert not sign_in_methods(analyst)["provider"]


@pytest.mark.parametrize("actor", ["admin", "command line"])
def test_after_a_lost_phone_codes_are_turned_off_on_purpose(secret, analyst, admin, client, actor):
    phone = Pages(analyst)
    if actor == "admin":
        Pages(admin).post(f"/users/{analyst.pk}", do="codes_off")
    else:
        Command(stdout=io.StringIO()).run(user="analyst", codes_off=True)
    assert client.post("/sign-in", CREDENTIALS).url == "/"
    phone.get("/", 302)
    event = Event.objects.filter(action="user.ways_in_changed").latest("pk")
    assert (event.actor, event.snapshot["codes"]) == (actor, False)


def test_an_admins_open_browser_cannot_turn_their_own_codes_off(secret, analyst):
    change_role(analyst, "admin", actor="admin")
    Pages(analyst).post(f"/users/{analyst.pk}", do="codes_off")
    assert sign_in_methods(analyst)["codes"]


def test_the_code_page_has_a_way_back_to_signing_in(secret, client):
    page = client.post("/sign-in", CREDENTIALS, follow=True).text
    (action,) = re.findall(r'<form id="cancel" method="post" action="(.+?)"', page)
    assert client.post(action, follow=True).redirect_chain == [("/sign-in", 302)]
    assert client.post("/sign-in/code", code(secret, 1)).url == "/sign-in"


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
