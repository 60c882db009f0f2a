"""A shop's install is filled by `/score`, so that each payment is a batch of its own."""

import csv
import html
import io
import re
import urllib.request
from collections import Counter
from ipaddress import ip_network
from itertools import product

import pytest
from django.conf import settings
from django.core.management import call_command, get_commands
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from benchmarks.everything.stored import routes
from reviewqueue.accounts.users import create_user, set_password
from reviewqueue.alerts.models import Alert
from reviewqueue.cli import base
from reviewqueue.cli.management.commands import train
from reviewqueue.features.history import forget_history
from reviewqueue.reports.exports import EXPORTS, MEDIA_TYPES
from reviewqueue.transactions.models import Label, Transaction
from scoring.models.candidates import LOGISTIC
from tests.processes.conftest import ON_POSTGRESQL
from tests.support.api import run_jobs
from tests.support.figures import forget_rollups
from tests.support.payments import as_csv, learnable, payment
from tests.support.receiver import Receiver

# SQLite refuses an expression that is over a thousand deep.
PAYMENTS, DECIDED = 1_250, 1_100
# Far fewer than one for each payment.
MOST_QUERIES = 400
# A route that is not named here is posted nothing.
BODIES = {
    "api/v1/score": payment("one more", score=0.9),
    "api/v1/batches": [payment("one more", score=0.9)],
    "api/v1/labels": [{"id": "t1", "retract": True}],
    "api/v1/erasures": {"value": "regular"},
    "privacy/erase": {"entity": "customer", "value": "regular"},
    "api/v1/alerts/<int:id>/verdict": {"verdict": "fraud"},
    "api/v1/policies": {"target": 0.99, "clear_open_alerts": True},
    "entity-types/<slug:entity_name>/remove": {},
    "exports": {"file": "scores.csv"},
    "outcomes/reasons": {"other": "10.4"},
    "privacy": {"keep_personal_data_days": 60},
    "settings": {"save": "team", "time_zone": "Asia/Tokyo"},
}
# In this order. A command that is not named here is run with no arguments.
COMMANDS = {
    "export": [
        [kind, "--output", f"{kind}.{format}"] for kind, format in product(EXPORTS, MEDIA_TYPES)
    ],
    "import_transactions": [["history.csv", "--history"]],
    "import_labels": [["chargebacks.csv"]],
    "import_rates": [["rates.csv"]],
    "train": [["--json"]],
    "activate_model": [["v1"]],
    "score_batch": [["--all"]],
    "withdraw_batch": [["{batch}"]],
    "erase_customer": [["regular"]],
    "create_user": [["newcomer", "--role", "analyst"]],
    "reset_password": [["newcomer"]],
    "create_api_key": [["newcomer"]],
    "revoke_api_keys": [["newcomer"]],
    "backup": [["backup"]],
    "add_webhook": [["{receiver}"]],
}
# `serve` starts `worker`, and `demo` keeps to a folder of its own.
AS_PROCESSES = {"restore", "serve", "worker", "demo"}


def path_of(route):
    """To something that is stored, where the test has made one."""
    last, alert = Transaction.objects.filter(customer="regular").last(), Alert.objects.last()
    by_first_word = {"batches": last.batch_id, "transactions": last.external_id}
    values = {
        "alert_id": alert and alert.pk,
        "batch_id": last.batch_id,
        "payment_id": last.pk,
        "label_id": Label.objects.filter(is_late=True).latest("pk").pk,
        "id": by_first_word.get(route.removeprefix("api/v1/").split("/")[0], alert and alert.pk),
        "entity_name": "till" if route.startswith("entity-types") else "customer",
        "kind": "scores",
        "name": "external",
    }
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(values.get(name[1]) or 1), route)


def ask(api, user, method, path, body=None):
    """The status and the whole content of one request, which then leaves nothing behind."""
    queries = []

    def counted(execute, sql, *rest):
        queries.append(sql)
        return execute(sql, *rest)

    with transaction.atomic():
        if path.startswith(("/api/", "/metrics")) and path != "/api/v1/docs":
            client, options = api.client, {"content_type": "application/json"}
        else:
            client, options = Client(), {}
            client.force_login(user)
        with connection.execute_wrapper(counted):
            response = getattr(client, method)(path, body or {}, **options)
            content = response.getvalue()
        transaction.set_rollback(True)
    if method == "post" and response.status_code != 405:
        forget_rollups()
        forget_history()
    assert response.status_code < 500, path
    assert len(queries) < MOST_QUERIES, (path, Counter(queries).most_common(1))
    return response.status_code, content.decode(errors="replace")


def visit_everything(api, admin):
    """Every route, and then one of each kind of view, filter and download that its page offers."""
    worked, links = set(), {}
    for route in routes(get_resolver().url_patterns):
        status, content = ask(api, admin, "get", path := path_of(route))
        posted, _ = ask(api, admin, "post", path, BODIES.get(route))
        if (posted if route in BODIES else status) < 400:
            worked.add(route)
        for link in map(html.unescape, re.findall(r'<a [^>]*href="([/?][^"#]*)"', content)):
            link = path + link if link.startswith("?") else link
            links.setdefault(re.sub(r"[\d.]+", "", link), link)
    assert links
    for link in links.values():
        assert ask(api, admin, "get", link)[0] < 400, link
    return worked


def rows_in(text):
    return len(list(csv.DictReader(io.StringIO(text))))


@pytest.fixture
def receiver(settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    server = Receiver()
    yield server
    server.stop()


@pytest.mark.long
@pytest.mark.skipif(ON_POSTGRESQL, reason="there, `backup` opens a database that tests may not")
@pytest.mark.django_db(transaction=True)
def test_every_page_route_and_command_works_on_it(
    api, admin, small, receiver, tmp_path, monkeypatch
):
    set_password(admin, "a long enough password", actor="admin")
    api.configure(entity_types=[{"name": "till", "attribute": "channel"}])
    rows = learnable(PAYMENTS, prefix="t", seed=1, first_day=10)
    frauds = [row["id"] for row in rows if row.pop("label") == "fraud"]
    for number, row in enumerate(rows):
        sent = row | {"customer": "regular", "device": f"d{number % 40}", "currency": "AED"}
        assert api.post("score", sent | {"score": 0.6 + number / 10_000}, expect=202)
    chargebacks = [{"id": id, "reason": "10.4"} for id in frauds]
    api.post("labels", chargebacks)

    # Each waits for a model and for a rate, as on a new install.
    assert {"batches", "batches/<int:batch_id>"} <= visit_everything(api, admin)
    with CaptureQueriesContext(connection) as queries:
        ask(api, admin, "get", "/batches?stuck")
    assert max(each["sql"].count(",") for each in queries) < PAYMENTS / 10

    api.flag_from(0.5)
    client = Client()
    client.force_login(admin)
    rate = {"currency": "AED", "value": 1, "valid_from": "2020-01-01"}
    client.post("/settings", {"save": "rate"} | rate)
    run_jobs()
    assert Alert.objects.count() == PAYMENTS
    for alert in Alert.objects.order_by("pk")[:DECIDED]:
        api.decide(alert.pk, "legitimate")
    create_user("colleague", "analyst", actor="admin")
    expected = {"alerts/<int:alert_id>", "api/v1/exports/<slug:kind>", *BODIES}
    assert expected - visit_everything(api, admin) == set()

    monkeypatch.setattr(base, "prepare_database", lambda: None)
    monkeypatch.setattr(train, "SHORTLIST", (LOGISTIC,))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "history.csv").write_text(as_csv(learnable(800)))
    (tmp_path / "chargebacks.csv").write_text(as_csv(chargebacks))
    (tmp_path / "rates.csv").write_text("date,currency,rate\n2019-01-01,AED,0.27\n")
    batch = Transaction.objects.get(external_id="t7").batch_id
    ours = {name for name, app in get_commands().items() if app == "reviewqueue.cli"}
    for name in [*COMMANDS, *sorted(ours - COMMANDS.keys() - AS_PROCESSES)]:
        for arguments in COMMANDS.get(name, [[]]):
            call_command(
                name, *(each.format(batch=batch, receiver=receiver.url) for each in arguments)
            )
    assert rows_in((tmp_path / "scores.csv").read_text()) == PAYMENTS + 1
    assert rows_in((tmp_path / "alerts.csv").read_text()) == PAYMENTS
    for route in routes(get_resolver().url_patterns):
        if "<slug:name>" in route:
            ask(api, admin, "get", "/" + route.replace("<slug:name>", "v1"))

    small.env["REVIEWQUEUE_CARD_KEY"] = settings.CARD_KEY
    small.run("restore", "backup")
    url = small.start("serve", "--bind", "127.0.0.1:0").printed(r"Serving at (\S+) ")
    key = {"Authorization": f"Bearer {api.key}"}
    request = urllib.request.Request(f"{url}/api/v1/exports/scores", headers=key)
    with urllib.request.urlopen(request, timeout=120) as response:
        assert rows_in(response.read().decode()) == Transaction.objects.count()
