"""Metrics for Prometheus. Those read from the database are the same on every server."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Min
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from reviewqueue.accounts.roles import EVERY_ROLE
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.reports.status import present_status


class StatusCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, now = present_status(), timezone.now()
        backlog = Alert.objects.filter(status=AlertStatus.OPEN).aggregate(
            count=Count("pk"), oldest=Min("raised_at")
        )
        last_payment = status.last_live_payment.timestamp() if status.last_live_payment else 0
        for name, meaning, value in (
            ("workers", "Workers that are alive.", len(status.workers)),
            (
                "lag_seconds",
                "The wait of the oldest job that could run.",
                status.lag.total_seconds(),
            ),
            ("open_alerts", "Alerts that nobody has answered.", backlog["count"]),
            (
                "oldest_alert_seconds",
                "The age of the oldest open alert.",
                (now - (backlog["oldest"] or now)).total_seconds(),
            ),
            (
                "failing_webhooks",
                "Webhooks with messages being retried.",
                len(status.failing_webhooks),
            ),
            (
                "webhook_lag_seconds",
                "The wait of the oldest message that has not been tried on a webhook.",
                status.webhook_lag.total_seconds(),
            ),
            (
                "batches_cut_short",
                "Batches of the past week whose storing stopped part-way.",
                len(status.batches_cut_short),
            ),
            ("last_live_payment_timestamp_seconds", "When the last one came, or 0.", last_payment),
        ):
            yield GaugeMetricFamily(f"reviewqueue_{name}", meaning, value)

        jobs = GaugeMetricFamily("reviewqueue_jobs", "Jobs that are not done.", labels=["status"])
        for each in JobStatus.values:
            if each != JobStatus.DONE:
                jobs.add_metric([each], Job.objects.filter(status=each).count())
        yield jobs


class PrometheusView(APIView):
    roles = EVERY_ROLE
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request) -> HttpResponse:
        text = generate_latest(StatusCollector()) + generate_latest(REGISTRY)
        return HttpResponse(text, CONTENT_TYPE_PLAIN_0_0_4)
