import re
from importlib import import_module

from django.db import connection

from reviewqueue.transactions.models import Decision
from tests.support.payments import payment
from tests.support.product import ROOT


def test_no_migration_imports_application_code():
    """It must do the same under every later release."""
    files = list(ROOT.glob("reviewqueue/**/migrations/0*.py"))
    imports = re.compile(r"^ *(from|import) (reviewqueue|scoring)", re.MULTILINE)
    assert len(files) > 30
    assert [each.name for each in files if imports.search(each.read_text())] == []


def test_the_upgrade_gives_each_payment_the_outcome_that_it_had(api, queue):
    api.configure(when_unsure="reject")
    for alert, verdict in zip(queue, ("fraud", "legitimate", "unsure"), strict=False):
        api.decide(alert, verdict)
    api.set_status("t3", "refunded")
    api.send([payment("declined", score=0.9, status="declined"), payment("open", score=0.99)])
    stored = Decision.objects.order_by("pk").values_list("outcome", "cause")
    before = list(stored)
    assert len(set(before)) >= 6

    Decision.objects.update(outcome="approve", cause="scored")
    migration = import_module("reviewqueue.transactions.migrations.0013_decisions")
    with connection.cursor() as cursor:
        for statement in migration.STATEMENTS:
            if statement.lstrip().startswith("UPDATE"):
                cursor.execute(statement)
    assert list(stored.all()) == before
