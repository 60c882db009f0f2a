"""What every dashboard tab has: its filters, and its tables to download."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.analytics.evidence.ledger import current_snapshot
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.dashboards.scope import common_categories
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, View, allow_inline_styles, page
from reviewqueue.web.dashboards.filters import SEPARATOR, FilterForm
from reviewqueue.web.parts.tables import page_or_table

# Given the filters, the active policy and the reporting currency. Empty if no payment is in scope.
Contents = Callable[[FilterForm, Policy, str], dict[str, Any]]


def tab(template: str, *, is_backtest: bool) -> Callable[[Contents], View]:
    def decorate(contents: Contents) -> View:
        def view(request: SignedInRequest) -> HttpResponseBase:
            form, policy = FilterForm(request.GET), active_policy()
            organisation = current_organisation()
            currency = organisation.reporting_currency
            if not is_backtest:
                form.fields["version"].empty_label = "Any"  # type: ignore[attr-defined]
            shown = contents(form, policy, currency) if policy and form.is_valid() else {}
            context = shown | {
                "form": form,
                "policy": policy,
                "currency": currency,
                "zone": organisation.time_zone,
                "is_backtest": is_backtest,
                "has_figures": bool(shown),
                "coverage": current_snapshot().coverage if shown else None,
                "categories": [SEPARATOR.join(each) for each in common_categories()],
            }
            return page_or_table(request, f"dashboards/{template}.html", context)

        decorated: View = allow_inline_styles(page(PEOPLE)(view))
        return decorated

    return decorate
