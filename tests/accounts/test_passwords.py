from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.tokens import default_token_generator
from django.test import Client
from django.utils import timezone

from reviewqueue.accounts import users
from reviewqueue.cli.links import password_link
from reviewqueue.events.models import Event
from tests.accounts.test_accounts import PASSWORD, TWICE
from tests.support.pages import Pages

NEW = "quite another set of words"


def link_for(user):
    return password_link(user).removeprefix("http://127.0.0.1:8000")


def signs_in(password):
    return Client().post("/sign-in", {"login": "analyst", "password": password}).status_code == 302


def change(pages, current=PASSWORD, new=NEW):
    return pages.post("/account", current=current, password=new, again=new).text


@pytest.fixture
def mine(analyst):
    users.set_password(analyst, PASSWORD, actor="analyst")
    return Pages(analyst)


def test_a_new_link_ends_the_old_one_and_nobody_elses(analyst, viewer, client):
    old, theirs, new = link_for(analyst), link_for(viewer), link_for(analyst)
    assert client.post(old, TWICE).status_code == 404
    assert client.get(theirs).status_code == 200
    assert client.get(theirs.replace(f"/{viewer.pk}/", f"/{analyst.pk}/")).status_code == 404
    assert client.post(new, TWICE).url == "/"


def test_a_link_ends_after_three_days(analyst, client, monkeypatch):
    link, made = link_for(analyst), timezone.now()
    for hours, status in ((71, 200), (73, 404)):
        monkeypatch.setattr(timezone, "now", lambda hours=hours: made + timedelta(hours=hours))
        assert client.get(link).status_code == status


@pytest.mark.parametrize("by", ["signing in", "a new password", "deactivation", "a role"])
def test_a_link_that_is_overtaken_ends(mine, analyst, admin, client, by):
    link = link_for(analyst)
    assert client.get(link).status_code == 200
    if by == "signing in":
        assert signs_in(PASSWORD)
    elif by == "a new password":
        change(mine)
    elif by == "deactivation":
        for action in ("deactivate", "link", "reactivate"):
            assert not Pages(admin).post(f"/users/{analyst.pk}", do=action).context.get("link")
    else:
        Pages(admin).post(f"/users/{analyst.pk}", do="role", role="integration")
    assert client.get(link).status_code == 404


def test_the_data_and_the_secret_key_together_make_no_link(analyst, client):
    token = link_for(analyst).rpartition("/")[2]
    assert token not in repr([list(model.objects.values()) for model in apps.get_models()])
    made = default_token_generator.make_token(analyst)
    assert client.get(f"/password/{analyst.pk}/{made}").status_code == 404


def test_changing_ones_password_signs_out_only_the_other_browsers(mine, analyst):
    other = Pages(analyst)
    assert "Your password is changed" in change(mine)
    mine.get("/")
    other.get("/", 302)
    assert (signs_in(PASSWORD), signs_in(NEW)) == (False, True)
    assert Event.objects.filter(action="user.password_set", actor="analyst").count() == 2


@pytest.mark.parametrize(
    ("current", "new", "error"),
    [
        ("a guess", NEW, "not your current password"),
        (PASSWORD, PASSWORD, "must differ"),
        (PASSWORD, "short", "too short"),
        (PASSWORD, "analystanalyst", "similar to the username"),
    ],
)
def test_a_change_needs_the_current_password_and_a_good_new_one(mine, current, new, error):
    assert error in change(mine, current, new)
    assert signs_in(PASSWORD)


def test_guessing_the_current_password_is_throttled(mine):
    for _ in range(5):
        change(mine, "a guess")
    assert "Too many" in change(mine)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("name", "password"),
    [
        ("maria.gonzalez", "maria.gonzalez"),
        ("maria.gonzalez", "Maria.Gonzalez1"),
        ("zoe", "ZoeZoeZoeZoe"),
        ("zoe", "zoe-2027-0102!"),
    ],
)
def test_a_password_that_is_the_username_is_refused(db, client, is_first, name, password):
    if is_first:
        link = f"/setup/{users.setup_token()}"
    else:
        link = link_for(users.create_user(name, "viewer", actor="admin"))
    sent = {"username": name, "password": password, "again": password}
    assert "similar to the username" in client.post(link, sent).text
    assert client.post(link, sent | TWICE).status_code == 302
