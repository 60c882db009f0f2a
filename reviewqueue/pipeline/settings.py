"""Reading and changing the business settings, with all that a change sets off."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from django.db.models import Sum

from reviewqueue.alerts.deadlines import due_to_expire
from reviewqueue.alerts.models import Fallback, ReviewSettings
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.alerts.review_settings import change_review_settings, current_review_settings
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.pipeline.entity_types import removal_warning, removed_by, set_entity_types
from reviewqueue.pipeline.own_scores import adopt_external_scores
from reviewqueue.pipeline.reasons import define_reasons
from reviewqueue.pipeline.setting_rules import RULES, checked_changes, column_of
from reviewqueue.privacy.retention import (
    batches_older_than,
    change_retention,
    row_errors_older_than,
)
from reviewqueue.transactions.organisation import change_organisation, current_organisation
from reviewqueue.transactions.rates import set_reporting_currency, set_time_zone

EXPIRY = ("expire_after_hours", "when_expired", "hold_after_fraud_days")
RETENTION = ("keep_personal_data_days", "keep_rejected_rows_days", "impersonal_attributes")


class ChangeWarning(NamedTuple):
    """What a change would do at once, and for good."""

    setting: str
    # Names what is agreed to. For an erasure it holds the number of days.
    key: str
    warning: str
    agreement: str


class Unconfirmed(Conflict):
    def __init__(self, consequences: list[ChangeWarning]) -> None:
        super().__init__(" ".join(f"{each.setting}: {each.warning}" for each in consequences))
        self.consequences = consequences


def present_settings() -> dict[str, Any]:
    stored = vars(current_organisation()) | vars(current_review_settings())
    stored["entity_types"] = [
        {key: value for key, value in each.items() if key != "column"}
        for each in stored["entity_types"]
    ]
    return {name: stored[name] for name in RULES}


def change_settings(
    wanted: Mapping[str, object],
    *,
    actor: str,
    is_agreed: Callable[[ChangeWarning], bool] = lambda _: False,
) -> None:
    """All or nothing. Raises `BadSettings`, `Unconfirmed`, or `Conflict` for a fixed currency."""
    with pipeline_transaction():
        present = present_settings()
        changes = checked_changes(wanted, present)
        consequences = list(_consequences(changes, present | changes))
        if not all(map(is_agreed, consequences)):
            raise Unconfirmed(consequences)
        _apply(dict(changes), actor)
    if changes.keys() & {"hold_after_fraud_days", "time_zone"}:
        rerank_alerts()
    if "reporting_currency" in changes:
        # Payments that waited for a rate may be the first whose own scores can be ranked.
        adopt_external_scores()


def _apply(changes: dict[str, Any], actor: str) -> None:
    if currency := changes.pop("reporting_currency", None):
        set_reporting_currency(currency, actor=actor)
    if zone := changes.pop("time_zone", None):
        set_time_zone(zone, actor=actor)
    if "outcome_reasons" in changes:
        define_reasons(changes.pop("outcome_reasons"), actor=actor)
    if "entity_types" in changes:
        set_entity_types(changes.pop("entity_types"), actor=actor)
    if retention := {name: changes.pop(name) for name in RETENTION if name in changes}:
        change_retention(**retention, actor=actor)
    if review_settings := {
        name: changes.pop(name) for name in list(changes) if column_of(name).model is ReviewSettings
    }:
        change_review_settings(**review_settings, actor=actor)
    change_organisation(**changes, actor=actor)


def _consequences(changes: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[ChangeWarning]:
    review_settings = ReviewSettings(
        **{name: after[name] for name in after if column_of(name).model is ReviewSettings}
    )
    fallback, edited = review_settings.when_expired, [name for name in EXPIRY if name in changes]
    count = due_to_expire(review_settings).count() if edited and fallback != Fallback.HOLD else 0
    if edited == ["hold_after_fraud_days"] and count:
        # Only those that a hold has kept from expiring are this change's doing.
        count -= due_to_expire(current_review_settings()).count()
    if count > 0:
        yield ChangeWarning(
            edited[0],
            "expire_now",
            f"Open alerts that would expire at once: {count:,}. That would {fallback} their "
            "payments.",
            f"Yes, {fallback} them",
        )
    for name in removed_by(changes["entity_types"]) if "entity_types" in changes else ():
        if warning := removal_warning(name):
            yield ChangeWarning("entity_types", f"remove_{name}", warning, "Yes, remove it")
    days = changes.get("keep_personal_data_days")
    if days and (count := batches_older_than(days).aggregate(due=Sum("accepted"))["due"]):
        yield ChangeWarning(
            "keep_personal_data_days",
            f"erase_after_{days}",
            f"Payments that are older already: {count:,}. Their personal data would be erased "
            "now, for good.",
            "Yes, erase it",
        )
    days = changes.get("keep_rejected_rows_days")
    if days and (count := row_errors_older_than(days).values("batch", "row").distinct().count()):
        yield ChangeWarning(
            "keep_rejected_rows_days",
            f"erase_rows_after_{days}",
            f"Rejected rows that are older already: {count:,}. They would be erased now, for good.",
            "Yes, erase the rejected rows",
        )
