"""What every dashboard tab has: its filters, and its tables to download."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.http import HttpResponseBase

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, View, allow_inline_styles, page
from reviewqueue.web.dashboards.filters import FilterForm
from reviewqueue.web.parts.tables import page_or_table


class Asked(NamedTuple):
    form: FilterForm
    policy: Policy
    knowledge: Knowledge
    currency: str


# Empty if no payment is in scope.
Contents = Callable[[Asked], dict[str, Any]]


def tab(template: str, *, with_history: bool = False) -> Callable[[Contents], View]:
    def decorate(contents: Contents) -> View:
        def view(request: SignedInRequest) -> HttpResponseBase:
            form, policy, organisation = (
                FilterForm(request.GET),
                active_policy(),
                current_organisation(),
            )
            currency, shown = organisation.reporting_currency, {}
            if policy and form.is_valid():
                form.default_to_recent_days(knowledge := Knowledge(), with_history=with_history)
                if shown := contents(Asked(form, policy, knowledge, currency)):
                    shown |= {"coverage": knowledge.coverage, "has_figures": True}
            form.list_choices()
            context = shown | {
                "form": form,
                "policy": policy,
                "currency": currency,
                "zone": organisation.time_zone,
                "with_history": with_history,
            }
            return page_or_table(request, f"dashboards/{template}.html", context)

        decorated: View = allow_inline_styles(page(PEOPLE)(view))
        return decorated

    return decorate
