"""Named queues, and which of them each alert is in."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import Max, QuerySet

from reviewqueue.accounts.models import User
from reviewqueue.alerts.models import WAITING, Alert
from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import decision_transaction, pipeline_transaction
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among, built_once
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.policy.models import Queue
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.live import payments_meeting
from reviewqueue.policy.rules.parsing import Condition
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.commits import in_commits

MOST_QUEUES = 12
# Checkout waits for one commit of these at most.
ROUTED_AT_ONCE = 500


def queues_for(scores: Mapping[int, float]) -> dict[int, int]:
    """Given payments' scores by id, the id of the queue of each that has one."""
    if not (scores and (queues := _queues().objects())):
        return {}
    met = payments_meeting([each.test for each in queues], scores)
    return {pk: queue.pk for queue, ids in zip(queues[::-1], met[::-1], strict=True) for pk in ids}


def save_queue(
    queue: Queue, condition: Condition, members: Collection[User], *, actor: str
) -> None:
    """Add or change it, and move the waiting alerts to fit."""
    queue.name, queue.typed = mask_card_numbers(queue.name), condition.typed
    queue.condition = s.to_json(condition.test)
    with pipeline_transaction():
        others = Queue.objects.exclude(pk=queue.pk or 0)
        if queue.name.casefold() in (each.name.casefold() for each in others):
            raise Conflict(f"There is a queue named “{queue.name}” already.")
        if is_new := not queue.pk:
            if others.count() >= MOST_QUEUES:
                raise Conflict(f"There can be at most {MOST_QUEUES} named queues.")
            queue.position = others.aggregate(last=Max("position", default=0))["last"] + 1
        queue.save()
        queue.members.set(members)
        # Its name and condition stay out, so that the audit log holds no personal data.
        record_event(
            "queue.added" if is_new else "queue.changed",
            queue.subject,
            actor=actor,
            people=sorted(each.username for each in members),
            hours_allowed=queue.hours_allowed,
        )
    _route_waiting_alerts()


def move_queue_up(queue: Queue, *, actor: str) -> None:
    with pipeline_transaction():
        queue.refresh_from_db()
        if above := Queue.objects.filter(position__lt=queue.position).last():
            above.position, queue.position = queue.position, above.position
            Queue.objects.bulk_update([above, queue], ["position"])
            record_event("queue.moved_up", queue.subject, actor=actor)
    _route_waiting_alerts()


def remove_queue(queue: Queue, *, actor: str) -> None:
    # Deleting it would do this in one commit, for every alert that it has ever held.
    for some in in_commits(read_ids(Alert.objects.filter(queue=queue)).tolist()):
        with decision_transaction():
            _lock(its := Alert.objects.filter(among("pk", some), queue=queue))
            record_event("queue.emptied", queue.subject, actor=actor, alerts=its.update(queue=None))
    with pipeline_transaction():
        record_event("queue.removed", queue.subject, actor=actor)
        queue.delete()
    _route_waiting_alerts()


def _route_waiting_alerts() -> None:
    waiting = Alert.objects.filter(status__in=WAITING).order_by("pk")
    for rows in chunked(list(waiting.values_list("transaction", "score", "queue")), ROUTED_AT_ONCE):
        with decision_transaction():
            _move(rows, queues_for({pk: score for pk, score, _ in rows}))


def _move(rows: Sequence[tuple[int, float, int | None]], queues: Mapping[int, int]) -> None:
    moved = [pk for pk, _, was in rows if queues.get(pk) != was]
    _lock(Alert.objects.filter(among("transaction", moved)))
    for queue in {queues.get(pk) for pk in moved}:
        its = among("transaction", (pk for pk in moved if queues.get(pk) == queue))
        Alert.objects.filter(its).update(queue=queue)


def _lock(alerts: QuerySet[Alert]) -> None:
    list(alerts.order_by("pk").select_for_update().values_list("pk"))


@built_once
def _queues() -> QuerySet[Queue]:
    return Queue.objects.all()
