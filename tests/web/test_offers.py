"""Follows every link and presses every button that each role is shown."""

import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.db import transaction

from reviewqueue.accounts.users import set_password
from tests.support.pages import Pages
from tests.support.payments import learnable

# These lead to pages that anyone may read, but where only an admin can do what they say.
ADMINS_WORK = re.compile(r"(upload|enter|(re)?train|activate|withdraw|apply|invite)\b", re.I)


class Offers(HTMLParser):
    """A page's links with their words, and the addresses that its buttons post to."""

    def __init__(self, html):
        super().__init__()
        self.links, self.posts, self._in_link, self._forms = [], [], False, {None: {}}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self._forms[None] = self._forms[given.get("id")] = given
        if tag == "button" and given.get("type") != "button":
            form = self._forms.get(given.get("form"), {})
            to = given.get("formaction", form.get("action", ""))
            if given.get("formmethod", form.get("method")) == "post":
                self.posts.append(to)
            else:
                self.links.append([to, ""])
        if "hx-post" in given:
            self.posts.append(given["hx-post"])
        if "hx-get" in given:
            self.links.append([given["hx-get"], ""])
        if tag == "a" and "href" in given:
            self.links.append([given["href"], ""])
            self._in_link = True

    def handle_data(self, data):
        if self._in_link:
            self.links[-1][1] += data

    def handle_endtag(self, tag):
        self._in_link &= tag != "a"
        if tag == "form":
            self._forms[None] = {}


def kind_of(address):
    """One page of each kind is enough."""
    parts = urlsplit(address)
    return re.sub(r"\d+", "1", parts.path), *parse_qs(parts.query).get("view", ())


def crawl(user):
    """The kinds of page that were reached, and the offers that the user cannot take up."""
    client, waiting, seen, posts, faults = Pages(user).client, [("", "/")], set(), {}, set()
    while waiting:
        source, address = waiting.pop(0)
        if kind_of(address) in seen or urlsplit(address).netloc:
            continue
        seen.add(kind_of(address))
        response = client.get(address, follow=True)
        if response.status_code == 403:
            faults.add((source, address))
        if response.status_code != 200 or "html" not in response["Content-Type"]:
            continue
        offers = Offers(response.text)
        here = response.redirect_chain[-1][0] if response.redirect_chain else address
        for link, words in offers.links:
            waiting.append((here, urljoin(here, link)))
            if not user.is_admin and ADMINS_WORK.match(words) and "?" not in link:
                faults.add((here, words))
        posts |= {kind_of(to := urljoin(here, each)): (here, to) for each in offers.posts}
    del posts["/sign-out",]
    for source, address in posts.values():
        with transaction.atomic():
            if client.post(address).status_code == 403:
                faults.add((source, address))
            transaction.set_rollback(True)
    return {kind[0] for kind in seen}, faults


@pytest.fixture(params=["admin", "analyst", "viewer"])
def user(request):
    user = request.getfixturevalue(request.param)
    set_password(user, "a long enough password", actor="the tests")
    return user


def test_an_empty_installation_offers_only_what_the_role_can_do(user):
    reached, faults = crawl(user)
    assert faults == set()
    assert {"/models", "/outcomes", "/dashboard/report"} <= reached


def test_a_busy_installation_offers_only_what_the_role_can_do(user, api, queue, colleague):
    api.decide(queue[0], "fraud")
    api.send([row | {"score": 0.9, "customer": "c1"} for row in learnable()[:3]])
    api.add_rule("amount > 500")
    api.add_list("trusted", "email", "ann@example.com")
    Pages(colleague).post("/cases/add", title="Gift cards")

    reached, faults = crawl(user)
    assert faults == set()
    assert {"/alerts/1", "/payments/1", "/batches/1", "/lists/1", "/cases/1"} <= reached


def test_the_overview_tells_others_whose_work_it_is(queue, admin, viewer):
    text = Pages(admin).get("/overview?period=all").text
    assert "Upload them</a>" in text and "Enter yours</a>" in text
    text = Pages(viewer).get("/overview?period=all").text
    assert "need your chargebacks. An admin can upload them." in text
    assert "placeholder costs. An admin can enter yours." in text
