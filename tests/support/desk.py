"""Steps for the tests of payments' pages, rings and cases."""

from datetime import timedelta

from reviewqueue.alerts.cases.models import Case
from reviewqueue.transactions.models import Transaction
from tests.support.payments import START, payment


def pk(id):
    return Transaction.objects.get(external_id=id).pk


def paid(id, day=0, score=0.1, **fields):
    return payment(id, occurred_at=(START + timedelta(day)).isoformat(), score=score, **fields)


def state(api, id):
    found = api.payment(id)
    return found["decision"], found["label"]


def report(pages, id, answer, *, linked=(), **fields):
    return pages.post(
        f"/payments/{pk(id)}/report-as/{answer}", linked=list(map(pk, linked)), **fields
    )


def open_case(pages, *ids, title="A case"):
    pages.post("/cases/add?" + "&".join(f"payment={pk(id)}" for id in ids), title=title)
    return f"/cases/{Case.objects.latest('pk').pk}"


def decide_case(pages, case, answer, **fields):
    seen = pages.get(f"{case}/verdict/{answer}").context["ids"]
    return pages.post(f"{case}/verdict/{answer}", payments=seen, **fields)


def accounts(count, prefix="r", day=0, **shared):
    """Each with its own card and email, an hour after the last."""
    return [
        paid(
            f"{prefix}{n}",
            day + n / 24,
            **{
                "customer": f"{prefix}-{n}",
                "card": f"tok_{prefix}{n}x",
                "email": f"{prefix}{n}@example.com",
            }
            | shared,
        )
        for n in range(count)
    ]
