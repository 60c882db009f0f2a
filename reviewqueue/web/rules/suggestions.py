"""Suggested rules."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.patterns.models import Pattern
from reviewqueue.policy.models import RuleBacktest
from reviewqueue.policy.rules.wording import as_text, as_words
from reviewqueue.reports.rules.jobs import has_failed, start_backtest, stored_suggestions
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.rules.figures import answer_for, figures_of


class SearchForm(forms.Form):
    pattern = forms.ModelChoiceField(Pattern.objects.all(), required=False)


@page(ADMINS, "GET", "POST")
def suggested(request: SignedInRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    pattern = form.cleaned_data["pattern"] if form.is_valid() else None
    if request.method == "POST":
        start_backtest(None, pattern)
        return redirect(
            reverse("suggested_rules", query={"pattern": pattern.pk} if pattern else None)
        )
    searches = RuleBacktest.objects.filter(
        draft__isnull=True, pattern_id=pattern.pk if pattern else None
    )
    search, currency = searches.order_by("-pk").first(), current_organisation().reporting_currency
    context = {
        "pattern": pattern,
        "search": search,
        "has_failed": search and has_failed(search),
        "suggestions": [
            {
                "title": f"{each.action.capitalize()} where {as_words(each.test)}",
                "when": as_text(each.test),
                "answer": answer_for(each.backtest, currency),
                "figures": figures_of(each.backtest, each.action, currency),
            }
            for each in stored_suggestions((search and search.result) or [])
        ],
    }
    return render(request, "rules/suggested.html", context)
