"""The API as one user sees it, with jobs run in the test's own process."""

import json

from django.test import Client

from reviewqueue.accounts.keys import create_api_key
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.jobs.leases import run_job
from reviewqueue.privacy import retention
from reviewqueue.progress import silent
from reviewqueue.worker.inline import finish_present_jobs
from tests.support.payments import payment


def run_jobs():
    finish_present_jobs(silent)


def run_retention():
    retention.start_retention()
    while job := due_jobs().filter(task=retention.RETENTION_TASK).first():
        run_job(job.pk, retention.apply_retention)


class Api:
    def __init__(self, user):
        self.key = create_api_key(user, actor="the tests")
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})

    def get(self, path, expect=200, **query):
        return self._checked(self.client.get(f"/api/v1/{path}", query), expect)

    def post(self, path, body=None, expect=200, content_type="application/json", **headers):
        data = json.dumps(body) if isinstance(body, dict | list) else body or b""
        response = self.client.generic(
            "POST", f"/api/v1/{path}", data, content_type, headers=headers
        )
        return self._checked(response, expect)

    def set_status(self, id, status, expect=200):
        response = self.client.patch(
            f"/api/v1/transactions/{id}", {"status": status}, "application/json"
        )
        return self._checked(response, expect)

    def configure(self, expect=200, **settings):
        response = self.client.patch("/api/v1/settings", settings, "application/json")
        return self._checked(response, expect)

    def said(self, id):
        """The feed's messages about one payment, as (decision, cause)."""
        data = [each["data"] for each in self.get("events")["results"]]
        return [(each["decision"], each.get("cause")) for each in data if each.get("id") == id]

    def store(self, rows, *, history=False):
        """Send a list as JSON, or text or bytes as CSV. Nothing is scored yet."""
        path = "batches?history=true" if history else "batches"
        if isinstance(rows, list):
            return self.post(path, {"transactions": rows}, 202)
        return self.post(path, rows, 202, "text/csv")

    def send(self, rows, *, history=False):
        batch = self.store(rows, history=history)
        run_jobs()
        return self.get(f"batches/{batch['id']}")

    def send_scores(self, scores, labels=None, *, prefix="t", history=False, **fields):
        labels = labels or [None] * len(scores)
        rows = [
            payment(f"{prefix}{number}", score=score, label=label, **fields)
            for number, (score, label) in enumerate(zip(scores, labels, strict=True))
        ]
        return self.send(rows, history=history)

    def flag_from(self, threshold):
        """Activate `external` at this threshold, by way of one old payment with no label."""
        self.send([payment("seed", score=0, occurred_at="2020-01-01")], history=True)
        self.post("policies", {"objective": "manual", "target": threshold}, 201)

    def label(self, id, label, source="chargeback", **fields):
        return self.post(
            "labels", {"labels": [{"id": id, "label": label, "source": source} | fields]}
        )

    def retract(self, id, **fields):
        return self.post("labels", {"labels": [{"id": id, "retract": True} | fields]})

    def charge_back_old_payments(self, *dates, paid="2026-03-01"):
        """Bring the list of chargebacks to these dates, by history that has no score."""
        self.store([payment(f"charged {at}", occurred_at=paid) for at in dates], history=True)
        for at in dates:
            self.label(f"charged {at}", "fraud", labelled_at=at)

    def add_rule(self, when, action="review", expect=201, **fields):
        return self.post(
            "rules", {"name": "Watch list", "when": when, "action": action} | fields, expect
        )

    def add_list(self, name, entity, *values, **fields):
        id = self.post("lists", {"name": name, "entity": entity}, 201)["id"]
        self.post(f"lists/{id}/entries", {"add": values} | fields)
        return id

    def decide(self, alert_id, verdict, expect=200):
        return self.post(f"alerts/{alert_id}/verdict", {"verdict": verdict}, expect)

    def payment(self, id="t1"):
        return self.get(f"transactions/{id}")

    @staticmethod
    def _checked(response, expect):
        assert response.status_code == expect, response.content
        return response.json() if response.content else None
