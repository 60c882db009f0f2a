from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F

from reviewqueue.accounts import users
from reviewqueue.accounts.keys import revoke_api_keys, user_for_key
from reviewqueue.accounts.models import ApiKey
from reviewqueue.cli.links import password_link
from reviewqueue.errors import Refusal
from tests.support.pages import Pages

PASSWORD = "a long enough password"
TWICE = {"password": PASSWORD, "again": PASSWORD}


def test_the_setup_link_makes_one_admin_once(db, client):
    assert client.get("/setup/guess").status_code == 404
    link = f"/setup/{users.setup_token()}"
    assert client.post(link, TWICE | {"username": "first"}).url == "/welcome"
    assert users.find_user("first").role == "admin"
    assert client.post(link, TWICE | {"username": "second"}).status_code == 404


def test_a_password_link_wants_a_good_password_and_works_once(analyst, client):
    link = password_link(analyst).removeprefix("http://127.0.0.1:8000")
    assert "too short" in client.post(link, {"password": "abc", "again": "abc"}).text
    assert "differ" in client.post(link, TWICE | {"again": "other"}).text
    assert client.post(link, TWICE).url == "/"
    assert client.post(link, TWICE).status_code == 404
    client.post("/sign-out")
    assert client.get("/").status_code == 302
    assert client.post("/sign-in", {"login": "Analyst", "password": PASSWORD}).url == "/"


def test_guessing_passwords_is_throttled(analyst, client):
    users.set_password(analyst, PASSWORD, actor="analyst")
    for _ in range(5):
        client.post("/sign-in", {"login": "analyst", "password": "wrong"})
    assert "Too many" in client.post("/sign-in", {"login": "analyst", "password": PASSWORD}).text


def test_an_integration_gets_no_password(integration):
    with pytest.raises(Refusal, match="no password"):
        password_link(integration)


@pytest.mark.parametrize("name", ["ANALYST", "the system", ""])
def test_a_taken_or_malformed_name_is_refused(analyst, name):
    with pytest.raises(Refusal):
        users.create_user(name, "viewer", actor="admin")


def test_a_key_is_not_stored_and_can_be_revoked(api, admin):
    assert api.key not in repr([list(model.objects.values()) for model in apps.get_models()])
    api.get("alerts")
    revoke_api_keys(admin, actor="admin")
    api.get("alerts", 401)


def test_a_rotated_key_works_beside_its_successor_for_a_day(api, admin):
    old, pages = ApiKey.objects.get(), Pages(admin)
    new = pages.post(f"/keys/{old.pk}/rotate").context["new_key"]
    assert "rotated or revoked already" in pages.post(f"/keys/{old.pk}/rotate").text
    assert user_for_key(api.key) == user_for_key(new) == admin
    ApiKey.objects.update(revoked_at=F("revoked_at") - timedelta(days=1))
    assert (user_for_key(api.key), user_for_key(new)) == (None, admin)


def test_revoking_ends_a_rotated_key_at_once(api, admin):
    Pages(admin).post(f"/keys/{ApiKey.objects.get().pk}/rotate")
    assert revoke_api_keys(admin, actor="admin") == 2
    api.get("alerts", 401)
