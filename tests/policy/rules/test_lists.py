import io
from datetime import timedelta

import pandas as pd
import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from reviewqueue.policy.models import ListEntry
from tests.support.rules import decided, held
from tests.transactions.test_cards import CARD, everything_stored


def excel(**columns):
    pd.DataFrame(columns).to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def test_a_list_is_shared_between_rules_and_an_entry_expires(api):
    soon = (timezone.now() + timedelta(1)).isoformat()
    id = api.add_list("watched", "email", "A@example.com", expires_at=soon, reason="Ring")
    api.add_rule('email in list("watched")')
    api.add_rule('email in list("watched") and amount > 500', "block")
    listed = {"email": "a@Example.com"}
    assert list(decided(api, a=listed, b=listed | {"amount": "501"}, c={}).values()) == [
        "hold",
        "reject",
        "approve",
    ]
    with time_machine.travel(timezone.now() + timedelta(2)):
        assert held(api, later=listed) == set()
    again = api.post(f"lists/{id}/entries", {"add": ["a@example.com", "n/a", "b@example.com"]})
    assert (again["added"], again["already_listed"], list(again["refused"])) == (1, 1, ["2"])
    assert api.post(f"lists/{id}/entries", {"remove": ["a@example.com"]})["removed"] == 1
    assert (held(api, removed=listed), api.get("lists")["results"][0]["size"]) == (set(), 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bare.txt", b"a@example.com\r\n\r\nB@example.com"),
        ("bom.csv", "\ufeffa@example.com\nb@example.com\n".encode()),
        ("headed.csv", b"E-mail\na@example.com\nb@example.com\n"),
        ("wide.csv", b"Name;Email;Reason\nAnn;a@example.com;x\nBob; b@example.com ;\n"),
        ("book.xlsx", excel(value=["a@example.com", "b@example.com"])),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_as_people_save_it_gives_the_same_entries(api, boss, name, content):
    boss.post(f"/lists/{api.add_list('l', 'email')}/change", file=SimpleUploadedFile(name, content))
    assert sorted(ListEntry.objects.values_list("value", flat=True)) == [
        "a@example.com",
        "b@example.com",
    ]


def test_a_files_bad_rows_are_named_and_its_cards_are_not_kept(api, boss):
    rows = (
        f"card,reason,expires\n{CARD},Stolen {CARD},2099-01-01\n**** 4242,,\ntok_1,,soon\ntok_2,,\n"
    )
    id = api.add_list("cards", "card")
    page = boss.post(
        f"/lists/{id}/change", file=SimpleUploadedFile("c.csv", rows.encode()), reason="Usual"
    )
    assert [row for row, _ in page.context["errors"]] == [2, 3]
    first, second = ListEntry.objects.order_by("pk")
    assert (first.shown, str(first.expires_at.date()), second.reason) == (
        "•••• 1111",
        "2099-01-02",
        "Usual",
    )
    assert CARD not in everything_stored()
    assert list(boss.post(f"/lists/{id}", find=CARD).context["page"]) == [first]


def test_a_list_that_a_rule_tests_cannot_be_deleted(api, boss):
    id, rule = api.add_list("l", "ip", "1.1.1.1"), api.add_rule('ip in list("l")')
    assert "End it first" in boss.post(f"/lists/{id}/change", delete="").text
    boss.post(f"/rules/{rule['id']}")
    boss.post(f"/lists/{id}/change", delete="")
    assert "erased or removed" in boss.post(f"/rules/{rule['id']}", renew="").text
    assert not ListEntry.objects.exists()


def test_erasure_takes_a_person_off_lists(api):
    api.add_list(
        "emails", "email", "ann@example.test", "bob@example.test", reason="With ann@example.test"
    )
    api.add_list("text", "", "Ann@example.test")
    api.add_rule('email contains "ann@example.test" or email in list("emails")')
    api.post("rules/preview", {"when": 'email == "ann@example.test"', "action": "block"})
    assert api.post("erasures", {"by": "email", "value": "ann@example.test"})["rules"] == 3
    assert "ann@" not in everything_stored().lower()
    assert held(api, his={"email": "bob@example.test"}) == {"his"}


def test_a_file_with_no_header_loses_no_entry_and_dates_follow_their_column(api, boss):
    def upload(text):
        boss.post(f"/lists/{id}/change", file=SimpleUploadedFile("l.csv", text.encode()))
        return [str(each.expires_at.date()) for each in ListEntry.objects.order_by("pk")]

    id = api.add_list("l", "email")
    assert upload("a@x.test,note\nb@x.test,note\n") == []
    found = upload("email,expires\na@x.test,6/30/2099\nb@x.test,7/1/2099\n")
    assert found == ["2099-07-01", "2099-07-02"]
