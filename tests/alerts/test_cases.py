from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from reviewqueue.alerts.cases.models import Attachment, Case, Comment
from reviewqueue.alerts.rings.models import Ring
from reviewqueue.alerts.rings.refreshing import refresh_rings
from reviewqueue.events.models import Event
from reviewqueue.privacy.retention import change_retention
from tests.support.api import Api, run_retention
from tests.support.desk import accounts, decide_case, open_case, paid, pk, state
from tests.support.pages import Pages

IDS = [f"r{n}" for n in range(6)]


@pytest.fixture
def ring(api):
    """`r0` to `r2` are on hold, and the other three were approved."""
    api.flag_from(0.5)
    api.configure(spot_check_share=0)
    rows = accounts(6, device="device-1")
    api.send([row | {"score": 0.9} for row in rows[:3]] + rows[3:])


def attach(pages, case, name="note.txt", content=b"Seen at the door"):
    return pages.post(f"{case}/files", file=SimpleUploadedFile(name, content, "text/html"))


def test_a_case_gathers_from_a_ring_a_burst_an_entity_or_by_id(api, ring, analyst_pages):
    refresh_rings()
    starts = {
        f"ring={Ring.objects.get().pk}": (IDS, ["device-1"]),
        f"burst={api.payment('r0')['alert']['id']}": (IDS[:3], []),
        f"payment={pk('r4')}&entity=email": (["r4"], ["r4@example.com"]),
        "": ([], []),
    }
    for query, expected in starts.items():
        contents = analyst_pages.post(f"/cases/add?{query}", title="T", with_payments="on").context[
            "contents"
        ]
        assert (
            [x.payment.external_id for _, x in contents.payments],
            [x.value for x in contents.entities],
        ) == expected
    items = f"/cases/{Case.objects.latest('pk').pk}/items"
    assert "No payment has the id" in analyst_pages.post(items, ids="r1 r9").text
    (first, _), _ = analyst_pages.post(items, ids="r1, r2").context["contents"].payments
    assert len(analyst_pages.post(items, remove=first.pk).context["contents"].payments) == 1
    assert len(analyst_pages.post(items, ids="r1").context["contents"].payments) == 2
    assert "It is in case" in analyst_pages.get(f"/payments/{pk('r4')}/email").text


@pytest.mark.parametrize("tell", [{}, {"tell": "on"}])
def test_one_verdict_reaches_all_that_it_may_and_one_undo_takes_it_back(
    api, ring, analyst_pages, colleague, tell
):
    case = open_case(analyst_pages, *IDS, "seed")
    Api(colleague).decide(api.payment("r2")["alert"]["id"], "legitimate")
    api.label("r5", "legitimate", source="customer")
    before = [state(api, id) for id in (*IDS, "seed")]
    assert "2 payments were left alone" in decide_case(analyst_pages, case, "fraud", **tell).text
    held, approved, good = (
        ("reject", "fraud"),
        ("reject" if tell else "approve", "fraud"),
        ("approve", "legitimate"),
    )
    assert [state(api, id) for id in (*IDS, "seed")] == [
        held,
        held,
        good,
        approved,
        approved,
        good,
        (None, "fraud"),
    ]
    analyst_pages.undo()
    assert [state(api, id) for id in (*IDS, "seed")] == before
    assert analyst_pages.get(case).context["timeline"][-1].is_undone


def test_a_verdict_leaves_out_what_was_added_after_the_question(api, ring, analyst_pages):
    case = open_case(analyst_pages, "r0")
    analyst_pages.post(f"{case}/items", ids="r1")
    analyst_pages.post(f"{case}/verdict/fraud", payments=f"{pk('r0')} {pk('r3')}")
    assert [state(api, id)[1] for id in ("r0", "r1", "r3")] == ["fraud", None, None]


def test_a_mention_or_a_handover_is_shown_until_the_case_is_opened(
    ring, analyst_pages, colleague, viewer
):
    case, theirs = open_case(analyst_pages, "r0"), Pages(colleague)
    text = "@Viewer, see 4111 1111 1111 1111 and ann@example.com. @nobody too"
    assert "nobody is called" in analyst_pages.post(f"{case}/comment", note=text).text
    assert "analyst mentioned you" in Pages(viewer).get("/").text
    assert "4111" not in Comment.objects.get().text
    analyst_pages.post(f"{case}/edit", title="A case", owner="colleague", status="waiting")
    assert "analyst gave you" in theirs.get("/cases?view=mine").text
    assert "Waiting for a reply" in theirs.get(case).text
    assert "gave you" not in theirs.get("/").text
    assert "example.com" not in str(list(Event.objects.values()))


def test_a_file_is_limited_and_only_ever_downloaded(ring, analyst_pages, viewer, colleague):
    case = open_case(analyst_pages, "r0")
    assert "at most 10 MB" in attach(analyst_pages, case, content=bytes(10 * 2**20 + 1)).text
    assert "ending in 1111" in attach(analyst_pages, case, content=b"pan,4111-1111-1111-1111").text
    attach(analyst_pages, case, 'a".html', page := b"<script>alert(1)</script>")
    reply = Pages(viewer).get(path := f"/files/{Attachment.objects.get().pk}")
    assert (reply.getvalue(), reply["Content-Type"]) == (page, "application/octet-stream")
    assert (
        reply["Content-Disposition"].startswith("attachment")
        and reply["X-Content-Type-Options"] == "nosniff"
    )
    assert Event.objects.get(action="case.file_downloaded").actor == "viewer"
    assert "Only analyst or an admin" in Pages(colleague).post(f"{path}/remove").text
    analyst_pages.post(f"{path}/remove")
    assert not Attachment.objects.exists()


def test_the_summary_has_the_facts_and_not_the_teams_talk(ring, analyst_pages):
    case = open_case(analyst_pages, "r0", "r4")
    analyst_pages.post(f"{case}/comment", note="Between ourselves")
    analyst_pages.post(
        f"{case}/edit", title="A case", status="open", summary="Two orders, one device."
    )
    page = analyst_pages.get(f"{case}/summary").text
    assert all(
        each in page
        for each in ("2 payments of $200.00", "Two orders, one device.", "r4@example.com")
    )
    assert "Between ourselves" not in page


def test_erasing_someone_takes_their_cases_files_and_their_name_from_the_rest(
    api, ring, analyst_pages
):
    api.send([paid("alone", email="ann@example.com")])
    shared = open_case(analyst_pages, "alone", "r0", title="ann@example.com and others")
    own, other = (
        open_case(analyst_pages, "alone", title="Ann Smith"),
        open_case(analyst_pages, "r1"),
    )
    for case in (shared, own, other):
        attach(analyst_pages, case)
        analyst_pages.post(f"{case}/comment", note="Ann@example.com rang")
    analyst_pages.post(f"/payments/{pk('alone')}/add-note", note="Ann Smith rang")
    # Taking her out of a case does not hide its files from her erasure.
    item = analyst_pages.get(shared).context["contents"].payments[-1][0]
    analyst_pages.post(f"{shared}/items", remove=item.pk)
    api.post("erasures", {"by": "email", "value": "ann@example.com"})
    assert [f"/cases/{each.case_id}" for each in Attachment.objects.all()] == [other]
    assert [x.title for x in Case.objects.order_by("pk")] == [
        "[erased] and others",
        "[erased]",
        "A case",
    ]
    assert [x.text for x in Comment.objects.order_by("pk")] == [
        "[erased] rang",
        "[erased]",
        "[erased] rang",
    ]
    assert "Ann" not in analyst_pages.get(f"/payments/{pk('alone')}").text


def test_retention_goes_by_the_age_of_each_part(ring, analyst_pages):
    attach(analyst_pages, case := open_case(analyst_pages, "r0"))
    analyst_pages.post(f"{case}/comment", note="Still going")
    Attachment.objects.update(added_at=timezone.now() - timedelta(days=91))
    change_retention(keep_personal_data_days=90, actor="admin")
    run_retention()
    assert (Attachment.objects.count(), Comment.objects.get().text, Case.objects.get().title) == (
        0,
        "Still going",
        "A case",
    )


def test_only_an_admin_overrules_a_colleagues_verdict_on_a_case(
    api, ring, analyst_pages, colleague, admin
):
    decide_case(analyst_pages, case := open_case(analyst_pages, "r0", "r4"), "fraud", tell="on")
    for user, after in ((colleague, ("reject", "fraud")), (admin, ("approve", "legitimate"))):
        decide_case(Pages(user), case, "legitimate", tell="on")
        assert [state(api, id) for id in ("r0", "r4")] == [after, after]


def test_a_file_is_erased_with_someone_whose_payment_was_withdrawn_and_sent_again(
    api, ring, analyst_pages
):
    batch = api.send(rows := [paid("hers", customer="ann")])
    attach(analyst_pages, case := open_case(analyst_pages, "hers", "r0"))
    api.post(f"batches/{batch['id']}/withdraw", expect=202)
    api.send(rows)
    assert len(analyst_pages.get(case).context["contents"].files) == 1
    api.post("erasures", {"by": "customer", "value": "ann"})
    assert not Attachment.objects.exists()


def test_an_order_id_that_looks_like_a_card_stays_legible(api, ring, analyst_pages):
    api.send([paid("20270102071508")])
    case = open_case(analyst_pages, "r0")
    analyst_pages.post(f"{case}/comment", note="Order 20270102071508, card 4111111111111111.")
    assert Comment.objects.get().text == "Order 20270102071508, card ****1111."
