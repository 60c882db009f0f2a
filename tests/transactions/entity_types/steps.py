from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.transactions.entities import links_of
from reviewqueue.transactions.linking import LINK_TASK
from reviewqueue.transactions.models import Transaction
from reviewqueue.worker.tasks import link_task
from tests.support.payments import learnable

LOYALTY = {"name": "loyalty card", "attribute": "Loyalty No", "names_person": True}
ACCOUNT = {"name": "bank account", "attribute": "iban"}


def declare(api, *types, expect=200, **more):
    return api.configure(expect, entity_types=list(types), **more)


def stored(id):
    return Transaction.objects.get(external_id=id)


def linked(name="loyalty_card"):
    """The ids of the payments with each value of this type, in the order that they were stored."""
    groups = {}
    for payment in Transaction.objects.order_by("pk"):
        for entity, value in links_of(payment).items():
            if entity.name == name:
                groups.setdefault(value, []).append(payment.external_id)
    return list(groups.values())


def run_linking():
    """Counts the job's turns."""
    turns = 0
    while job := due_jobs().filter(task=LINK_TASK).first():
        link_task(job.pk)
        turns += 1
    return turns


def with_rings(attribute, count=1200, **options):
    """Payments whose only sign of fraud is that frauds in a row share this attribute."""
    rows, frauds = [], 0
    for number, row in enumerate(learnable(count, **options)):
        frauds += (is_fraud := row["label"] == "fraud")
        value = 447700800000 + frauds // 8 if is_fraud else 447700900000 + number
        kept = {name: row[name] for name in ("id", "occurred_at", "amount", "label")}
        rows.append(kept | {attribute: f"+{value}"})
    return rows
