"""The rules, what each has done, and ending or renewing one."""

from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.policy.models import Action, NamedList, Rule, in_force
from reviewqueue.policy.rules.changes import end_rule, renew_rule, take_live
from reviewqueue.reports.rules.results import RuleResult, results_of
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.tables import (
    Cell,
    Table,
    count_cell,
    count_range_cell,
    money_range_cell,
    page_or_table,
)
from reviewqueue.web.stale import require_seen
from reviewqueue.web.threshold.links import drill_down_link

PAGE_SIZE, RENEWED_FOR = 25, timedelta(days=90)
COLUMNS = ["Rule", "Matches", "Frauds", "Good customers", "Net saving"]


@page(PEOPLE)
def rules(request: SignedInRequest) -> HttpResponseBase:
    by_action = (When(in_force(timezone.now()), action=x, then=at) for at, x in enumerate(Action))
    listed = Rule.objects.select_related("owner").order_by(
        Case(*by_action, default=len(Action)), "-pk"
    )
    listing = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    currency, results = current_organisation().reporting_currency, results_of(list(listing))
    cells = {rule: _cells(rule, result, currency) for rule, result in results.items()}
    context = {
        "currency": currency,
        "page": listing,
        "rows": [(rule, results.get(rule), cells.get(rule, [Cell("")] * 4)) for rule in listing],
        "since": next((each.since for each in results.values()), None),
        "losing": [
            x for x, result in results.items() if x.is_in_force and result.has_stopped_paying
        ],
        "results": Table("rules", "Rules", COLUMNS, [[x.name, *row] for x, row in cells.items()]),
    }
    return page_or_table(request, "rules/list.html", context)


@page(ADMINS, "POST")
def change_rule(request: SignedInRequest, rule_id: int) -> HttpResponse:
    rule, actor = get_object_or_404(Rule, pk=rule_id), request.user.username
    change = "renewed" if rule.is_in_force else "ended"
    require_seen(
        request,
        rule.expires_at,
        f"Nothing was changed. Someone {change} “{rule.name}” after you opened the page.",
    )
    if "live" in request.POST:
        take_live(rule, actor=actor)
        done = "applies to payments scored from now on"
    elif "renew" in request.POST:
        # Each of its entries has an expiry of its own.
        is_for_blocks = NamedList.objects.filter(pk=rule.whole_list_id or 0, is_blocklist=True)
        until = rule.expires_at and max(timezone.now() + RENEWED_FOR, rule.expires_at)
        renew_rule(rule, None if is_for_blocks.exists() else until, actor=actor)
        done = "is renewed"
    else:
        end_rule(rule, actor=actor)
        done = "has ended"
    messages.success(request, f"“{rule.name}” {done}.")
    return redirect("rules")


def _cells(rule: Rule, result: RuleResult, currency: str) -> list[Cell]:
    link = drill_down_link(of="live", rule=rule.pk, start=result.since.date())
    return [
        count_cell(result.matches, link),
        *map(count_range_cell, (result.change.frauds, result.change.good)),
        money_range_cell(result.change.net_saving, currency),
    ]
