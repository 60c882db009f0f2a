"""Whether the installation is doing its work."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, Min, OuterRef, Q
from django.utils import timezone

from reviewqueue.alerts.declines import recently_capped
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.events.models import Delivery, DeliveryStatus, Endpoint
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.jobs.heartbeats import GONE_AFTER, live_workers
from reviewqueue.jobs.models import Heartbeat
from reviewqueue.registry.versions import held_back
from reviewqueue.transactions.models import ABANDONED_AFTER, Batch
from reviewqueue.webhooks.backlog import waiting_since

LATE_AFTER = timedelta(minutes=5)
# Not for ever, since a sender may have sent the rest as another batch.
CUT_SHORT_SHOWN = timedelta(days=7)


@dataclass(frozen=True)
class Status:
    workers: list[Heartbeat]
    is_stalled: bool
    # How long the oldest job that could run has waited to.
    lag: timedelta
    last_live_payment: datetime | None
    is_silent: bool
    failing_webhooks: list[int]
    # Those that are owed a message, paused or not, and how long the oldest has waited.
    webhook_lags: dict[int, timedelta]
    batches_cut_short: list[int]
    # The model that the schedule could not take live.
    held_back: str | None
    # Payments that have lately been held because too many had been declined.
    capped: int

    @property
    def is_late(self) -> bool:
        return self.lag > LATE_AFTER

    @property
    def webhook_lag(self) -> timedelta:
        return max(self.webhook_lags.values(), default=timedelta())

    @property
    def late_webhooks(self) -> list[tuple[int, timedelta]]:
        return [(pk, lag) for pk, lag in self.webhook_lags.items() if lag > LATE_AFTER]


def present_status() -> Status:
    now, workers = timezone.now(), list(live_workers())
    oldest = due_jobs().aggregate(oldest=Min("due_at"))["oldest"]
    lag = now - oldest if oldest else timedelta()
    live = Batch.objects.filter(is_history=False, accepted__gt=0).order_by("-pk")
    last = live.values_list("received_at", flat=True).first()
    hours = current_review_settings().silent_after_hours
    owed = Delivery.objects.filter(endpoint=OuterRef("pk"), status=DeliveryStatus.PENDING)
    is_failing = Q(failures__gt=1) | Exists(owed.filter(attempts__gt=1))
    # One that an admin paused is not failing, unlike one that its receiver did.
    failing = Endpoint.objects.filter(
        (Q(is_paused=False) & is_failing) | Exists(owed.filter(attempts__gt=0, result="HTTP 410"))
    )
    waits = {each.pk: waiting_since(each) for each in Endpoint.objects.order_by("pk")}
    cut_short = Batch.objects.filter(
        is_stored=False,
        withdrawn_at=None,
        progressed_at__range=(now - CUT_SHORT_SHOWN, now - ABANDONED_AFTER),
    )
    return Status(
        workers,
        # With none ever seen and nothing to do, the first is only starting.
        not workers and (lag > GONE_AFTER or Heartbeat.objects.exists()),
        lag,
        last,
        bool(last and hours and now - last > timedelta(hours=hours)),
        list(failing.values_list("pk", flat=True)),
        {pk: now - since for pk, since in waits.items() if since},
        list(cut_short.order_by("pk").values_list("pk", flat=True)),
        run.version.name if (run := held_back()) and run.version else None,
        recently_capped(),
    )
