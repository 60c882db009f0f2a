import re

from reviewqueue.policy.models import ListEntry
from reviewqueue.policy.rules.lists import NewEntry, add_entries, add_list
from reviewqueue.privacy import mentions
from reviewqueue.privacy.records import ERASED, without
from reviewqueue.privacy.rules import RuleErasure
from reviewqueue.transactions.models import Label


def test_only_the_texts_found_before_and_those_written_since_are_read_under_the_lock(
    api, monkeypatch
):
    def watched(mention, texts):
        read.extend(text for _, text in texts)
        return without(mention, texts)

    api.label("a", "fraud", "customer", reason="from ann")
    api.label("b", "fraud", "customer", reason="from bob")
    found, read = mentions.Mentions(re.compile("ann"), Label.objects.all(), "reason"), []
    api.label("c", "fraud", "customer", reason="ann again")
    monkeypatch.setattr(mentions, "without", watched)

    assert found.erase() == 2
    assert sorted(read) == ["ann again", "from ann"]
    reasons = Label.objects.order_by("pk").values_list("reason", flat=True)
    assert list(reasons) == [f"from {ERASED}", "from bob", f"{ERASED} again"]


def test_an_entry_that_is_listed_after_the_lists_were_read_is_erased_too(db):
    named = add_list("Watched", "", actor="admin")
    add_entries(named, [NewEntry("ann"), NewEntry("bob", "knows ann")], actor="admin")
    erasure, later = RuleErasure({}, re.compile("ann")), add_list("Later", "", actor="admin")
    add_entries(later, [NewEntry("ann"), NewEntry("cy", "ann again")], actor="admin")

    assert erasure.erase("admin") == 2
    left = ListEntry.objects.order_by("pk").values_list("value", "reason")
    assert list(left) == [("bob", f"knows {ERASED}"), ("cy", f"{ERASED} again")]
