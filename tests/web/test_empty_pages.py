from reviewqueue.accounts.users import create_user
from reviewqueue.web.failures import failure_page
from tests.support.pages import Pages


def test_signing_in_says_how_to_create_the_first_admin(db, client):
    text = client.get("/sign-in").text
    assert "There is no admin yet" in text and "Ask your admin" not in text
    create_user("boss", "admin", actor="the tests", password="a long enough password")
    text = client.get("/sign-in").text
    assert "There is no admin yet" not in text and "Ask your admin" in text


def test_the_team_has_no_chart_until_there_is_an_alert(api, viewer):
    assert "No alerts or verdicts in these 28 days" in Pages(viewer).get("/team").text
    api.flag_from(0.5)
    api.send_scores([0.9])
    assert "Alerts raised and verdicts given each day" in Pages(viewer).get("/team").text


def test_a_refusal_for_size_has_a_plain_title():
    assert "<h1>That is too large</h1>" in failure_page(413, "Choose a smaller file.").text
