"""The chargeback rate against the card networks' limits, and the form for those."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.policy.network_limits import Limit, network_limits, set_network_limits
from reviewqueue.reports.dashboards.chargeback_rate import ChargebackRates, Month, chargeback_rates
from reviewqueue.transactions.brands import Brand
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.fields import day_field
from reviewqueue.web.parts.formats import percent
from reviewqueue.web.parts.tables import Cell, Row, Table, count_cell, page_or_table
from reviewqueue.web.stale import require_seen

MOST_LIMITS = 50


class LimitForm(forms.Form):
    programme = forms.CharField(max_length=40)
    brand = forms.TypedChoiceField(
        choices=[("", ""), *((each.value, each.title) for each in list(Brand)[1:])],
        coerce=lambda value: Brand(int(value)),
    )
    valid_from = day_field("From", required=True)
    rate = forms.DecimalField(
        label="Rate (%)", min_value=Decimal("0.01"), max_value=100, decimal_places=2
    )
    chargebacks = forms.IntegerField(label="And chargebacks", min_value=0, max_value=10**9)
    over_month_before = forms.BooleanField(label="Over the month before's payments", required=False)

    def clean_rate(self) -> float:
        return float(self.cleaned_data["rate"] / 100)


LimitForms = forms.formset_factory(
    LimitForm,
    extra=2,
    can_delete=True,
    can_delete_extra=False,
    max_num=MOST_LIMITS,
    absolute_max=MOST_LIMITS,
    validate_max=True,
)


@allow_inline_styles
@page(PEOPLE)
def chargebacks(request: SignedInRequest) -> HttpResponseBase:
    context: dict[str, Any] = {"rates": (rates := chargeback_rates(Knowledge()))}
    if rates:
        month = rates.heading or rates.months[-1]
        title = "Forecast for " * bool(rates.heading) + f"{month.first:%B %Y}"
        context |= {
            "has_figures": True,
            "latest": rates.months[-1],
            "so_far": rates.months[-1].of(),
            "worst": next(iter(rates.warnings), None),
            "standings": standings_table(month, title),
            "is_all_cards": any(each.is_all_cards for each in month.standings),
            "chart": _chart(rates),
            "by_month": _by_month(rates),
        }
    return page_or_table(request, "dashboards/chargebacks.html", context)


@page(ADMINS, "GET", "POST")
def limits(request: SignedInRequest) -> HttpResponse:
    present = network_limits()
    initial = [
        each._asdict()
        | {
            "brand": each.brand.value,
            "rate": round(Decimal(100 * each.rate), 2),
            "valid_from": each.valid_from.isoformat(),
        }
        for each in present
    ]
    formset = LimitForms(request.POST or None, initial=initial)
    if formset.is_valid():
        require_seen(
            request,
            present,
            "Nothing was saved. Someone changed the limits after you opened the page.",
        )
        rows = (each for each in formset.cleaned_data if each and not each.pop("DELETE", False))
        set_network_limits([Limit(**each) for each in rows], actor=request.user.username)
        messages.success(request, "The limits are saved.")
        return redirect("dashboard_chargebacks")
    return render(request, "dashboards/limits.html", {"formset": formset, "present": present})


def standings_table(month: Month, title: str) -> Table:
    rows: list[Row] = [
        [
            each.limit.programme,
            "All cards" if each.is_all_cards else each.limit.brand.title,
            count_cell(round(each.counts.chargebacks)),
            count_cell(round(divisor := each.counts.divisor(each.limit)))._replace(
                note="the month before" * (divisor != each.counts.payments)
            ),
            _rate_cell(each.rate),
            f"{percent(each.limit.rate, 2)} and {each.limit.chargebacks:,} chargebacks",
            each.verdict,
        ]
        for each in month.standings
    ]
    return Table(
        "limits",
        title,
        [
            "Programme",
            "Cards",
            "Chargebacks" + " expected" * month.is_forecast,
            "Payments",
            "Rate",
            "Limit",
            "Standing",
        ],
        rows,
        text_columns=["Standing"],
    )


def _rate_cell(rate: float | None) -> Cell:
    return Cell("") if rate is None else Cell(percent(rate, 2), rate)


def _brands(rates: ChargebackRates) -> list[Brand]:
    seen = sorted(
        {brand for month in rates.months for brand in month.brands},
        key=lambda each: (not each, each),
    )
    return [] if set(seen) <= {Brand.UNKNOWN, Brand.OTHER} else seen


def _by_month(rates: ChargebackRates) -> Table:
    brands = _brands(rates)
    rows: list[Row] = [
        [
            Cell(
                f"{month.first:%b %Y}",
                f"{month.first:%Y-%m}",
                note="" if month.is_complete else "in part",
            ),
            *(count_cell(round(each)) for each in (month.of().payments, month.of().chargebacks)),
            *(_rate_cell(month.of(each).rate()) for each in (None, *brands)),
            ", ".join(each.limit.programme for each in month.standings if each.is_over),
        ]
        for month in reversed(rates.months)
    ]
    columns = [
        "Month",
        "Payments",
        "Chargebacks",
        "All cards",
        *(each.title for each in brands),
        "Over the limit of",
    ]
    return Table(
        "by-month",
        "Chargeback rate by month and card brand",
        columns,
        rows,
        text_columns=columns[-1:],
    )


def _chart(rates: ChargebackRates) -> Chart:
    months = [*rates.months[:-1], rates.heading or rates.months[-1]]
    names = [f"{each.first:%b %Y}" for each in months]
    shown: dict[str, Brand | None] = {"All cards": None}
    shown |= {each.title: each for each in _brands(rates) if each in (Brand.VISA, Brand.MASTERCARD)}
    names[-1] += " (forecast)" * bool(rates.heading)
    lines = {name: [month.of(brand).rate() for month in months] for name, brand in shown.items()}
    lines["Lowest limit"] = [
        min((each.rate for each in month.limits), default=None) for month in months
    ]
    return Chart(
        "chargeback-rate",
        "Chargebacks that came in each month, over its payments",
        ["Month", *lines],
        [[name, *map(_rate_cell, row)] for name, *row in zip(names, *lines.values(), strict=True)][
            ::-1
        ],
        Axis("Month", "labels"),
        Axis("Chargeback rate", "rate"),
        [Series(name, names, values) for name, values in lines.items()],
    )
