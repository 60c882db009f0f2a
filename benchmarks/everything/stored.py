"""What a walk needs from inside an installation. Import it in `shell`."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management import get_commands
from django.db.models import F
from django.urls import URLResolver, get_resolver

from benchmarks.checkout.shop import RULES
from reviewqueue.accounts.models import User
from reviewqueue.alerts.cases.changes import add_entity, add_payments, open_case
from reviewqueue.alerts.cases.models import Case
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.alerts.patterns.models import Pattern
from reviewqueue.alerts.rings.models import Ring
from reviewqueue.alerts.verdicts import VerdictInput, record_verdict
from reviewqueue.events.models import Endpoint
from reviewqueue.policy.models import NamedList, Rule
from reviewqueue.policy.rules.changes import add_rule
from reviewqueue.policy.rules.lists import NewEntry, add_entries, add_list
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.reports.exports import EXPORTS
from reviewqueue.transactions.linking import finish_linking
from reviewqueue.transactions.models import Transaction
from reviewqueue.webhooks.endpoints import add_endpoint

# Of the payments, so that each table grows with them.
LIVE_SHARE, LISTED_SHARE, DECIDED_SHARE = 1 / 20, 1 / 40, 1 / 2_000
CHARGED_BACK_ONE_IN = 200
# It holds about one payment in six.
BROAD_RULE = "amount > 150"


def routes(patterns: Iterable[Any], prefix: str = "") -> Iterator[str]:
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


def set_up(receiver: str) -> None:
    """Prints how many live payments it still needs."""
    admin, stored = User.objects.latest("pk"), Transaction.objects.count()
    finish_linking()
    if not Endpoint.objects.update(url=receiver):
        add_endpoint(receiver, actor=admin.username)
    if not NamedList.objects.exists():
        entries = [NewEntry(f"gone{each}") for each in range(int(stored * LISTED_SHARE))]
        named = add_list("Devices", "device", actor=admin.username)
        add_entries(named, entries, actor=admin.username)
    for when in (BROAD_RULE, *RULES):
        if not Rule.objects.filter(name=when[:40]).exists():
            add_rule(when[:40], "review", parse_rule(when), owner=admin, actor=admin.username)
    print(0 if Alert.objects.count() > stored * DECIDED_SHARE * 2 else int(stored * LIVE_SHARE))


def review() -> None:
    if Case.objects.exists():
        return
    admin, most = User.objects.latest("pk"), int(Transaction.objects.count() * DECIDED_SHARE)
    alerts = list(Alert.objects.filter(status=AlertStatus.OPEN).order_by("pk")[:most])
    for number, alert in enumerate(alerts):
        record_verdict(alert, VerdictInput("legitimate" if number % 5 else "fraud"), actor=admin)
    case = open_case("A ring", actor=admin)
    add_payments(case, [each.transaction_id for each in alerts[:20]], actor=admin)
    add_entity(case, alerts[0].transaction, "customer", actor=admin)


def charged_back() -> None:
    """Prints a file of chargebacks, for payments from all through the history."""
    history = Transaction.objects.filter(batch__is_history=True)
    chosen = history.alias(rest=F("pk") % CHARGED_BACK_ONE_IN).filter(rest=0)
    print(
        "id,reason",
        *(f"{id},10.4" for id in chosen.values_list("external_id", flat=True)),
        sep="\n",
    )


def describe() -> None:
    """Prints a path for each route, to something that is stored, and the commands' names."""
    alert = Alert.objects.filter(status=AlertStatus.OPEN).latest("pk")
    payment = alert.transaction
    values = {
        "alert_id": alert.pk,
        "newest": alert.pk,
        "batch_id": payment.batch_id,
        "payment_id": payment.pk,
        "entity_name": "customer",
        "answer": "fraud",
        "name": "v1",
    }
    kinds = {"case": Case, "ring": Ring, "pattern": Pattern, "rule": Rule, "list": NamedList}
    for name, model in (kinds | {"endpoint": Endpoint}).items():
        values[f"{name}_id"] = model._default_manager.values_list("pk", flat=True).first()
    ids = {"batches": payment.batch_id, "transactions": payment.external_id, "alerts": alert.pk}

    def path_of(route: str) -> str:
        known = values | {"id": ids.get(route.removeprefix("api/v1/").split("/")[0])}
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(known.get(name[1]) or 1), route)

    found = dict.fromkeys(
        route.replace("<slug:kind>", kind)
        for route in routes(get_resolver().url_patterns)
        for kind in EXPORTS
    )
    commands = [name for name, app in get_commands().items() if app == "reviewqueue.cli"]
    print(json.dumps([{f"/{route}": path_of(route) for route in found}, commands]))
